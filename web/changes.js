// What differs between two recordings.
import { placeLabel, placeText, sourceExcerpt, whereIs } from './code.js';
import { chosenMetric, metricSwitcher, searchBox, switcher, toolbar } from './controls.js';
import { data, knownMetrics, metrics } from './data.js';
import { card, el, remark } from './dom.js';
import { tile } from './findings.js';
import { formatChange, formatMetric } from './format.js';
import { settingAmong } from './state.js';
import { dataTable } from './table.js';
import { peakRemark } from './table_views.js';

/** @param {number} change */
const toneOf = (change) => (change > 0 ? 'bad' : change < 0 ? 'good' : '');

/** @param {import('./data.js').Change} row */
function changedPlace({ name, place, oldPlace }) {
    if (place === null && oldPlace === null) return el('span', { class: 'name', title: name }, name || 'unknown');
    const was =
        place !== null &&
        oldPlace !== null &&
        whereIs(data.frames[oldPlace]) !== whereIs(data.frames[place]) &&
        el('span', { class: 'faint' }, ` was ${whereIs(data.frames[oldPlace])}`);
    return el(
        'span',
        {},
        name && name.startsWith('[')
            ? el('span', { class: 'name' }, name)
            : placeLabel(place === null ? oldPlace : place),
        was,
    );
}

export function changesView() {
    const { run, oldRun = run } = data;
    if (!run.isTracked || !oldRun.isTracked)
        return [card('Nothing to compare', el('p', {}, 'The heap was not tracked in both runs.'))];
    const metric = chosenMetric();
    /** @param {import('./data.js').Change} row */
    const changeOf = (row) => row.new[metric] - row.old[metric];
    /** @param {number} value */
    const format = (value) => formatMetric(metric, value);
    const key = settingAmong('by', ['line', 'type']);
    const table = dataTable({
        listing: data.changes[key],
        sort: 'change',
        passes: (row) => changeOf(row) !== 0,
        empty: 'Nothing changed in this metric.',
        details:
            key === 'line'
                ? (row) => (row.place === null ? remark('Only the old run has it.') : sourceExcerpt(row.place))
                : undefined,
        columns: [
            {
                id: 'name',
                title: key === 'line' ? 'Line' : 'Type',
                wide: true,
                value: (row) => `${row.name} ${placeText(row.place)}`,
                cell: changedPlace,
            },
            {
                id: 'status',
                title: 'Status',
                value: (row) => row.status,
                cell: (row) => el('span', { class: 'badge' }, row.status),
            },
            { id: 'old', title: 'Old', value: (row) => row.old[metric], format },
            { id: 'new', title: 'New', value: (row) => row.new[metric], format },
            {
                id: 'change',
                title: 'Change',
                value: (row) => Math.abs(changeOf(row)),
                format,
                cell: (row) => el('b', { class: toneOf(changeOf(row)) }, formatChange(changeOf(row), format)),
            },
        ],
    });
    return [
        el(
            'div',
            { class: 'tiles' },
            knownMetrics.map((one) => {
                const change = run.totals[one] - oldRun.totals[one];
                return tile(
                    metrics[one].title,
                    formatChange(change, (value) => formatMetric(one, value)),
                    `${formatMetric(one, oldRun.totals[one])} \u2192 ${formatMetric(one, run.totals[one])}`,
                    toneOf(change),
                );
            }),
        ),
        card(
            'Changes',
            toolbar(
                metricSwitcher(),
                switcher(
                    'by',
                    'Compare',
                    [
                        { value: 'line', title: 'By line' },
                        { value: 'type', title: 'By type' },
                    ],
                    { open: null },
                ),
                searchBox('Search changes', table.update),
            ),
            table.element,
            metric === 'peak' && peakRemark(),
        ),
    ];
}
