// The lines whose memory piles up, as `memloupe growth` lists them.
import { placeOf } from './code.js';
import { placeColumn, processColumns } from './columns.js';
import { card, el, printedLines, remark } from './dom.js';
import { formatBytes, formatDuration } from './format.js';
import { scope, scopeOfImage } from './scope.js';
import { stackDetails } from './stacks.js';
import { linkTo } from './state.js';
import { dataTable } from './table.js';

/** @typedef {import('./data.js').Growing} Growing */

/** @param {Growing} site */
const growthKey = (site) => `${site.image}-${site.line}`;

/**
 * Its row, under the timeline of its own process.
 * @param {Growing} site
 */
export const growthTarget = (site) => ({
    view: 'timeline',
    scope: scopeOfImage(site.image),
    image: site.image,
    'growth-open': growthKey(site),
});

/** Null if something grows. */
export function growthVerdict() {
    if (scope.growth.count) return null;
    if (scope.growth.isJudged) return "No line's memory piles up.";
    return scope.run.duration < 1e9
        ? 'The run is too short to tell what grows; that takes at least a second.'
        : 'No process was sampled for long enough to tell what grows.';
}

/** @param {Growing} site @param {string} id */
const growthDetails = (site, id) => [
    scope.run.processes > 1 &&
        el('p', {}, 'In ', el('a', { id: `${id}-process`, href: linkTo(growthTarget(site)) }, site.process), '.'),
    site.isLost && !site.holders.length && el('p', {}, 'Nothing holds most of these blocks: they are leaks.'),
    printedLines(site.holders),
    stackDetails(site.stack, id),
];

export const growthCard = () =>
    scope.growth.count > 0 &&
    card(
        'What grows',
        dataTable({
            name: 'growth-',
            listing: scope.growth,
            sort: 'gained',
            key: growthKey,
            first: 5,
            empty: '',
            command: 'growth',
            details: growthDetails,
            columns: [
                placeColumn('Line', (site) => placeOf(site.stack)),
                { id: 'gained', title: 'Gained', value: (site) => site.gained, format: formatBytes },
                { id: 'from', title: 'From', value: (site) => site.from, format: formatDuration },
                { id: 'until', title: 'Until', value: (site) => site.until, format: formatDuration },
                { id: 'last', title: 'Reached', value: (site) => site.last, format: formatBytes },
                {
                    id: 'rate',
                    title: 'A second',
                    meaning: 'How fast it was still growing at the end',
                    value: (site) => site.rate,
                    format: formatBytes,
                    cell: (site) => (site.rate === null ? 'stopped' : formatBytes(site.rate)),
                },
                ...processColumns((/** @type {Growing} */ site) => site.process),
            ],
        }),
    );

export const cachesCard = () =>
    scope.caches.count > 0 &&
    card(
        'What has filled up',
        remark('These lines grew, and now replace their blocks at a steady size, as a cache does.'),
        dataTable({
            name: 'cache-',
            listing: scope.caches,
            sort: 'last',
            first: 5,
            empty: '',
            command: 'growth',
            details: (cache, id) => [stackDetails(cache.stack, id)],
            columns: [
                placeColumn('Line', (cache) => placeOf(cache.stack)),
                { id: 'last', title: 'Reached', value: (cache) => cache.last, format: formatBytes },
                ...processColumns((/** @type {import('./data.js').Cache} */ cache) => cache.process),
            ],
        }),
    );
