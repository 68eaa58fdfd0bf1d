// A process's memory over time, stacked by line or type.
import { MARGIN, bottomTick, gridLine, pathThrough, roundTicks, sizeTicks } from './chart.js';
import { hideTooltip, showTooltip, switcher, toolbar } from './controls.js';
import { data } from './data.js';
import { card, chartWidth, el, fill, remark, svg } from './dom.js';
import { formatChange, formatCount, formatSize, formatTime, roughly } from './format.js';
import { go, setting, settingAmong } from './state.js';
import { dataTable } from './table.js';

/**
 * @typedef {import('./data.js').Timeline} Timeline
 * @typedef {{name: string, colour: string, values: (?number)[], isLine?: boolean}} Series
 * @typedef {{from: number, to: number}} TimeRange
 */

const COLOURED_BANDS = 8;
const TIMELINE_HEIGHT = 320;

/**
 * Unless the user chooses, resident memory is left out where it would flatten the heap.
 * @param {Timeline} timeline
 */
function shownLines({ moments }) {
    const heap = Math.max(...moments.map((moment) => moment.heap));
    const isDwarfed =
        moments.every((moment) => !moment.device) && moments.some((moment) => Number(moment.resident) > 5 * heap);
    return settingAmong('only', isDwarfed ? ['heap', 'all'] : ['all', 'heap']);
}

/** @param {Timeline} timeline @param {'line'|'type'} key @returns {Series[]} */
function seriesOf({ bands, moments }, key) {
    // The line is drawn only if it shows a spike that the samples missed.
    const hasSpike = moments.some(
        (moment, index) => index && Number(moment.highest) > 1.1 * Math.max(moment.heap, moments[index - 1].heap),
    );
    const spikes = hasSpike ? moments.map((moment) => moment.highest) : [];
    /** @type {Series[]} */
    const totals = [
        { name: 'heap', colour: 'var(--text)', values: moments.map((moment) => moment.heap), isLine: true },
        { name: 'highest', colour: 'var(--faint)', values: spikes, isLine: true },
        { name: 'resident', colour: 'var(--faint)', values: moments.map((moment) => moment.resident), isLine: true },
        { name: 'device', colour: 'var(--device)', values: moments.map((moment) => moment.device), isLine: true },
    ];
    return [
        ...totals.filter((series, index) => !index || series.values.some(Boolean)),
        ...bands[key].map((band, index) => ({
            ...band,
            colour: index < COLOURED_BANDS ? `var(--band-${index})` : 'var(--rest)',
        })),
    ];
}

/**
 * The heap as one area, and the bands over it. Where a sample has no stacks, the bands keep their shares.
 * @param {Timeline} timeline
 * @param {Series[]} bands
 * @param {(time: number) => number} x
 * @param {(bytes: number) => number} y
 */
function stackedAreas({ moments }, bands, x, y) {
    let known = 0;
    const shareSources = moments.map(
        (_, index) => (known = bands.every((band) => band.values[index] === null) ? known : index),
    );
    /** @param {number[]} heights */
    const edge = (heights) => heights.map((bytes, index) => [x(moments[index].time), y(bytes)]);
    /** @param {number[]} top @param {number[]} bottom @param {string} colour */
    const area = (top, bottom, colour) =>
        svg('path', {
            class: 'band',
            style: `fill: ${colour}`,
            d: `${pathThrough([...edge(top), ...edge(bottom).reverse()])}Z`,
        });
    let floor = moments.map(() => 0);
    return [
        area(
            moments.map((moment) => moment.heap),
            floor,
            'var(--rest)',
        ),
        ...bands.slice(0, COLOURED_BANDS).map((band) => {
            const bottom = floor;
            floor = shareSources.map((source, index) =>
                Math.min(
                    moments[index].heap,
                    bottom[index] + ((band.values[source] || 0) * moments[index].heap) / (moments[source].heap || 1),
                ),
            );
            return area(floor, bottom, band.colour);
        }),
    ];
}

