// The opening view: what leaked, what holds the peak, what grows and what churns.
import { placeLabel, placeOf } from './code.js';
import { data, hasHistory, knownMetrics } from './data.js';
import { card, el, meter, remark } from './dom.js';
import { counted, formatCount, formatMetric, formatShare, formatSize, formatTime, roughly } from './format.js';
import { ownersMoment } from './owners.js';
import { rankFindings } from './ranks.js';
import { linkTo } from './state.js';
import { isLost, leakBadge } from './table_views.js';
import { timelineSketch } from './timeline.js';

const FINDINGS_SHOWN = 5;

/** @param {string} title @param {string} figure @param {string} detail @param {string} [tone] */
export const tile = (title, figure, detail, tone = '') =>
    el('div', { class: `tile ${tone}` }, el('span', {}, title), el('strong', {}, figure), el('span', {}, detail));

/**
 * @param {import('./state.js').Changes} target
 * @param {string} figure
 * @param {Node} subject
 * @param {import('./dom.js').Child} aside
 */
export const finding = (target, figure, subject, aside) =>
    el(
        'a',
        { class: 'finding', href: linkTo(target) },
        el('b', {}, figure),
        subject,
        el('span', { class: 'aside' }, aside),
    );

/** @param {import('./state.js').Changes} target @param {string} text */
export const moreLink = (target, text) => el('a', { class: 'more', href: linkTo(target) }, `${text} \u2192`);

/** @param {number} part @param {number} whole */
const shareMeter = (part, whole) => el('span', {}, meter(part / whole), formatShare(part, whole));

/** @param {number} place */
const lineIndex = (place) => data.lines.rows.findIndex((row) => row.place === place);

function peakDetail() {
    const { processes, peakError, resident, isFiltered } = data.run;
    const doubt = peakError ? `or up to ${formatSize(peakError)} more` : '';
    // The other tiles add up the processes.
    if (processes > 1) return `${doubt}${doubt && ', '}in the largest process`;
    return doubt || (resident && !isFiltered ? `${formatSize(resident)} resident, with memloupe` : '');
}

function totalTiles() {
    const { totals, isPartial, isWindowed, isFiltered } = data.run;
    const isClean = !isPartial && !data.leaks.lostCount;
    const share = isWindowed
        ? 'in the whole run'
        : hasHistory
          ? `${formatShare(totals.leaked, totals.allocated)} of what was allocated`
          : `${formatShare(totals.leaked, totals.live)} of the heap`;
    const verdict = totals.leaked
        ? share
        : isClean
          ? `nothing ${isFiltered ? 'that matches ' : ''}was lost`
          : 'in what was checked; see below';
    return el(
        'div',
        { class: 'tiles' },
        knownMetrics.includes('leaked')
            ? tile(
                  'Leaked',
                  formatMetric('leaked', totals.leaked),
                  verdict,
                  totals.leaked ? 'bad' : isClean ? 'good' : '',
              )
            : tile('Leaked', 'unknown', 'leaks were not checked'),
        hasHistory && [
            tile(isFiltered ? 'Held at the peak' : 'Peak heap', formatMetric('peak', totals.peak), peakDetail()),
            tile(
                'Allocated',
                formatMetric('allocated', totals.allocated),
                `in ${roughly(counted(totals.allocations, 'call'))}`,
            ),
        ],
        tile(
            'Held at the end',
            formatMetric('live', totals.live),
            isWindowed ? 'of the counted blocks' : 'leaked or still in use',
        ),
    );
}

function leakFindings() {
    const { rows, verdict, lostCount } = data.leaks;
    return card(
        'What leaked',
        verdict.map((line) => remark(line.replace(/^Leaks: /, ''))),
        data.badCalls.rows
            .slice(0, 2)
            .map((call, index) =>
                finding(
                    { view: 'leaks', 'bad-open': index },
                    counted(call.count, 'time'),
                    placeLabel(placeOf(call.stack)),
                    el('span', { class: 'badge definite' }, call.phrase),
                ),
            ),
        rows
            .filter(isLost)
            .sort((a, b) => Number(a.kind === 'possible') - Number(b.kind === 'possible') || b.bytes - a.bytes)
            .slice(0, FINDINGS_SHOWN)
            .map((leak) =>
                finding(
                    { view: 'leaks', open: rows.indexOf(leak) },
                    roughly(leak.bytes ? formatSize(leak.bytes) : counted(leak.blocks, 'object')),
                    placeLabel(placeOf(leak.stack)),
                    leakBadge(leak),
                ),
            ),
        lostCount
            ? moreLink({ view: 'leaks' }, 'All leaks')
            : moreLink({ view: 'leaks', kinds: 'all' }, 'What was left at the end'),
    );
}

