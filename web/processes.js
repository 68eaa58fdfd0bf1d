// The tables of ranks and of processes. A row narrows the whole page to its rank or process.
import { metricColumns, outlierBadge, spreadText } from './columns.js';
import { searchBox, toolbar } from './controls.js';
import { data, metrics } from './data.js';
import { card, el, remark } from './dom.js';
import { findingRow } from './finding_row.js';
import { counted, formatBytes, formatCount, formatMetric } from './format.js';
import { knownMetrics, scopeOfImage, scopeOfRank } from './scope.js';
import { linkTo, setting } from './state.js';
import { dataTable } from './table.js';

/** @param {string} id @param {string|undefined} target @param {string} text */
const partLink = (id, target, text) =>
    target ? el('a', { id, class: 'name', href: linkTo({ view: 'findings', scope: target }) }, text) : text;

/** @type {import('./table.js').Column<import('./data.js').Outcome>[]} */
const outcomeColumns = [
    {
        id: 'ending',
        title: 'Ending',
        value: (row) => row.ending,
        cell: (row) => el('span', { class: row.isSuccess ? 'faint' : 'badge definite' }, row.ending),
    },
    ...metricColumns((/** @type {import('./data.js').Outcome} */ row) => row.totals, data.whole),
];

/** @param {string|undefined} target */
const chosenKind = (target) => (target === setting('scope') ? 'chosen' : '');

/** @param {string} flag */
const absentParts = (flag) =>
    data.parts &&
    data.parts.count > data.parts.rows.length &&
    remark(
        `Only the largest ${formatCount(data.parts.rows.length)} can be chosen on this page.`,
        ` For another, make a page with \`${flag}\`.`,
    );

/** Whether some rank's peak is not simply that of its heap. */
const hasSummedPeaks = data.whole.ranks && data.whole.ranks.rows.some((row) => row.largest !== row.totals.peak);

export function rankFindings() {
    const { ranks } = data.whole;
    if (!ranks) return null;
    const failed = ranks.rows.filter((row) => !row.isSuccess);
    const failure = failed.length
        ? ` ${counted(failed.length, 'rank')} failed: rank ${failed[0].rank} ${failed[0].ending}.`
        : '';
    const rows = knownMetrics(data.whole)
        .filter((metric) => ranks.spreads[metric].most)
        .map((metric) =>
            findingRow(`spread-${metric}`, {
                target: { view: 'ranks', sort: metric === 'peak' && hasSummedPeaks ? 'largest' : metric },
                figure: metrics[metric].title,
                subject: spreadText(ranks.spreads[metric], (value) => formatMetric(metric, value)),
                aside: outlierBadge(ranks.spreads[metric]),
            }),
        );
    const meaning = 'An outlier is more than half the median away from it.';
    return card('How the ranks differ', remark(`${counted(ranks.count, 'rank')}. ${meaning}${failure}`), rows);
}

export function ranksView() {
    /** @type {import('./table.js').Column<import('./data.js').Rank>} */
    const largest = { id: 'largest', title: 'Largest heap', value: (row) => row.largest, format: formatBytes };
    const table = dataTable({
        listing: data.whole.ranks || { rows: [], count: 0 },
        sort: 'peak',
        empty: '',
        kind: (row) => chosenKind(scopeOfRank(row.rank)),
        columns: [
            {
                id: 'rank',
                title: 'Rank',
                value: (row) => row.rank,
                cell: (row) => partLink(`rank-${row.rank}`, scopeOfRank(row.rank), `rank ${row.rank}`),
            },
            { id: 'host', title: 'Host', kind: 'wide follows', value: (row) => row.host },
            ...outcomeColumns,
            ...(hasSummedPeaks ? [largest] : []),
        ],
    });
    const summing = ' "Peak" adds up its processes and its GPU memory.';
    const tools = toolbar(
        remark('Choose a rank to narrow every view to it.', hasSummedPeaks ? summing : ''),
        searchBox('Search ranks'),
    );
    return [rankFindings(), card('Ranks', tools, table, absentParts('--rank'))];
}

export function processesView() {
    const table = dataTable({
        listing: data.whole.processes || { rows: [], count: 0 },
        sort: 'peak',
        empty: 'No process allocated anything.',
        command: 'top --by process',
        kind: (row) => chosenKind(scopeOfImage(row.image)),
        columns: [
            {
                id: 'name',
                title: 'Process',
                kind: 'wide',
                value: (row) => row.name,
                cell: (row) => partLink(`process-${row.image}`, scopeOfImage(row.image), row.name),
            },
            ...outcomeColumns,
        ],
    });
    const tools = toolbar(remark('Choose a process to narrow every view to it.'), searchBox('Search processes'));
    return [card('Processes', tools, table, absentParts('--process'))];
}