/** @param {Timeline} timeline */
export function timelineSketch(timeline) {
    const { moments } = timeline;
    const start = moments[0].time;
    const span = moments[moments.length - 1].time - start || 1;
    const most = Math.max(1, ...moments.map((moment) => moment.heap));
    return svg(
        'svg',
        {
            class: 'sketch',
            viewBox: '0 0 1000 100',
            preserveAspectRatio: 'none',
            role: 'img',
            'aria-label': 'The heap over time',
        },
        stackedAreas(
            timeline,
            seriesOf(timeline, 'line').filter((series) => !series.isLine),
            (time) => (1000 * (time - start)) / span,
            (bytes) => 100 - (98 * bytes) / most,
        ),
    );
}

/** @param {Series} series */
const swatch = (series) =>
    el('span', { class: `swatch${series.isLine ? ' thin' : ''}`, style: `background: ${series.colour}` });

/** @param {Timeline} timeline @param {Series[]} series @param {number} index */
const momentLines = ({ moments }, series, index) => [
    el('b', {}, `${formatTime(moments[index].time, 4)}${moments[index].isPeak ? ', the peak ' : ' '}`),
    ...series
        .filter((one) => one.values[index])
        .slice(0, COLOURED_BANDS + 3)
        .map((one) =>
            el(
                'div',
                { class: 'pair' },
                el('span', {}, swatch(one), one.name),
                ` ${formatSize(Number(one.values[index]))} `,
            ),
        ),
];

/** @param {number} a @param {number} b */
const selectRange = (a, b) => go({ from: Math.floor(Math.min(a, b)), to: Math.ceil(Math.max(a, b)) });

/**
 * Lets the pointer and the keys read moments and select a range.
 * @param {SVGElement} chart
 * @param {Timeline} timeline
 * @param {Series[]} series
 * @param {TimeRange} range
 * @param {(time: number) => number} x
 * @param {HTMLElement} readout
 */
function addCursor(chart, timeline, series, range, x, readout) {
    const times = timeline.moments.map((moment) => moment.time);
    const marker = svg('rect', {
        class: 'selection',
        y: MARGIN.top,
        width: 0,
        height: TIMELINE_HEIGHT - MARGIN.top - MARGIN.bottom,
    });
    chart.append(marker);
    let anchor = NaN;
    let cursor = times.findIndex((time) => time >= range.from);
    /** @param {number} time */
    const clamp = (time) => Math.max(range.from, Math.min(range.to, time));
    /** @param {PointerEvent} event */
    const timeAt = (event) =>
        clamp(
            range.from +
                ((range.to - range.from) * (event.clientX - chart.getBoundingClientRect().left - x(range.from))) /
                    (x(range.to) - x(range.from)),
        );
    /** @param {number} time */
    const mark = (time) => {
        const ends = [x(time), x(isNaN(anchor) ? time : anchor)];
        marker.setAttribute('x', String(Math.min(...ends)));
        marker.setAttribute('width', String(Math.abs(ends[0] - ends[1]) + 1));
    };
    chart.addEventListener('pointerdown', (event) => {
        anchor = timeAt(event);
        chart.setPointerCapture(event.pointerId);
    });
    chart.addEventListener('pointermove', (event) => {
        const time = timeAt(event);
        cursor = times.reduce(
            (best, other, index) => (Math.abs(other - time) < Math.abs(times[best] - time) ? index : best),
            0,
        );
        mark(isNaN(anchor) ? clamp(times[cursor]) : time);
        showTooltip(event, momentLines(timeline, series, cursor));
    });
    chart.addEventListener('pointerup', (event) => {
        if (Math.abs(x(timeAt(event)) - x(anchor)) > 4) selectRange(anchor, timeAt(event));
        anchor = NaN;
    });
    chart.addEventListener('pointerleave', hideTooltip);
    chart.addEventListener('keydown', (event) => {
        const step = Number(event.key === 'ArrowRight') - Number(event.key === 'ArrowLeft');
        if (event.key === 'Escape') go({ from: null, to: null });
        if (event.key === 'Enter' && !isNaN(anchor) && anchor !== times[cursor]) selectRange(anchor, times[cursor]);
        if (!step || event.altKey) return;
        event.preventDefault();
        anchor = !event.shiftKey ? NaN : isNaN(anchor) ? times[cursor] : anchor;
        if (times[cursor + step] === clamp(times[cursor + step])) cursor += step;
        mark(clamp(times[cursor]));
        fill(readout, momentLines(timeline, series, cursor));
    });
}