function peakFindings() {
    const { rows, count, process, time } = data.peak;
    const where = data.run.processes > 1 ? `, in ${process}` : '';
    return card(
        'What holds the peak',
        remark(count ? `${counted(count, 'line')} held memory at ${formatTime(time)}${where}.` : 'Nothing was held.'),
        rows.map((row) =>
            finding(
                { view: 'lines', open: lineIndex(row.place) },
                formatMetric('peak', row.peak),
                placeLabel(row.place),
                shareMeter(row.peak, data.run.totals.peak),
            ),
        ),
        moreLink({ view: 'flame' }, 'Flame graph of the peak'),
    );
}

function ownerFindings() {
    const [tree] = data.owners.rows;
    if (!tree || tree.main === null) return null;
    const main = tree.rows[tree.main];
    const others = tree.rows.filter((row) => !row.depth && row.kind !== 'lost' && !main.path.startsWith(row.path));
    return card(
        'What holds most',
        remark(ownersMoment(tree)),
        [main, ...others]
            .slice(0, FINDINGS_SHOWN)
            .map((row) =>
                finding(
                    { view: 'owners', open: tree.rows.indexOf(row) },
                    formatSize(row.retained),
                    el('span', { class: 'place name' }, row.path),
                    shareMeter(row.retained, tree.total),
                ),
            ),
        moreLink({ view: 'owners' }, 'All owners'),
    );
}

function growthFindings() {
    const { rows, count, isJudged } = data.growth;
    return card(
        'What grows',
        remark(
            !isJudged
                ? 'The run is too short to tell; that takes at least a second.'
                : count
                  ? `Memory from ${counted(count, 'line')} piled up.`
                  : 'No growth was found.',
        ),
        rows
            .slice(0, FINDINGS_SHOWN)
            .map((site) =>
                finding(
                    { view: 'timeline' },
                    `+${roughly(formatSize(site.gained))}`,
                    placeLabel(placeOf(site.stack)),
                    `from ${formatTime(site.from, 2)} to ${formatTime(site.until, 2)}` +
                        (site.isLost ? ', lost' : site.root ? `, held by ${site.root}` : ''),
                ),
            ),
        data.timelines.rows.length > 0 && [
            timelineSketch(data.timelines.rows[0]),
            moreLink({ view: 'timeline' }, 'Timeline'),
        ],
    );
}

function churnFindings() {
    const { allocations, temporary } = data.run.totals;
    const knowsTemporary = knownMetrics.includes('temporary');
    const busiest = data.lines.rows.filter((row) => row.allocations).sort((a, b) => b.allocations - a.allocations);
    return card(
        'What churns',
        remark(
            'The lines with the most calls.' +
                (knowsTemporary ? ` ${formatShare(temporary, allocations)} of all blocks were temporary.` : ''),
        ),
        busiest
            .slice(0, FINDINGS_SHOWN)
            .map((row) =>
                finding(
                    { view: 'lines', sort: 'allocations', open: lineIndex(row.place) },
                    roughly(formatCount(row.allocations)),
                    placeLabel(row.place),
                    knowsTemporary && `${formatShare(row.temporary, row.allocations)} temporary`,
                ),
            ),
        moreLink({ view: 'flame', metric: 'allocations' }, 'Flame graph of calls'),
    );
}

export function findingsView() {
    if (!data.run.isTracked) return [card('Nothing to show', el('p', {}, 'The heap was not tracked in this run.'))];
    const { gpu, heat } = data;
    return [
        totalTiles(),
        el(
            'div',
            { class: 'grid' },
            leakFindings(),
            hasHistory && peakFindings(),
            ownerFindings(),
            rankFindings(),
            hasHistory && [growthFindings(), churnFindings()],
            gpu &&
                gpu.findings.count > 0 &&
                card(
                    'What wastes GPU time',
                    gpu.findings.rows
                        .slice(0, FINDINGS_SHOWN)
                        .map((row) =>
                            el(
                                'a',
                                { class: 'finding', href: linkTo({ view: 'gpu' }) },
                                placeLabel(placeOf(row.stack)),
                                el('span', { class: 'aside' }, row.title),
                            ),
                        ),
                ),
            heat &&
                heat.rows.some((row) => row.share) &&
                card(
                    'What the program waits for',
                    heat.rows
                        .filter((row) => row.share)
                        .slice(0, FINDINGS_SHOWN)
                        .map((row) =>
                            finding(
                                { view: 'heat' },
                                `~${formatShare(row.share)}`,
                                el('span', { class: 'place name' }, row.name),
                                formatSize(row.bytes),
                            ),
                        ),
                ),
        ),
    ];
}
