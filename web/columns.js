// Columns that several tables have.
import { placeText, quotedPlace } from './code.js';
import { metrics } from './data.js';
import { badge, el } from './dom.js';
import { formatBytes, formatMetric } from './format.js';
import { knownMetrics, scope } from './scope.js';

/**
 * @template Row
 * @param {(row: Row) => Record<import('./data.js').Metric, ?number>} metricsOf
 * @param {import('./data.js').Scope} [within]
 * @returns {import('./table.js').Column<Row>[]}
 */
export const metricColumns = (metricsOf, within) =>
    knownMetrics(within).map((metric) => ({
        id: metric,
        ...metrics[metric],
        value: (row) => metricsOf(row)[metric],
        format: (value) => formatMetric(metric, value),
    }));

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => ?number} placeOfRow
 * @returns {import('./table.js').Column<Row>}
 */
export const placeColumn = (title, placeOfRow) => ({
    id: 'place',
    title,
    kind: 'wide',
    value: (row) => placeText(placeOfRow(row)),
    cell: (row) => quotedPlace(placeOfRow(row)),
});

/**
 * None if there is only one process.
 * @template Row
 * @param {(row: Row) => string} value
 * @returns {import('./table.js').Column<Row>[]}
 */
export const processColumns = (value) =>
    scope.run.processes > 1 ? [{ id: 'process', title: 'Process', kind: 'middling', value }] : [];

/** @param {import('./data.js').Spread} spread @param {(value: number) => string} [format] */
export const spreadText = ({ least, median, most }, format = formatBytes) =>
    least === most ? `${format(most)} in each` : `${format(least)} to ${format(most)}, median ${format(median)}`;

/** @param {import('./data.js').Spread} spread */
export const outlierBadge = ({ outliers }) => outliers && badge(outliers, 'possible');

/**
 * For a table whose rows have a spread of bytes; none outside a job.
 * @template Row
 * @param {string} title
 * @param {(row: Row) => import('./data.js').Spread|null|undefined} spreadOf
 * @returns {import('./table.js').Column<Row>[]}
 */
export function spreadColumns(title, spreadOf) {
    /** @param {Row} row */
    const value = (row) => {
        const spread = spreadOf(row);
        return spread ? spread.most - spread.least : null;
    };
    /** @param {Row} row */
    const cell = (row) => {
        const spread = spreadOf(row);
        return spread && el('div', { class: 'spread' }, el('div', {}, spreadText(spread)), outlierBadge(spread));
    };
    const meaning = 'The least and the most that one rank has; sorts by their difference';
    return scope.ranks ? [{ id: 'spread', title, meaning, value, format: formatBytes, cell }] : [];
}