/** @param {Timeline} timeline @param {TimeRange} range @param {(time: number) => number} x */
function markLines(timeline, range, x) {
    const peaks = timeline.moments.filter((moment) => moment.isPeak).map(({ time }) => ({ time, name: 'peak' }));
    let freeFrom = 0;
    return [...timeline.marks, ...peaks]
        .filter(({ time }) => time >= range.from && time <= range.to)
        .sort((a, b) => a.time - b.time)
        .map(({ time, name }) => {
            const label = name.slice(0, 24);
            const width = 7 * label.length;
            const left = Math.min(x(time), x(range.to) - width);
            const fits = left >= freeFrom;
            if (fits) freeFrom = left + width + 6;
            return svg(
                'g',
                { class: 'mark' },
                svg('title', {}, name),
                svg('line', { x1: x(time), x2: x(time), y1: MARGIN.top - 4, y2: TIMELINE_HEIGHT - MARGIN.bottom }),
                fits && svg('text', { x: left, y: MARGIN.top - 9 }, label),
            );
        });
}

/**
 * @param {Timeline} timeline
 * @param {Series[]} series
 * @param {TimeRange} range
 * @param {HTMLElement} readout
 */
function timelineChart(timeline, series, range, readout) {
    const { moments } = timeline;
    const width = chartWidth();
    const plot = { x: MARGIN.left, y: 0, width: width - MARGIN.left - MARGIN.right, height: TIMELINE_HEIGHT };
    const showsAll = shownLines(timeline) === 'all';
    const lines = series.filter((one) => one.isLine && (showsAll || ['heap', 'highest'].includes(one.name)));
    /** @param {number} index Whether the line to either neighbour can be seen. */
    const isNear = (index) =>
        (moments[index + 1] || moments[index]).time >= range.from &&
        (moments[index - 1] || moments[index]).time <= range.to;
    const most =
        1.04 * Math.max(1, ...lines.flatMap((one) => one.values.filter((_, index) => isNear(index)).map(Number)));
    /** @param {number} time */
    const x = (time) => plot.x + (plot.width * (time - range.from)) / (range.to - range.from);
    /** @param {number} bytes */
    const y = (bytes) =>
        TIMELINE_HEIGHT - MARGIN.bottom - ((TIMELINE_HEIGHT - MARGIN.top - MARGIN.bottom) * bytes) / most;
    const chart = svg(
        'svg',
        {
            id: 'timeline',
            class: 'chart',
            width,
            height: TIMELINE_HEIGHT,
            tabindex: 0,
            role: 'application',
            'aria-label': 'Memory over time',
        },
        svg('clipPath', { id: 'plot' }, svg('rect', plot)),
        sizeTicks(most).map((bytes) => gridLine(y(bytes), width, formatSize(bytes))),
        roundTicks(range.from, range.to, width / 130).map((time) =>
            bottomTick(x(time), TIMELINE_HEIGHT, formatTime(time, 6)),
        ),
        svg(
            'g',
            { 'clip-path': 'url(#plot)' },
            stackedAreas(
                timeline,
                series.filter((one) => !one.isLine),
                x,
                y,
            ),
            lines.map((one) =>
                svg('path', {
                    class: `curve ${one.name}`,
                    style: `stroke: ${one.colour}`,
                    d: pathThrough(
                        one.values.flatMap((bytes, index) =>
                            bytes === null ? [] : [[x(moments[index].time), y(bytes)]],
                        ),
                    ),
                }),
            ),
        ),
        markLines(timeline, range, x),
    );
    addCursor(chart, timeline, series, range, x, readout);
    return chart;
}

