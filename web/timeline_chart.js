// Draws a process's memory over time.
import { MARGIN, bottomTick, gridLine, pathThrough, roundTicks, sizeTicks } from './chart.js';
import { svg } from './dom.js';
import { formatMoment, formatSize } from './format.js';
import { COLOURED_BANDS, bandsOf } from './timeline_series.js';

/**
 * @typedef {import('./data.js').Timeline} Timeline
 * @typedef {import('./timeline_series.js').Series} Series
 * @typedef {{first: number, last: number}} SampleRange Both are positions among the moments.
 * @typedef {(value: number) => number} Scale
 */

export const TIMELINE_HEIGHT = 300;

/**
 * The heap as one area, and the bands over it.
 * @param {Timeline} timeline
 * @param {Series[]} bands
 * @param {Scale} x
 * @param {Scale} y
 */
function stackedAreas({ moments }, bands, x, y) {
    /** @param {number[]} heights */
    const edge = (heights) => heights.map((bytes, index) => [x(moments[index].time), y(bytes)]);
    /** @param {number[]} top @param {number[]} bottom @param {string} colour */
    const area = (top, bottom, colour) =>
        svg('path', {
            class: 'band',
            style: `fill: ${colour}`,
            d: `${pathThrough([...edge(top), ...edge(bottom).reverse()])}Z`,
        });
    const heap = moments.map((moment) => moment.heap);
    let floor = moments.map(() => 0);
    return [
        area(heap, floor, 'var(--rest)'),
        ...bands.slice(0, COLOURED_BANDS).map((band) => {
            const bottom = floor;
            floor = band.levels.map((level, index) => Math.min(heap[index], bottom[index] + level));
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
    const shape = { class: 'sketch', viewBox: '0 0 1000 100', preserveAspectRatio: 'none' };
    return svg(
        'svg',
        { ...shape, role: 'img', 'aria-label': 'The heap over time' },
        stackedAreas(
            timeline,
            bandsOf(timeline, 'line'),
            (time) => (1000 * (time - start)) / span,
            (bytes) => 100 - (98 * bytes) / most,
        ),
    );
}

/** @param {Timeline} timeline @param {SampleRange} range @param {number} width @returns {Scale} */
export function timeScale({ moments }, { first, last }, width) {
    const span = moments[last].time - moments[first].time || 1;
    return (time) => MARGIN.left + ((width - MARGIN.left - MARGIN.right) * (time - moments[first].time)) / span;
}

/** @param {Timeline} timeline @param {number} from @param {number} to @param {Scale} x */
function markLines(timeline, from, to, x) {
    const peaks = timeline.moments.filter((moment) => moment.isPeak).map(({ time }) => ({ time, name: 'peak' }));
    let freeFrom = 0;
    return [...timeline.marks.rows, ...peaks]
        .filter(({ time }) => time >= from && time <= to)
        .sort((a, b) => a.time - b.time)
        .map(({ time, name }) => {
            const label = name.slice(0, 24);
            const width = 7 * label.length;
            const left = Math.min(x(time), x(to) - width);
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
 * @param {SampleRange} range
 * @param {number} width
 */
export function timelineDrawing(timeline, series, range, width) {
    const { moments } = timeline;
    const [from, to] = [moments[range.first].time, moments[range.last].time];
    const curves = series.filter((one) => one.isCurve);
    const bands = series.filter((one) => !one.isCurve);
    const most = 1.04 * Math.max(1, ...curves.flatMap((one) => one.levels.slice(range.first, range.last + 1)));
    const x = timeScale(timeline, range, width);
    /** @type {Scale} */
    const y = (bytes) =>
        TIMELINE_HEIGHT - MARGIN.bottom - ((TIMELINE_HEIGHT - MARGIN.top - MARGIN.bottom) * bytes) / most;
    /** @param {Series} one */
    const curve = ({ name, colour, values }) => {
        const points = values.flatMap((bytes, index) => (bytes === null ? [] : [[x(moments[index].time), y(bytes)]]));
        return svg('path', { class: `curve ${name}`, style: `stroke: ${colour}`, d: pathThrough(points) });
    };
    const ticks = roundTicks(from, to, 3 + width / 180);
    const plot = { x: MARGIN.left, y: 0, width: Math.max(0, x(to) - MARGIN.left), height: TIMELINE_HEIGHT };
    return [
        svg('clipPath', { id: 'plot' }, svg('rect', plot)),
        sizeTicks(most).map((bytes) => gridLine(y(bytes), width, formatSize(bytes))),
        ticks.map((time) => bottomTick(x(time), TIMELINE_HEIGHT, formatMoment(time, 6))),
        svg('g', { 'clip-path': 'url(#plot)' }, stackedAreas(timeline, bands, x, y), curves.map(curve)),
        markLines(timeline, from, to, x),
    ];
}
