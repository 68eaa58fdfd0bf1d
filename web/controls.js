// The controls that views share. Each has an id, by which it keeps the focus when the page is drawn again.
import { metrics } from './data.js';
import { el } from './dom.js';
import { knownMetrics, usualMetric } from './scope.js';
import { announce } from './signals.js';
import { go, keep, setting, settingAmong } from './state.js';

/**
 * A row of buttons for one setting.
 * @param {string} name
 * @param {string} label
 * @param {{value: string, title: string, meaning?: string, isDefault?: boolean}[]} choices
 * @param {import('./state.js').Changes} [resets] What a change makes meaningless.
 */
export function switcher(name, label, choices, resets = {}) {
    const usual = choices.find((choice) => choice.isDefault) || choices[0];
    const chosen = settingAmong(
        name,
        [usual, ...choices].map((choice) => choice.value),
    );
    return el(
        'div',
        { class: 'switcher', role: 'group', 'aria-label': label },
        choices.map((choice) =>
            el(
                'button',
                {
                    id: `${name}-${choice.value}`,
                    title: choice.meaning,
                    'aria-pressed': choice.value === chosen,
                    onclick: () => go({ ...resets, [name]: choice.value }),
                },
                choice.title,
            ),
        ),
    );
}

export const chosenMetric = () => settingAmong('metric', [usualMetric(), ...knownMetrics()]);

export const metricSwitcher = () =>
    switcher(
        'metric',
        'Metric',
        knownMetrics().map((value) => ({ value, ...metrics[value], isDefault: value === usualMetric() })),
        { zoom: null, open: null },
    );

export const searchText = () => setting('search').trim().toLowerCase();

/**
 * All that is typed in one go is one step for Back.
 * @param {string} label
 * @param {() => void} [submit] What Enter does.
 */
export function searchBox(label, submit) {
    let hasBegun = false;
    const input = el('input', {
        id: 'search',
        type: 'search',
        placeholder: `${label}  ( / )`,
        'aria-label': label,
        autocapitalize: 'none',
        spellcheck: false,
        value: setting('search'),
        oninput: () => {
            keep({ search: input.value }, !hasBegun);
            hasBegun = true;
            announce('search');
        },
        onblur: () => (hasBegun = false),
        onkeydown: (event) => event.key === 'Enter' && submit && submit(),
    });
    return input;
}

/** @param {string} id @param {string} text @param {() => void} action */
export const plainButton = (id, text, action) => el('button', { id, class: 'plain', onclick: action }, text);

/** @param {(import('./dom.js').Child|import('./dom.js').Child[])[]} children */
export const toolbar = (...children) => el('div', { class: 'toolbar' }, ...children);
