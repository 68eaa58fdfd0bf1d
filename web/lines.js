// The tables of lines and of types, as `memloupe top` prints them.
import { sourceExcerpt } from './code.js';
import { metricColumns, placeColumn, spreadColumns } from './columns.js';
import { searchBox, toolbar } from './controls.js';
import { data, frameAt } from './data.js';
import { card, el, remark } from './dom.js';
import { formatBytes, formatSize } from './format.js';
import { knownMetrics, peakRemark, scope, scopeOfImage, usualMetric, whyEmpty } from './scope.js';
import { linkTo, setting } from './state.js';
import { dataTable } from './table.js';

/** @typedef {import('./data.js').LineRow} LineRow */

/**
 * A finding has the heap of one process. A row may add other processes, GPU memory, or an earlier program.
 * @param {LineRow} row
 */
function partOfPeak(row) {
    const isChosen = scopeOfImage(data.whole.peak.image) === setting('scope');
    const { rows, process } = isChosen ? data.whole.peak : scope.peak;
    const part = rows.find(({ line, peak }) => line === row.line && peak !== row.peak);
    return part && el('p', {}, el('b', {}, formatBytes(part.peak)), ` of this was held by ${process} at its peak.`);
}

/** @param {LineRow} row */
function lineDetails(row) {
    const { name, fullName } = frameAt(row.place);
    const metric =
        knownMetrics().find((one) => one === setting('sort')) || (row[usualMetric()] ? usualMetric() : 'allocated');
    const link = linkTo({ view: 'flame', metric, search: name });
    return [
        partOfPeak(row),
        fullName !== name && el('p', { class: 'name' }, fullName),
        sourceExcerpt(row.place),
        el('p', {}, el('a', { id: `callers-${row.line}`, href: link }, 'Find its callers in the flame graph')),
    ];
}

export const linesView = () => [
    card(
        'Lines',
        toolbar(
            remark("Each allocation counts at the innermost line of the program's own code."),
            searchBox('Search lines'),
        ),
        dataTable({
            listing: scope.lines,
            sort: usualMetric(),
            key: (row) => row.line,
            empty: whyEmpty('No allocation was recorded.'),
            command: 'top',
            details: lineDetails,
            columns: [
                placeColumn('Line', (/** @type {LineRow} */ row) => row.place),
                ...metricColumns((/** @type {LineRow} */ row) => row),
                ...spreadColumns('Peak, by rank', (/** @type {LineRow} */ row) => row.spread),
            ],
        }),
        peakRemark(),
    ),
];

/** @param {?string} name */
export const typeLabel = (name) => el('span', { class: name ? 'name' : 'faint' }, name || '(unknown)');

/** @typedef {import('./data.js').TypeRow} TypeRow */

export const typesView = () => [
    card(
        'Types',
        toolbar(
            remark('Types are inferred from debug information. Without evidence, a type is unknown.'),
            searchBox('Search types'),
        ),
        dataTable({
            listing: scope.types,
            sort: usualMetric(),
            empty: whyEmpty('No allocation was recorded.'),
            command: 'top --by type',
            columns: [
                {
                    id: 'type',
                    title: 'Type',
                    kind: 'wide',
                    value: (row) => row.name,
                    cell: (row) => typeLabel(row.name),
                },
                ...metricColumns((/** @type {TypeRow} */ row) => row),
                { id: 'size', title: 'Size of one', value: (row) => row.size || null, format: formatSize },
                ...spreadColumns('Peak, by rank', (/** @type {TypeRow} */ row) => row.spread),
            ],
        }),
        peakRemark(),
    ),
];
