// What differs between two recordings, as `memloupe diff` lists it.
import { placeLabel, placeText, sourceExcerpt, whereIs } from './code.js';
import { chosenMetric, metricSwitcher, searchBox, switcher, toolbar } from './controls.js';
import { metrics } from './data.js';
import { badge, card, el, emptyNote, remark, tile } from './dom.js';
import { formatChange, formatMetric } from './format.js';
import { typeLabel } from './lines.js';
import { knownMetrics, peakRemark, scope } from './scope.js';
import { settingAmong } from './state.js';
import { dataTable } from './table.js';

/** @typedef {import('./data.js').Change} Change */

/** @param {number} change */
const toneOf = (change) => (change > 0 ? 'bad' : change < 0 ? 'good' : '');

/** @param {Change} row */
function changedPlace({ name, place, oldPlace }) {
    if (place === null && oldPlace === null) return typeLabel(name);
    const hasMoved = place !== null && oldPlace !== null && whereIs(oldPlace) !== whereIs(place);
    return el(
        'span',
        {},
        name && name.startsWith('[') ? typeLabel(name) : placeLabel(place === null ? oldPlace : place),
        hasMoved && el('span', { class: 'faint' }, ` was ${whereIs(oldPlace)}`),
    );
}

/** @param {'line'|'type'} key @param {import('./data.js').Metric} metric */
function changeTable(key, metric) {
    /** @param {Change} row */
    const changeOf = (row, of = metric) => row.new[of] - row.old[of];
    /** @param {number} value */
    const format = (value) => formatMetric(metric, value);
    const sign = settingAmong('sign', ['all', 'grew', 'shrank']);
    const { rows, count } = scope.changes[key];
    const largestFirst = [...rows].sort(
        (a, b) =>
            Math.abs(changeOf(b)) - Math.abs(changeOf(a)) ||
            Math.abs(changeOf(b, 'allocated')) - Math.abs(changeOf(a, 'allocated')) ||
            b.new[metric] - a.new[metric],
    );
    /** @param {Change} row */
    const details = (row) => [row.place === null ? remark('Only the old run has it.') : sourceExcerpt(row.place)];
    return dataTable({
        listing: { rows: largestFirst, count },
        passes: (row) => (sign !== 'shrank' && changeOf(row) > 0) || (sign !== 'grew' && changeOf(row) < 0),
        empty: `Nothing ${sign === 'all' ? 'changed' : sign} in this metric.`,
        command: 'diff',
        details: key === 'line' ? details : undefined,
        columns: [
            {
                id: 'name',
                title: key === 'line' ? 'Line' : 'Type',
                kind: 'wide',
                value: (row) => `${row.name} ${placeText(row.place === null ? row.oldPlace : row.place)}`,
                cell: changedPlace,
            },
            { id: 'status', title: 'Status', value: (row) => row.status, cell: (row) => badge(row.status) },
            { id: 'old', title: 'Old', value: (row) => row.old[metric], format },
            { id: 'new', title: 'New', value: (row) => row.new[metric], format },
            {
                id: 'change',
                title: 'Change',
                value: (row) => changeOf(row),
                format,
                cell: (row) => el('b', { class: toneOf(changeOf(row)) }, formatChange(changeOf(row), format)),
            },
        ],
    });
}

export function changesView() {
    const { run, oldRun = run } = scope;
    if (!run.isTracked || !oldRun.isTracked)
        return [card('Nothing to compare', emptyNote('The heap was not tracked in both runs.'))];
    const tiles = knownMetrics().map((metric) => {
        const change = run.totals[metric] - oldRun.totals[metric];
        return tile(
            metrics[metric].title,
            formatChange(change, (value) => formatMetric(metric, value)),
            `${formatMetric(metric, oldRun.totals[metric])} \u2192 ${formatMetric(metric, run.totals[metric])}`,
            toneOf(change),
        );
    });
    const keys = ['line', 'type'].map((value) => ({ value, title: `By ${value}` }));
    const signs = ['All', 'Grew', 'Shrank'].map((title) => ({ value: title.toLowerCase(), title }));
    return [
        el('div', { class: 'tiles' }, tiles),
        card(
            'Changes',
            toolbar(
                metricSwitcher(),
                switcher('by', 'Compare', keys, { open: null }),
                switcher('sign', 'Direction of change', signs),
                searchBox('Search changes'),
            ),
            changeTable(settingAmong('by', ['line', 'type']), chosenMetric()),
            chosenMetric() === 'peak' && peakRemark(),
        ),
    ];
}
