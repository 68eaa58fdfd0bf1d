// The view, which lives in the URL's fragment so that it can be bookmarked, shared and gone back to.

/** @typedef {Record<string, string|number|null>} Changes Null removes a setting. */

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

/** @param {Changes} changes @param {URLSearchParams} base */
function fragment(changes, base) {
    for (const [name, value] of Object.entries(changes)) {
        if (value === null || value === '') base.delete(name);
        else base.set(name, String(value));
    }
    return `#${base}`;
}

/**
 * A link to another view, which keeps only the theme.
 * @param {Changes} changes
 */
export const linkTo = (changes) => fragment({ ...changes, theme: setting('theme') }, new URLSearchParams());

/**
 * Draws the page again, as a step that Back undoes.
 * @param {Changes} changes
 */
export function go(changes) {
    location.hash = fragment(changes, settings());
}

/**
 * Notes what the caller has already drawn.
 * @param {Changes} changes
 */
export function keep(changes) {
    history.replaceState(null, '', fragment(changes, settings()));
}
