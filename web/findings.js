// The opening view: first what is worth mending, and then where the memory is.
import { placeLabel, placeOf } from './code.js';
import { plainButton } from './controls.js';
import { badge, card, el, emptyNote, meter, remark } from './dom.js';
import { findingRows, moreLink } from './finding_row.js';
import { counted, formatBytes, formatDuration, formatMetric, formatShare, formatSize } from './format.js';
import { memoryGains, timeGains } from './gains.js';
import { growthVerdict } from './growth.js';
import { leakVerdict } from './leaks.js';
import { ownersMoment } from './owners.js';
import { rankFindings } from './processes.js';
import { NOT_TRACKED, hasHistory, knownMetrics, scope, scopeOfImage } from './scope.js';
import { go, setting } from './state.js';
import { timelineSketch } from './timeline_chart.js';
import { totalTiles } from './totals.js';

const FINDINGS_SHOWN = 5;

/** @param {number} part @param {number} whole */
const shareMeter = (part, whole) => el('span', { class: 'share' }, meter(part / whole), formatShare(part, whole));

/** @param {string} name @param {import('./finding_row.js').Finding[]} findings */
function rankedList(name, findings) {
    const limit = Number(setting(`${name}-rows`)) || FINDINGS_SHOWN;
    const showMore = () => go({ [`${name}-rows`]: limit + 4 * FINDINGS_SHOWN }, { focus: `${name}-${limit}` });
    return [
        ...findingRows(name, findings.slice(0, limit)),
        findings.length > limit && plainButton(`${name}-more`, `Show more (${findings.length - limit} left)`, showMore),
    ];
}

function errorFindings() {
    const findings = scope.errors.rows.map((fault, index) => ({
        target: { view: 'leaks', 'bad-open': index },
        figure: counted(fault.count, 'time'),
        subject: placeLabel(placeOf(fault.stack)),
        aside: badge(fault.phrase, 'definite'),
    }));
    return findings.length > 0 && card('Errors to mend first', rankedList('error', findings));
}

function memoryFindings() {
    const growth = hasHistory && growthVerdict();
    return card(
        'What would save memory',
        el('div', { class: 'verdicts' }, leakVerdict(), growth && remark(growth)),
        rankedList('gain', memoryGains()),
    );
}

function timeFindings() {
    const gains = timeGains();
    return gains.length > 0 && card('What would save time', rankedList('time', gains));
}

function peakFindings() {
    const { rows, count, image, process, time } = scope.peak;
    const where = scope.run.processes > 1 ? `, in ${process}` : '';
    const [timeline] = scope.timelines.rows;
    const findings = rows.map((row) => ({
        target: { view: 'lines', scope: scopeOfImage(image), open: row.line },
        figure: formatBytes(row.peak),
        subject: placeLabel(row.place),
        aside: shareMeter(row.peak, scope.run.totals.peak),
    }));
    const links = el(
        'div',
        { class: 'links' },
        moreLink('peak', { view: 'flame', scope: scopeOfImage(image) }, 'Flame graph of the peak'),
        moreLink('timeline', { view: 'timeline' }, 'Timeline'),
    );
    return card(
        'What holds the peak',
        remark(
            count ? `${counted(count, 'place')} held memory at ${formatDuration(time)}${where}.` : 'Nothing was held.',
        ),
        findingRows('peak', findings),
        timeline && timelineSketch(timeline),
        links,
    );
}

function ownerFindings() {
    const { tree } = scope.owners;
    if (!tree || tree.main === null) return null;
    const main = tree.rows[tree.main];
    const mainRoot = tree.rows.slice(0, tree.main + 1).filter((row) => !row.depth).pop();
    const findings = [main, ...tree.rows.filter((row) => !row.depth && row.kind !== 'lost' && row !== mainRoot)]
        .sort((a, b) => b.retained - a.retained)
        .slice(0, FINDINGS_SHOWN)
        .map((row) => ({
            target: { view: 'owners', open: tree.rows.indexOf(row) },
            figure: formatSize(row.retained),
            subject: el('span', { class: 'name' }, row.path),
            aside: shareMeter(row.retained, tree.total),
        }));
    const more = moreLink('owners', { view: 'owners' }, 'All owners');
    return card('What holds most', remark(ownersMoment(tree)), findingRows('owner', findings), more);
}

function churnFindings() {
    const { allocations, temporary } = scope.run.totals;
    const knowsTemporary = knownMetrics().includes('temporary');
    const findings = scope.lines.rows
        .filter((row) => row.allocations)
        .sort((a, b) => b.allocations - a.allocations)
        .slice(0, FINDINGS_SHOWN)
        .map((row) => ({
            target: { view: 'lines', sort: 'allocations', open: row.line },
            figure: formatMetric('allocations', row.allocations),
            subject: placeLabel(row.place),
            aside: knowsTemporary && `${formatShare(row.temporary, row.allocations)} temporary`,
        }));
    const share = knowsTemporary ? ` ${formatShare(temporary, allocations)} of all blocks were freed right away.` : '';
    return card(
        'What allocates most often',
        remark(`The lines with the most calls.${share}`),
        findingRows('churn', findings),
        moreLink('churn', { view: 'flame', metric: 'allocations' }, 'Flame graph of calls'),
    );
}

export function findingsView() {
    if (!scope.run.isTracked) return [errorFindings(), timeFindings(), card('Findings', emptyNote(NOT_TRACKED))];
    const context = [
        hasHistory && peakFindings(),
        ownerFindings(),
        scope.ranks && rankFindings(),
        hasHistory && churnFindings(),
    ];
    return [totalTiles(), errorFindings(), memoryFindings(), timeFindings(), el('div', { class: 'grid' }, context)];
}
