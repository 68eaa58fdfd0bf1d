// The tables of lines, types and leaks.
import { flameLink, placeLabel, placeOf, placeText, sourceExcerpt, sourceLine, stackDetails } from './code.js';
import { searchBox, switcher, toolbar } from './controls.js';
import { data, knownMetrics, metrics } from './data.js';
import { card, el, remark } from './dom.js';
import { formatCount, formatMetric, formatSize, roughly } from './format.js';
import { spreadColumns } from './ranks.js';
import { setting, settingAmong } from './state.js';
import { dataTable } from './table.js';

/** @returns {import('./table.js').Column<import('./data.js').Metrics>[]} */
const metricColumns = () =>
    knownMetrics.map((metric) => ({
        id: metric,
        ...metrics[metric],
        value: (row) => row[metric],
        format: (value) => formatMetric(metric, value),
    }));

export const peakRemark = () =>
    data.run.processes > 1 && remark('"At peak" adds up the processes, each at the moment of its own peak.');

export function linesView() {
    const table = dataTable({
        listing: data.lines,
        sort: knownMetrics[0],
        empty: 'No allocation was recorded.',
        columns: [
            {
                id: 'place',
                title: 'Line',
                wide: true,
                value: (row) => `${placeText(row.place)} ${sourceLine(row.place)}`,
                cell: (row) =>
                    el('div', {}, placeLabel(row.place), el('code', { class: 'quote' }, sourceLine(row.place))),
            },
            ...metricColumns(),
            ...spreadColumns('At peak, by rank'),
        ],
        details: (row) =>
            el(
                'div',
                {},
                sourceExcerpt(row.place),
                el(
                    'p',
                    {},
                    flameLink(
                        row.place,
                        knownMetrics.find((metric) => metric === setting('sort')) ||
                            (row.peak ? knownMetrics[0] : 'allocated'),
                    ),
                ),
            ),
    });
    return [
        card(
            'Lines',
            toolbar(
                remark("Each allocation counts at the innermost line of the program's own code."),
                searchBox('Search lines', table.update),
            ),
            table.element,
            peakRemark(),
        ),
    ];
}

export function typesView() {
    const table = dataTable({
        listing: data.types,
        sort: knownMetrics[0],
        empty: 'No allocation was recorded.',
        columns: [
            {
                id: 'type',
                title: 'Type',
                wide: true,
                value: (row) => row.name || 'unknown',
                cell: (row) =>
                    el('span', { class: row.name ? 'name' : 'faint', title: row.name }, row.name || 'unknown'),
            },
            { id: 'size', title: 'Size of one', value: (row) => row.size || null, format: formatSize },
            ...metricColumns(),
            ...spreadColumns('At peak, by rank'),
        ],
    });
    return [
        card(
            'Types',
            toolbar(
                remark('Types are inferred from debug information. Without evidence, a type is unknown.'),
                searchBox('Search types', table.update),
            ),
            table.element,
            peakRemark(),
        ),
    ];
}

/** @param {import('./data.js').Leak} leak */
export const isLost = (leak) => leak.isLost;

/** @param {import('./data.js').Leak} leak */
export const leakBadge = (leak) =>
    el(
        'span',
        { class: `badge ${leak.hiddenBy ? '' : leak.kind}` },
        leak.hiddenBy ? 'hidden' : leak.space === 'host' ? leak.phrase : `${leak.space}, ${leak.phrase}`,
    );

/** @param {import('./data.js').Leak} leak */
const leakDetails = (leak) =>
    stackDetails(
        leak.stack,
        leak.preview && el('p', {}, 'One block starts with ', el('code', {}, `"${leak.preview}"`)),
        leak.held > 0 && el('p', {}, `${formatSize(leak.held)} more is lost through these blocks.`),
        leak.ring && el('p', {}, `A cycle: ${leak.ring}.`),
        leak.root && el('p', {}, 'Held by ', el('code', {}, leak.root)),
        leak.hiddenBy && el('p', {}, `These are ${leak.phrase}, and hidden by `, el('code', {}, leak.hiddenBy)),
        data.run.processes > 1 && !leak.spread && el('p', {}, `In ${leak.process}.`),
    );

const badCallsCard = () =>
    card(
        'Bad calls',
        dataTable({
            name: 'bad-',
            listing: data.badCalls,
            sort: 'count',
            empty: '',
            columns: [
                {
                    id: 'kind',
                    title: 'Kind',
                    value: (call) => call.phrase,
                    cell: (call) => el('span', { class: 'badge definite' }, call.phrase),
                },
                {
                    id: 'place',
                    title: 'Where',
                    wide: true,
                    value: (call) => placeText(placeOf(call.stack)),
                    cell: (call) => placeLabel(placeOf(call.stack)),
                },
                { id: 'count', title: 'Times', value: (call) => call.count, format: formatCount },
            ],
            details: (call) =>
                el(
                    'div',
                    {},
                    el('p', {}, call.explanation),
                    call.isAtOnce && stackDetails(call.stack),
                    call.freedBy && stackDetails(call.freedBy, el('p', {}, 'The block was freed by:')),
                    call.allocatedBy && stackDetails(call.allocatedBy, el('p', {}, 'The block was allocated by:')),
                ),
        }).element,
    );

export function leaksView() {
    const showsAll = settingAmong('kinds', ['lost', 'all']) === 'all';
    const { rows, count, lostCount } = data.leaks;
    const shown = showsAll ? count : lostCount - rows.filter(isLost).length + rows.length;
    const table = dataTable({
        listing: { rows, count: shown },
        sort: 'bytes',
        details: leakDetails,
        passes: (leak) => showsAll || isLost(leak),
        empty: 'There is nothing to list.',
        columns: [
            { id: 'kind', title: 'Kind', value: (leak) => leak.phrase, cell: leakBadge },
            {
                id: 'place',
                title: 'Allocated in',
                wide: true,
                value: (leak) => placeText(placeOf(leak.stack)),
                cell: (leak) =>
                    el(
                        'div',
                        {},
                        placeLabel(placeOf(leak.stack)),
                        leak.stack && el('code', { class: 'quote' }, sourceLine(leak.stack.place)),
                    ),
            },
            {
                id: 'type',
                title: 'Type',
                value: (leak) => leak.type,
                cell: (leak) => el('span', { class: 'name short', title: leak.type }, leak.type || '\u2013'),
            },
            { id: 'bytes', title: 'Bytes', value: (leak) => leak.bytes, format: (bytes) => roughly(formatSize(bytes)) },
            {
                id: 'blocks',
                title: 'Blocks',
                value: (leak) => leak.blocks,
                format: (blocks) => roughly(formatCount(blocks)),
            },
            ...spreadColumns('By rank'),
        ],
    });
    const kinds = [
        { value: 'lost', title: 'Lost' },
        { value: 'all', title: 'All that was left' },
    ];
    return [
        data.badCalls.count > 0 && badCallsCard(),
        card(
            'Leaks',
            data.leaks.verdict.map((line) => remark(line.replace(/^Leaks: /, ''))),
            toolbar(switcher('kinds', 'Kinds', kinds), searchBox('Search leaks', table.update)),
            table.element,
        ),
    ];
}
