// A stack, with recursion and the insides of libraries folded as in the terminal. The reader can unfold each.
import { placeLabel, sourceExcerpt } from './code.js';
import { data, frameAt, textAt } from './data.js';
import { el } from './dom.js';
import { go, settingSet, toggledSet } from './state.js';

/**
 * Innermost first.
 * @param {import('./data.js').Stack} stack
 */
function placesOf(stack) {
    const places = [];
    for (let call = stack.call; call !== null; call = data.calls[call][1]) places.push(data.calls[call][0]);
    return places;
}

/** @param {string} id @param {string} label */
const unfolder = (id, label) =>
    el(
        'button',
        {
            id,
            class: 'unfolder',
            'aria-expanded': settingSet('unfold').has(id),
            onclick: () => go({ unfold: toggledSet('unfold', id) }),
        },
        label,
    );

/** @param {number} number @param {string} id Tells it from the other stacks in the view. */
export function stackList(number, id) {
    const stack = data.stacks[number];
    const unfolded = settingSet('unfold');
    const isFull = unfolded.has(`${id}-all`);
    const places = placesOf(stack);
    const own = places.indexOf(stack.place);
    /** @param {number} from @param {number} to @param {string} [kind] */
    const frames = (from, to, kind = '') =>
        places.slice(from, to).map((place, offset) => {
            const role = frameAt(place).isSystem ? 'system' : from + offset === own ? 'own' : '';
            return el('li', { class: `frame ${role} ${kind}` }, placeLabel(place, isFull));
        });
    let next = 0;
    const folded = (isFull ? [] : stack.folds).flatMap(([first, count, label]) => {
        const before = frames(next, first);
        next = first + count;
        const inside = unfolded.has(`${id}-${first}`) ? frames(first, next, 'unfolded') : [];
        return [...before, el('li', { class: 'fold' }, unfolder(`${id}-${first}`, textAt(label))), ...inside];
    });
    return el(
        'div',
        { class: 'stack' },
        unfolder(`${id}-all`, 'Every frame, with full names'),
        el(
            'ol',
            {},
            folded,
            frames(next, isFull ? places.length : stack.depth),
            stack.cut !== null && el('li', { class: 'pruned' }, textAt(stack.cut)),
        ),
    );
}

/**
 * A stack beside the source of its place.
 * @param {?number} number
 * @param {string} id
 */
export const stackDetails = (number, id) =>
    number !== null && el('div', { class: 'beside' }, stackList(number, id), sourceExcerpt(data.stacks[number].place));
