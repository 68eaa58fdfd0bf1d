// How the ranks of a parallel job differ.
import { searchBox, toolbar } from './controls.js';
import { data, knownMetrics, metrics } from './data.js';
import { card, el, remark } from './dom.js';
import { counted, formatMetric } from './format.js';
import { linkTo } from './state.js';
import { dataTable } from './table.js';

/** @typedef {import('./data.js').Spread} Spread */

/** @param {Spread} spread @param {import('./data.js').Metric} metric */
const spreadText = ({ least, median, most }, metric) =>
    least === most
        ? `${formatMetric(metric, most)} in each`
        : `${formatMetric(metric, least)} to ${formatMetric(metric, most)}, median ${formatMetric(metric, median)}`;

/** @param {Spread} spread */
const outlierBadge = ({ outlier }) =>
    outlier !== null && el('span', { class: 'badge possible' }, `outlier: rank ${outlier}`);

/**
 * For a table whose rows have a spread of bytes; none outside a job.
 * @param {string} title
 * @returns {import('./table.js').Column<{spread?: ?Spread}>[]}
 */
export const spreadColumns = (title) =>
    data.ranks
        ? [
              {
                  id: 'spread',
                  title,
                  meaning: 'The least and the most that one rank has; sorts by their difference',
                  value: ({ spread }) => (spread ? spread.most - spread.least : null),
                  format: (bytes) => formatMetric('peak', bytes),
                  cell: ({ spread }) =>
                      spread && el('div', {}, el('div', {}, spreadText(spread, 'peak')), outlierBadge(spread)),
              },
          ]
        : [];

export function rankFindings() {
    const { ranks } = data;
    if (!ranks) return null;
    const failed = ranks.rows.filter((row) => !row.isSuccess);
    const failure = failed.length
        ? ` ${counted(failed.length, 'rank')} failed: rank ${failed[0].rank} ${failed[0].ending}.`
        : '';
    return card(
        'How the ranks differ',
        remark(`${counted(ranks.count, 'rank')}. An outlier is more than half the median away from it.${failure}`),
        knownMetrics
            .filter((metric) => ranks.spreads[metric].most)
            .map((metric) =>
                el(
                    'a',
                    { class: 'finding', href: linkTo({ view: 'ranks', sort: metric }) },
                    el('b', {}, metrics[metric].title),
                    el('span', { class: 'place' }, spreadText(ranks.spreads[metric], metric)),
                    el('span', { class: 'aside' }, outlierBadge(ranks.spreads[metric])),
                ),
            ),
    );
}

export function ranksView() {
    const table = dataTable({
        listing: data.ranks || { rows: [], count: 0 },
        sort: 'peak',
        empty: '',
        columns: [
            {
                id: 'rank',
                title: 'Rank',
                value: (row) => row.rank,
                format: String,
                cell: (row) => el('b', {}, String(row.rank)),
            },
            { id: 'host', title: 'Host', value: (row) => row.host },
            {
                id: 'ending',
                title: 'Ending',
                wide: true,
                value: (row) => row.ending,
                cell: (row) => el('span', { class: row.isSuccess ? 'faint' : 'badge definite' }, row.ending),
            },
            ...knownMetrics.map((metric) => ({
                id: metric,
                ...metrics[metric],
                value: (/** @type {import('./data.js').Rank} */ row) => row.totals[metric],
                format: (/** @type {number} */ value) => formatMetric(metric, value),
            })),
        ],
    });
    return [
        rankFindings(),
        card(
            'Ranks',
            toolbar(remark("A rank's peak is that of its largest process."), searchBox('Search ranks', table.update)),
            table.element,
        ),
    ];
}
