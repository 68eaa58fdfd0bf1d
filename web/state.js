// What is shown lives in the URL's fragment, so that it can be bookmarked and shared. Each change is a step in the
// browser's history, which also keeps the reader's place at that step.
import { readPlace } from './place.js';

/**
 * @typedef {Record<string, string|number|null|undefined>} Changes Null removes a setting, and undefined leaves it.
 * @typedef {{place: ?import('./place.js').Place, focus?: string}} Arrival Without a place, the view is a new one.
 */

const settings = () => new URLSearchParams(location.hash.slice(1));

/** @param {string} name */
export const setting = (name) => settings().get(name) || '';

/**
 * The setting if it is one of these, or else the first.
 * @template {string} Value
 * @param {string} name
 * @param {Value[]} values
 */
export const settingAmong = (name, values) => values.find((value) => value === setting(name)) || values[0];

/**
 * A setting that lists things, such as the open rows.
 * @param {string} name
 */
export const settingSet = (name) => new Set(setting(name).split('.').filter(Boolean));

/** @param {string} name @param {string} member */
export function toggledSet(name, member) {
    const members = settingSet(name);
    if (!members.delete(member)) members.add(member);
    return [...members].join('.');
}

/** @param {Changes} changes @param {URLSearchParams} base */
function fragment(changes, base) {
    for (const [name, value] of Object.entries(changes)) {
        if (value === null || value === '') base.delete(name);
        else if (value !== undefined) base.set(name, String(value));
    }
    return `#${base}`;
}

/**
 * A link to another view, which keeps only the scope and the theme.
 * @param {Changes} changes
 */
export const linkTo = (changes) =>
    fragment(changes, new URLSearchParams([...settings()].filter(([name]) => name === 'scope' || name === 'theme')));

/** @type {(arrival: Arrival) => void} */
let arrive = () => {};
let placeTimer = 0;

function savePlace() {
    clearTimeout(placeTimer);
    history.replaceState(readPlace(), '');
}

/** @param {string} target */
function addStep(target) {
    if (target === (location.hash || '#')) return;
    savePlace();
    history.pushState(history.state, '', target);
}

/**
 * Changes the view, as a step that Back undoes. The reader stays in place.
 * @param {Changes} changes
 * @param {{focus?: string, drops?: RegExp}} options The id of a new focus, and the names of settings to remove.
 */
export function go(changes, { focus, drops } = {}) {
    addStep(fragment(changes, new URLSearchParams([...settings()].filter(([name]) => !drops || !drops.test(name)))));
    arrive({ place: readPlace(), focus });
}

/**
 * Goes to another view.
 * @param {string} link
 */
export function follow(link) {
    addStep(link);
    arrive({ place: null });
}

/**
 * Notes what the caller draws itself.
 * @param {Changes} changes
 * @param {boolean} isStep
 */
export function keep(changes, isStep) {
    if (isStep) addStep(fragment(changes, settings()));
    else history.replaceState(history.state, '', fragment(changes, settings()));
}

/** @param {MouseEvent} event */
function followClick(event) {
    const link = /** @type {Element} */ (event.target).closest('a[href^="#"]');
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    follow(String(link.getAttribute('href')));
}

/** @param {(arrival: Arrival) => void} draw */
export function startHistory(draw) {
    arrive = draw;
    history.scrollRestoration = 'manual';
    addEventListener('click', followClick);
    addEventListener('popstate', () => {
        clearTimeout(placeTimer);
        arrive({ place: history.state });
    });
    // For Forward and Reload. Browsers limit how often the history may be written.
    const saveSoon = () => {
        clearTimeout(placeTimer);
        placeTimer = setTimeout(savePlace, 300);
    };
    addEventListener('scroll', saveSoon, true);
    addEventListener('focusin', saveSoon);
    arrive({ place: history.state });
}
