// A line of the opening view, which leads to its evidence.
import { el } from './dom.js';
import { linkTo } from './state.js';

/**
 * The target's view shows the same figure. `note` goes under the subject, and `aside` beside it.
 * @typedef {import('./dom.js').Child} Content
 * @typedef {{target: import('./state.js').Changes, figure: string, subject: Content, note?: Content,
 *     aside?: Content}} Finding
 */

/** @param {string} id @param {Finding} finding */
export const findingRow = (id, { target, figure, subject, note, aside }) =>
    el(
        'a',
        { id, class: 'finding', href: linkTo(target) },
        el('b', {}, figure),
        el('span', { class: 'subject' }, subject, note && el('span', { class: 'note' }, note)),
        aside && el('span', { class: 'aside' }, aside),
    );

/** @param {string} name @param {Finding[]} findings */
export const findingRows = (name, findings) => findings.map((one, index) => findingRow(`${name}-${index}`, one));

/** @param {string} id @param {import('./state.js').Changes} target @param {string} text */
export const moreLink = (id, target, text) =>
    el('a', { id: `more-${id}`, class: 'more', href: linkTo(target) }, `${text} \u2192`);
