// The controls that views share. Each has an id, by which it keeps the focus when the page is drawn again.
import { knownMetrics, metrics } from './data.js';
import { el } from './dom.js';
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

export const chosenMetric = () => settingAmong('metric', knownMetrics);

export const metricSwitcher = () =>
    switcher(
        'metric',
        'Metric',
        knownMetrics.map((value) => ({ value, ...metrics[value] })),
        { zoom: null, open: null },
    );

export const searchText = () => setting('search').toLowerCase();

/** @param {string} label @param {() => void} update */
export function searchBox(label, update) {
    const input = el('input', {
        id: 'search',
        type: 'search',
        placeholder: `${label}  ( / )`,
        'aria-label': label,
        value: setting('search'),
        oninput: () => {
            keep({ search: input.value });
            update();
        },
    });
    return input;
}

/** @param {(import('./dom.js').Child|import('./dom.js').Child[])[]} children */
export const toolbar = (...children) => el('div', { class: 'toolbar' }, ...children);

const tooltip = el('div', { class: 'tooltip', role: 'tooltip', hidden: '' });

/** @param {{clientX: number, clientY: number}} point @param {Node[]} content */
export function showTooltip(point, content) {
    tooltip.replaceChildren(...content);
    tooltip.hidden = false;
    document.body.append(tooltip);
    const left = Math.min(point.clientX + 14, document.documentElement.clientWidth - tooltip.offsetWidth - 8);
    const below = point.clientY + 18;
    tooltip.style.left = `${Math.max(0, left)}px`;
    const top = below + tooltip.offsetHeight > innerHeight ? point.clientY - tooltip.offsetHeight - 10 : below;
    tooltip.style.top = `${top}px`;
}

export function hideTooltip() {
    tooltip.hidden = true;
}
