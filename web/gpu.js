// GPU findings, calls and memory, with the order and the columns of `memloupe gpu`.
import { placeLabel, placeOf } from './code.js';
import { placeColumn } from './columns.js';
import { searchBox, toolbar } from './controls.js';
import { card, el, emptyNote, remark } from './dom.js';
import { formatCount, formatInterval, formatSize } from './format.js';
import { scope } from './scope.js';
import { stackDetails } from './stacks.js';
import { dataTable } from './table.js';

/** @type {['first'|'host'|'slow'|'queue'|'device', string, string][]} */
const gpuTimes = [
    ['first', 'First', "The host's time in the first call"],
    ['host', 'Host', "The median of the host's time in the other calls"],
    ['slow', 'Host p99', 'Its 99th percentile'],
    ['queue', 'Queue', 'The median wait for the device'],
    ['device', 'Device', 'The median time on the device'],
];

/** @param {import('./data.js').Listing<import('./data.js').GpuFinding>} listing */
const adviceTable = (listing) =>
    dataTable({
        name: 'advice-',
        listing,
        empty: '',
        command: 'gpu',
        details: (row, id) => [stackDetails(row.stack, id)],
        columns: [
            {
                id: 'finding',
                title: 'Finding',
                kind: 'wide',
                value: (row) => row.title,
                cell: (row) =>
                    el(
                        'div',
                        { class: 'advice' },
                        el('p', {}, el('b', {}, row.title), ' in ', placeLabel(placeOf(row.stack))),
                        el('p', {}, row.evidence),
                        remark(row.remedy),
                    ),
            },
            {
                id: 'gain',
                title: 'Saves up to',
                meaning: "The host's typical time in these calls, less the device's work if it waits for that",
                value: (row) => row.gain,
                format: formatInterval,
            },
        ],
    });

/** @typedef {import('./data.js').GpuCall} GpuCall */

/** @param {import('./data.js').Listing<GpuCall>} listing @param {boolean} isTimed */
const callTable = (listing, isTimed) =>
    dataTable({
        listing,
        empty: 'No call was recorded.',
        command: 'gpu',
        details: (call, id) => [stackDetails(call.stack, id)],
        columns: [
            { id: 'call', title: 'Call', kind: 'name leads', value: (call) => call.name },
            { id: 'calls', title: 'Count', value: (call) => call.calls, format: formatCount },
            { id: 'bytes', title: 'Bytes', value: (call) => call.bytes || null, format: formatSize },
            ...(isTimed ? gpuTimes : []).map(([id, title, meaning]) => ({
                id,
                title,
                meaning,
                value: (/** @type {GpuCall} */ call) => call[id],
                format: formatInterval,
            })),
            { ...placeColumn('From', (call) => placeOf(call.stack)), cell: (call) => placeLabel(placeOf(call.stack)) },
        ],
    });

/** @param {import('./data.js').Listing<import('./data.js').GpuContext>} listing */
const contextTable = (listing) =>
    dataTable({
        name: 'memory-',
        listing,
        empty: 'No GPU memory was allocated.',
        command: 'gpu',
        columns: [
            {
                id: 'device',
                title: 'Device',
                kind: 'wide',
                value: (row) => `${row.api}${row.device < 0 ? '' : ` ${row.device}`}: ${row.name || 'no context'}`,
            },
            { id: 'process', title: 'Process', kind: 'middling', value: (row) => row.process },
            { id: 'context', title: 'Context', kind: 'name', value: (row) => row.context },
            { id: 'space', title: 'Space', value: (row) => row.space },
            { id: 'allocations', title: 'Allocations', value: (row) => row.allocations, format: formatCount },
            { id: 'allocated', title: 'Allocated', value: (row) => row.allocated, format: formatSize },
            { id: 'peak', title: 'Peak', value: (row) => row.peak, format: formatSize },
            { id: 'live', title: 'Live', value: (row) => row.live, format: formatSize },
            { id: 'taken', title: 'Taken', value: (row) => row.taken, format: formatSize },
        ],
    });

export function gpuView() {
    if (!scope.gpu) return [card('GPU', emptyNote('This process used no GPU.'))];
    const { findings, calls, contexts, isTimed } = scope.gpu;
    const timing = isTimed
        ? 'Times are for one call. "First" is the first call alone, and the other columns leave it out.'
        : 'Record with `memloupe run --gpu-timing` to see transfers, launches and waits, and their times.';
    return [
        findings.count > 0 && card('What wastes time', adviceTable(findings)),
        card('Calls', toolbar(remark(timing), searchBox('Search calls')), callTable(calls, isTimed)),
        card(
            'Memory',
            contextTable(contexts),
            remark('Of what was never freed, "Live" remained, and "Taken" went with its context.'),
        ),
    ];
}
