// What the program waits for, and when, as `memloupe heat` lists it.
import { card, el, emptyNote, printedLines, remark } from './dom.js';
import { formatMoment, formatPercent, formatSize, threeDigits } from './format.js';
import { placementCard } from './placement.js';
import { scope } from './scope.js';
import { stackDetails } from './stacks.js';
import { dataTable } from './table.js';

/** @typedef {import('./data.js').Heat} Heat */

/**
 * Exact mode has a model's cycles and no clock, so its axis is in shares of the run.
 * @param {Heat} heat
 */
function heatAxis({ isExact, from, to, marks }) {
    const ticks = [0, 0.25, 0.5, 0.75, 1].map((share) =>
        el('span', {}, isExact ? `${100 * share}%` : formatMoment(from + share * (to - from), 2)),
    );
    const starts = (isExact ? [] : marks.rows).map(({ time, name }) => ({
        name,
        share: Math.min(1, Math.max(0, (time - from) / (to - from))),
    }));
    const phases = starts.map(({ name, share }, index) => {
        const width = (index + 1 < starts.length ? starts[index + 1].share : 1) - share;
        return width > 0 && el('span', { title: name, style: `left: ${100 * share}%; width: ${100 * width}%` }, name);
    });
    return el(
        'div',
        { class: 'strip-axis' },
        phases.length > 0 && el('div', { class: 'phases' }, phases),
        el('div', { class: 'ticks' }, ticks),
    );
}

/** @param {Heat} heat */
function heatMap(heat) {
    const hottest = Math.max(1, ...heat.stalling.rows.flatMap((object) => object.slices));
    /** @param {import('./data.js').HotObject} object */
    const strip = ({ slices }) =>
        el(
            'div',
            { class: 'strip' },
            slices.map((weight) => el('span', { style: `opacity: ${Math.sqrt(weight / hottest)}` })),
        );
    return dataTable({
        listing: heat.stalling,
        sort: 'share',
        empty: 'Nothing was found to wait for memory.',
        command: 'heat',
        details: (object, id) => [stackDetails(object.stack, id) || remark('Only heap blocks have a stack.')],
        columns: [
            {
                id: 'object',
                title: 'Object',
                kind: 'wide',
                value: (object) => object.name,
                cell: ({ name, details }) => el('div', {}, el('span', { class: 'name' }, name), printedLines(details)),
            },
            {
                id: 'share',
                title: 'Stalls',
                meaning: 'The estimated share of the run',
                value: (object) => object.share,
                format: formatPercent,
            },
            {
                id: 'error',
                title: '\u00b1',
                meaning: 'At 95% confidence',
                value: (object) => object.error,
                format: formatPercent,
            },
            { id: 'bytes', title: 'Bytes', value: (object) => object.bytes, format: formatSize },
            {
                id: 'density',
                title: 'Per MiB',
                value: (object) => (100 * object.share * 2 ** 20) / object.bytes,
                format: (percent) => `${threeDigits(percent)}%`,
            },
            {
                id: 'when',
                title: 'Over time',
                meaning: 'Sorts by the hottest moment',
                kind: 'over-time',
                heading: heatAxis(heat),
                value: (object) => object.slices.indexOf(Math.max(...object.slices)),
                cell: strip,
            },
        ],
    });
}

/** @param {Heat} heat */
const busyCard = ({ busy, isExact }) =>
    busy.count > 0 &&
    card(
        'Busy, but with nothing to gain from faster memory',
        dataTable({
            name: 'busy-',
            listing: busy,
            empty: '',
            columns: [
                { id: 'object', title: 'Object', kind: 'wide name', value: (object) => object.name },
                {
                    id: 'share',
                    title: isExact ? 'Share of accesses' : 'Share of time',
                    value: (object) => object.share,
                    format: formatPercent,
                },
                { id: 'bytes', title: 'Bytes', value: (object) => object.bytes, format: formatSize },
                { id: 'verdict', title: 'Why', value: (object) => object.verdict },
            ],
        }),
    );

export function heatView() {
    const { heat } = scope;
    if (!heat) return [card('Heat', emptyNote('No heat was measured in this process.'))];
    const source = heat.source.map((line) => remark(line.replace('--process chooses', 'the menu at the top chooses')));
    // The axis has little room for names, and in exact mode no clock.
    const marks = heat.marks.rows.map(({ name, time }) => `${name} at ${formatMoment(time, 3)}`);
    const phases = marks.length > 0 && el('p', { class: 'remark' }, `The program's phases: ${marks.join(', ')}.`);
    return [card('Heat over time', source, heatMap(heat), phases), busyCard(heat), placementCard(heat.sizes)];
}
