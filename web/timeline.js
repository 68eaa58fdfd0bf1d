// The view of a process's memory over time: its choices, and the table of what changed in a range.
import { plainButton, switcher, toolbar } from './controls.js';
import { card, emptyNote, remark } from './dom.js';
import { formatBytes, formatChange, formatMoment } from './format.js';
import { cachesCard, growthCard } from './growth.js';
import { largestRemark, scope, whyEmpty } from './scope.js';
import { go, setting, settingAmong } from './state.js';
import { dataTable, listingOf } from './table.js';
import { TimelineCursor, levelText } from './timeline_cursor.js';
import { bandsOf, curvesOf, seriesLabel } from './timeline_series.js';

/** @param {import('./data.js').Timeline} timeline */
function chosenRange({ moments }) {
    const first = moments.findIndex(({ time }) => time >= Number(setting('from')));
    const last = moments.filter(({ time }) => time <= Number(setting('to'))).length - 1;
    const isWhole = !setting('to') || first < 0 || first >= last;
    return isWhole ? { first: 0, last: moments.length - 1, isWhole } : { first, last, isWhole };
}

/**
 * Unless the user chooses, resident memory is left out where it would flatten the heap.
 * @param {import('./data.js').Timeline} timeline
 */
function isHeapDwarfed({ moments }) {
    const heap = Math.max(...moments.map((moment) => moment.heap));
    return moments.every((moment) => !moment.device) && moments.some((moment) => Number(moment.resident) > 5 * heap);
}

/**
 * `top` is the sample at which it has the most.
 * @typedef {{one: import('./timeline_series.js').Series, start: number, end: number, most: number, top: number}} Course
 */

/**
 * @param {'start'|'end'|'most'} id
 * @param {string} title
 * @param {(row: Course) => number} sampleOf
 * @returns {import('./table.js').Column<Course>}
 */
const levelColumn = (id, title, sampleOf) => ({
    id,
    title,
    value: (row) => row[id],
    format: formatBytes,
    cell: (row) => levelText(row.one, sampleOf(row)),
});

/** @param {import('./timeline_series.js').Series[]} series @param {{first: number, last: number}} range */
function rangeTable(series, { first, last }) {
    const rows = series
        .filter((one) => one.name !== 'highest' || !one.isCurve)
        .map((one) => {
            const levels = one.levels.slice(first, last + 1);
            const most = Math.max(...levels);
            const sampled = levels.findIndex((level, index) => level === most && one.values[first + index] !== null);
            const top = first + (sampled < 0 ? levels.indexOf(most) : sampled);
            return { one, start: one.levels[first], end: one.levels[last], most, top };
        })
        .filter((row) => row.most);
    /** @param {number} change */
    const formatStep = (change) => formatChange(change, formatBytes);
    return dataTable({
        listing: listingOf(rows),
        sort: 'rise',
        first: 15,
        empty: 'No sample in this range has any memory.',
        columns: [
            {
                id: 'name',
                title: 'Held by',
                kind: 'wide',
                value: (row) => row.one.name,
                cell: (row) => seriesLabel(row.one),
            },
            levelColumn('start', 'At the start', () => first),
            levelColumn('most', 'At most', (row) => row.top),
            levelColumn('end', 'At the end', () => last),
            {
                id: 'rise',
                title: 'Rise',
                meaning: 'From the start to the most',
                value: (row) => row.most - row.start,
                format: formatStep,
            },
            {
                id: 'change',
                title: 'Change',
                meaning: 'From the start to the end',
                value: (row) => row.end - row.start,
                format: formatStep,
            },
        ],
    });
}

export function timelineView() {
    const { rows, note } = scope.timelines;
    const timeline = rows.find(({ image }) => String(image) === setting('image')) || rows[0];
    if (!timeline) return [card('Timeline', emptyNote(whyEmpty('No allocation was recorded.')))];
    const range = chosenRange(timeline);
    const series = [...curvesOf(timeline), ...bandsOf(timeline, settingAmong('by', ['line', 'type']))];
    const usualCurves = isHeapDwarfed(timeline) ? 'heap' : 'all';
    const showsAll = settingAmong('only', [usualCurves, 'heap', 'all']) === 'all';
    const drawn = series.filter((one) => showsAll || !one.isCurve || one.name === 'heap' || one.name === 'highest');
    const cursor = new TimelineCursor(timeline, drawn, range);
    const wholeRun = { from: null, to: null };
    const images = rows.map(({ image, process }) => ({ value: String(image), title: process }));
    const tools = toolbar(
        rows.length > 1 && switcher('image', 'Program', images, wholeRun),
        switcher('by', 'Stack by', [
            { value: 'line', title: 'By line' },
            { value: 'type', title: 'By type' },
        ]),
        switcher('only', 'Curves', [
            { value: 'all', title: 'All memory' },
            { value: 'heap', title: 'Heap only', isDefault: usualCurves === 'heap' },
        ]),
        !range.isWhole && plainButton('whole-run', 'Show the whole run', () => go(wholeRun, { focus: 'timeline' })),
        remark('Drag to select a range, or use Shift with \u2190 \u2192, Page Down or End, and then Enter.'),
    );
    const [from, to] = [range.first, range.last].map((index) => formatMoment(timeline.moments[index].time, 4));
    const limits = timeline.hasAllLines
        ? `These are the ${series.filter((one) => !one.isCurve).length} that were ever largest.`
        : 'Here a sample knows only its 16 largest stacks, so lines and types hold at least this much.';
    return [
        card(
            'Timeline',
            largestRemark(timeline.process, scope.run.processes),
            tools,
            cursor.chart,
            cursor.readout,
            note && remark(note),
            timeline.marks.count > timeline.marks.rows.length &&
                remark(`Only the first ${timeline.marks.rows.length} marks are shown.`),
        ),
        growthCard(),
        cachesCard(),
        card(
            range.isWhole ? 'Over the whole run' : `From ${from} to ${to}`,
            rangeTable(series, range),
            remark(limits, ' A figure with ~ is estimated from the samples around it.'),
        ),
    ];
}