/** @param {Timeline} timeline @param {Series[]} series @param {TimeRange} range */
function rangeTable({ moments }, series, range) {
    const rows = series.flatMap((one) => {
        const values = one.values
            .filter(
                (bytes, index) =>
                    bytes !== null && moments[index].time >= range.from && moments[index].time <= range.to,
            )
            .map(Number);
        return values.some(Boolean)
            ? [{ one, first: values[0], last: values[values.length - 1], most: Math.max(...values) }]
            : [];
    });
    /** @param {number} bytes */
    const format = (bytes) => roughly(formatSize(bytes));
    return dataTable({
        listing: { rows, count: rows.length },
        sort: 'most',
        empty: 'No sample in this range has any memory.',
        columns: [
            {
                id: 'name',
                title: 'Held by',
                wide: true,
                value: (row) => row.one.name,
                cell: (row) => el('span', { class: row.one.isLine ? 'total' : 'name' }, swatch(row.one), row.one.name),
            },
            { id: 'first', title: 'First sample', value: (row) => row.first, format },
            { id: 'last', title: 'Last sample', value: (row) => row.last, format },
            {
                id: 'change',
                title: 'Change',
                value: (row) => row.last - row.first,
                format: (change) => formatChange(change, format),
            },
            { id: 'most', title: 'Most', value: (row) => row.most, format },
        ],
    }).element;
}

/** @param {Timeline} chosen */
function processMenu(chosen) {
    return el(
        'select',
        {
            id: 'process',
            'aria-label': 'Process',
            onchange: (event) => go({ process: event.target.value, from: null, to: null }),
        },
        data.timelines.rows.map((one, index) =>
            el('option', { value: index, selected: one === chosen ? '' : null }, one.process),
        ),
    );
}

export function timelineView() {
    const { rows, count, note } = data.timelines;
    const timeline = rows[Number(setting('process'))] || rows[0];
    if (!timeline) return [card('Timeline', el('p', { class: 'empty' }, 'No allocation was recorded.'))];
    const start = timeline.moments[0].time;
    const whole = { from: start, to: Math.max(start + 1, timeline.moments[timeline.moments.length - 1].time) };
    const asked = {
        from: Math.max(whole.from, Number(setting('from'))),
        to: Math.min(whole.to, Number(setting('to'))),
    };
    const range = asked.from < asked.to ? asked : whole;
    const series = seriesOf(timeline, settingAmong('by', ['line', 'type']));
    const readout = el('div', { class: 'readout', 'aria-live': 'polite' });
    return [
        card(
            'Timeline',
            toolbar(
                rows.length > 1 && processMenu(timeline),
                switcher('by', 'Stack by', [
                    { value: 'line', title: 'By line' },
                    { value: 'type', title: 'By type' },
                ]),
                switcher('only', 'Lines', [
                    { value: 'all', title: 'All memory' },
                    { value: 'heap', title: 'Heap only', isDefault: shownLines(timeline) === 'heap' },
                ]),
                range !== whole &&
                    el(
                        'button',
                        { class: 'plain', id: 'whole-run', onclick: () => go({ from: null, to: null }) },
                        'Show the whole run',
                    ),
                remark('Drag to select a range, or use Shift with \u2190 \u2192, then Enter.'),
            ),
            timelineChart(timeline, series, range, readout),
            readout,
            note && remark(note),
            count > rows.length &&
                remark(`Pruned: these are the ${rows.length} largest of ${formatCount(count)} processes.`),
            timeline.markCount > timeline.marks.length &&
                remark(`Pruned: only the first ${timeline.marks.length} marks are shown.`),
        ),
        card(
            range === whole ? 'Over the whole run' : `From ${formatTime(range.from, 4)} to ${formatTime(range.to, 4)}`,
            rangeTable(timeline, series, range),
            remark(
                'A sample knows only its 16 largest stacks, so lines and types hold at least this much; the ' +
                    'rest of the heap is grey. Between samples, the chart is an estimate.',
            ),
        ),
    ];
}
