// GPU findings, calls and memory.
import { placeLabel, placeOf, placeText, stackDetails } from './code.js';
import { data } from './data.js';
import { card, el, remark } from './dom.js';
import { formatCount, formatSize, formatTime } from './format.js';
import { dataTable } from './table.js';

/** @type {import('./table.js').Column<import('./data.js').GpuCall>[]} */
const gpuTimeColumns = [
    { id: 'total', title: 'Host, in all', value: (call) => call.total, format: formatTime },
    {
        id: 'host',
        title: 'Host',
        meaning: 'The median time in the call',
        value: (call) => call.host,
        format: formatTime,
    },
    { id: 'slow', title: 'Host, 99%', value: (call) => call.slow, format: formatTime },
    {
        id: 'queue',
        title: 'Queued',
        meaning: 'The median wait for the device',
        value: (call) => call.queue,
        format: formatTime,
    },
    {
        id: 'device',
        title: 'Device',
        meaning: 'The median time on the device',
        value: (call) => call.device,
        format: formatTime,
    },
];

export function gpuView() {
    if (!data.gpu) return [];
    const { findings, calls, contexts, isTimed } = data.gpu;
    return [
        findings.count > 0 &&
            card(
                'What wastes time',
                findings.rows.map((row) =>
                    el(
                        'div',
                        { class: 'advice' },
                        el('p', {}, el('b', {}, row.title), ' in ', placeLabel(placeOf(row.stack))),
                        el('p', {}, row.evidence),
                        remark(row.remedy),
                    ),
                ),
                findings.count > findings.rows.length &&
                    remark(`Pruned: these are the costliest of ${findings.count} findings.`),
            ),
        card(
            'Calls',
            remark(
                isTimed
                    ? 'Host, Queued and Device are medians to within 3%, without the first of several calls.'
                    : 'Times need `memloupe run --gpu-timing`.',
            ),
            dataTable({
                listing: calls,
                sort: isTimed ? 'total' : 'bytes',
                empty: 'No call was recorded.',
                details: (call) => stackDetails(call.stack),
                columns: [
                    {
                        id: 'call',
                        title: 'Call',
                        wide: true,
                        value: (call) => `${call.name} ${placeText(placeOf(call.stack))}`,
                        cell: (call) =>
                            el(
                                'div',
                                {},
                                el('span', { class: 'name' }, call.name),
                                el('div', { class: 'quote' }, placeLabel(placeOf(call.stack))),
                            ),
                    },
                    { id: 'calls', title: 'Calls', value: (call) => call.calls, format: formatCount },
                    { id: 'bytes', title: 'Bytes', value: (call) => call.bytes, format: formatSize },
                    ...(isTimed ? gpuTimeColumns : []),
                ],
            }).element,
        ),
        card(
            'Memory',
            dataTable({
                name: 'memory-',
                listing: { rows: contexts, count: contexts.length },
                sort: 'peak',
                empty: 'No GPU memory was allocated.',
                columns: [
                    {
                        id: 'device',
                        title: 'Device',
                        wide: true,
                        value: (row) => `${row.api}: ${row.name || 'no context'}`,
                    },
                    { id: 'space', title: 'Space', value: (row) => row.space },
                    { id: 'allocations', title: 'Calls', value: (row) => row.allocations, format: formatCount },
                    { id: 'allocated', title: 'Allocated', value: (row) => row.allocated, format: formatSize },
                    { id: 'peak', title: 'Peak', value: (row) => row.peak, format: formatSize },
                    { id: 'live', title: 'Never freed', value: (row) => row.live, format: formatSize },
                ],
            }).element,
        ),
    ];
}
