// Builds elements. A string always becomes a text node, so no name or path is ever read as markup.

/**
 * @typedef {Node|string|null|undefined|false} Child
 * @typedef {Record<string, string|number|boolean|null|undefined|((event: any) => void)>} Attributes
 */

/** @param {Element} parent @param {(Child|Child[])[]} children */
export function fill(parent, ...children) {
    parent.replaceChildren(.../** @type {(Node|string)[]} */ (children.flat().filter(Boolean)));
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {(Child|Child[])[]} children
 */
function furnish(element, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) {
        if (typeof value === 'function') element.addEventListener(name.slice('on'.length), value);
        else if (value !== null && value !== undefined) element.setAttribute(name, String(value));
    }
    fill(element, ...children);
    return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {(Child|Child[])[]} children
 */
export const el = (tag, attributes = {}, ...children) => furnish(document.createElement(tag), attributes, children);

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {(Child|Child[])[]} children
 */
export const svg = (tag, attributes = {}, ...children) =>
    furnish(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

/**
 * A sentence in which commands stand between backquotes, as in the command line's messages.
 * @param {string} text
 */
export const prose = (text) => text.split('`').map((part, index) => (index % 2 ? el('code', {}, part) : part));

/** @param {string[]} sentences */
export const remark = (...sentences) => el('p', { class: 'remark' }, sentences.flatMap(prose));

/** @param {string} title @param {(Child|Child[])[]} children */
export const card = (title, ...children) =>
    el('section', { class: 'card', 'aria-label': title }, el('h2', {}, title), ...children);

/** @param {number} share From 0 to 1. */
export const meter = (share) =>
    el('span', { class: 'meter' }, el('span', { style: `width: ${Math.min(100, 100 * share)}%` }));

/** @param {string} text */
export const emptyNote = (text) => el('p', { class: 'empty' }, prose(text));

/** @param {string} text @param {string} [kind] */
export const badge = (text, kind = '') => el('span', { class: `badge ${kind}` }, text);

/** @param {string} title @param {string} figure @param {string} detail @param {string} [tone] */
export const tile = (title, figure, detail, tone = '') =>
    el('div', { class: `tile ${tone}` }, el('span', {}, title), el('strong', {}, figure), el('span', {}, detail));

/**
 * Lines that the command line prints, whose blanks align figures.
 * @param {string[]} lines
 */
export const printedLines = (lines) => lines.length > 0 && el('p', { class: 'printed' }, lines.join('\n'));
