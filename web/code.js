// Places, stacks and source code.
import { data } from './data.js';
import { el, remark } from './dom.js';
import { counted, fileName } from './format.js';
import { linkTo } from './state.js';

const sourceFiles = new Map((data.sources || []).map((source) => [source.file, source]));

/** @param {import('./data.js').Frame} frame */
export function whereIs(frame) {
    if (frame.file && frame.line) return `${fileName(frame.file)}:${frame.line}`;
    const module = fileName(frame.module || '');
    return frame.name.startsWith(`${module}+`) ? '' : module;
}

/** @param {?number} place */
export const placeText = (place) => (place === null ? '' : `${data.frames[place].name} ${whereIs(data.frames[place])}`);

/** @param {?import('./data.js').Stack} stack */
export const placeOf = (stack) => stack && stack.place;

/** @param {?number} place */
export function placeLabel(place) {
    if (place === null) return el('span', { class: 'faint' }, 'no stack');
    const frame = data.frames[place];
    return el(
        'span',
        { class: 'place', title: `${frame.name}\n${frame.file || frame.module || ''}` },
        el('span', { class: 'name' }, frame.name),
        ' ',
        el('span', { class: 'where' }, whereIs(frame)),
    );
}

/**
 * The one line, or nothing if it may be the wrong one.
 * @param {number} place
 */
export function sourceLine(place) {
    const { file, line } = data.frames[place];
    const source = sourceFiles.get(file || '');
    return source && !source.doubt ? (source.lines[line] || '').trim() : '';
}

/** @param {number} place */
export function sourceExcerpt(place) {
    const { file, line, module } = data.frames[place];
    if (!file || !line) return remark(`There is no source line for this place${module ? ` in ${module}` : ''}.`);
    const source = sourceFiles.get(file);
    const numbers = [-4, -3, -2, -1, 0, 1, 2, 3, 4].map((offset) => line + offset);
    return el(
        'div',
        { class: 'source' },
        el('div', { class: 'path' }, `${file}:${line}`),
        source ? source.doubt && remark(source.doubt) : remark('Source code was left out of this page.'),
        source &&
            numbers
                .filter((number) => number in source.lines)
                .map((number) =>
                    el(
                        'pre',
                        { class: number === line ? 'current' : null },
                        el('span', {}, String(number)),
                        source.lines[number],
                    ),
                ),
    );
}

/** @param {import('./data.js').Stack} stack */
export function stackList(stack) {
    const rest = stack.depth - stack.frames.length;
    return el(
        'ol',
        { class: 'stack' },
        stack.frames.map((place) =>
            el(
                'li',
                { class: data.frames[place].isSystem ? 'system' : place === stack.place ? 'own' : null },
                placeLabel(place),
            ),
        ),
        rest > 0 && el('li', { class: 'system' }, `and ${counted(rest, 'outer frame')}`),
    );
}

/** @param {?import('./data.js').Stack} stack @param {import('./dom.js').Child[]} facts */
export const stackDetails = (stack, ...facts) =>
    el('div', {}, facts, stack && el('div', { class: 'beside' }, stackList(stack), sourceExcerpt(stack.place)));

/** @param {number} place @param {import('./data.js').Metric} metric */
export const flameLink = (place, metric) =>
    el(
        'a',
        { href: linkTo({ view: 'flame', metric, search: data.frames[place].name }) },
        'Find its callers in the flame graph',
    );
