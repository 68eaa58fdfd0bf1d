// Places in the program, and their source code.
import { data, frameAt } from './data.js';
import { el, remark } from './dom.js';
import { fileName } from './format.js';

const sourceFiles = new Map((data.sources || []).map((source) => [source.file, source]));

/** @param {number} place @param {(path: string) => string} [shorten] */
export function whereIs(place, shorten = fileName) {
    const { name, file, line, module } = frameAt(place);
    if (file && line) return `${shorten(file)}:${line}`;
    return name.startsWith(`${fileName(module)}+`) ? '' : shorten(module);
}

/**
 * All that a search should find, and what sorts places.
 * @param {?number} place
 */
export const placeText = (place) => (place === null ? '' : `${frameAt(place).name} ${whereIs(place, String)}`);

/** @param {?number} stack */
export const placeOf = (stack) => (stack === null ? null : data.stacks[stack].place);

/** @param {?number} place @param {boolean} [isFull] With parameters, template arguments and folders. */
export function placeLabel(place, isFull = false) {
    if (place === null) return el('span', { class: 'faint' }, 'no stack');
    const { name, fullName } = frameAt(place);
    return el(
        'span',
        { class: 'place' },
        el('span', { class: 'name' }, isFull ? fullName : name),
        ' ',
        el('span', { class: 'where' }, whereIs(place, isFull ? String : fileName)),
    );
}

/**
 * With its line of source, unless that may be the wrong one.
 * @param {?number} place
 */
export function quotedPlace(place) {
    if (place === null) return placeLabel(place);
    const { file, line } = frameAt(place);
    const source = sourceFiles.get(file);
    const quote = source && !source.doubt && (source.lines[line] || '').trim();
    return el('div', {}, placeLabel(place), ' ', quote && el('code', { class: 'quote' }, quote));
}

/** @param {number} place */
export function sourceExcerpt(place) {
    const { file, line, module } = frameAt(place);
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
