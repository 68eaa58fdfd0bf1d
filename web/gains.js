// What is worth mending, ranked by what that would gain: bytes in one list, and time in another.
import { placeLabel, placeOf, placeText } from './code.js';
import { badge, el } from './dom.js';
import { counted, formatBytes, formatDuration, formatInterval, formatPercent, formatSize } from './format.js';
import { growthTarget } from './growth.js';
import { amountText, leakBadges, leakTotal, placeOfLeak } from './leaks.js';
import { scope } from './scope.js';

/** @typedef {import('./finding_row.js').Finding & {gain: number}} Gain */

/** @param {Gain[]} gains */
const largestFirst = (gains) => gains.sort((a, b) => b.gain - a.gain);

/** @param {import('./data.js').Growing} site @param {?number} place */
const growsAt = (site, place) => site.isLost && placeText(placeOf(site.stack)) === placeText(place);

/** @param {import('./data.js').Leak} leak */
function leakNote(leak) {
    const amount = leak.bytes || leak.space === 'host' ? amountText(leak) : counted(leak.blocks, 'object');
    const holding = leak.held ? `, holding ${formatBytes(leak.held)} more` : '';
    const grows = scope.growth.rows.some((site) => growsAt(site, placeOfLeak(leak))) ? '; it grows over time' : '';
    return `${amount}${leak.type ? ` of ${leak.type}` : ''}${holding}${grows}`;
}

/** @returns {Gain[]} */
function leakGains() {
    const lost = scope.leaks.rows.filter((leak) => leak.isLost);
    // What is indirectly lost goes with the blocks that hold it, unless those are hidden or filtered out.
    const isAllHeld = lost.reduce((rest, leak) => rest + (leak.kind === 'indirect' ? leak.bytes : -leak.held), 0) <= 0;
    return lost
        .map((leak, index) => ({ leak, index }))
        .filter(({ leak }) => leak.kind !== 'indirect' || !isAllHeld)
        .map(({ leak, index }) => ({
            gain: leakTotal(leak),
            target: { view: 'leaks', open: index },
            figure: formatBytes(leakTotal(leak)),
            subject: placeLabel(placeOfLeak(leak)),
            note: leakNote(leak),
            aside: leakBadges(leak),
        }));
}

/** @returns {Gain[]} */
const growthGains = () =>
    scope.growth.rows
        .filter((site) => !scope.leaks.rows.some((leak) => leak.isLost && growsAt(site, placeOfLeak(leak))))
        .map((site) => ({
            gain: site.gained,
            target: growthTarget(site),
            figure: formatBytes(site.gained),
            subject: placeLabel(placeOf(site.stack)),
            note:
                `gained between ${formatDuration(site.from)} and ${formatDuration(site.until)}` +
                (scope.run.processes > 1 ? `, in ${site.process}` : '') +
                (site.holder ? `; held by ${site.holder}` : ''),
            aside: badge(site.rate === null ? 'piled up' : 'growing', 'possible'),
        }));

/**
 * Of the one moment at which they gain most, since the two accounts mostly advise the same.
 * @returns {Gain[]}
 */
function remedyGains() {
    const [atEnd, atPeak] = /** @type {const} */ (['end', 'peak']).map((moment) => {
        const account = scope.resident[moment];
        return largestFirst(
            (account ? account.remedies : []).map((remedy) => ({
                gain: remedy.gain,
                target: { view: 'resident', moment },
                figure: formatSize(remedy.gain),
                subject: remedy.text,
                note: account && `${account.process}, ${account.moment}`,
                aside: badge('kept by the allocator'),
            })),
        );
    });
    return atPeak.length && (!atEnd.length || atPeak[0].gain > atEnd[0].gain) ? atPeak : atEnd;
}

export const memoryGains = () => largestFirst([...leakGains(), ...growthGains(), ...remedyGains()]);

/** Their gains are shares of the run. */
export function timeGains() {
    const { gpu, heat, run } = scope;
    const ofGpu = (gpu ? gpu.findings.rows : []).map((row, index) => ({
        gain: Number(row.gain) / (run.duration || 1),
        target: { view: 'gpu', 'advice-open': index },
        figure: row.gain === null ? '\u2013' : formatInterval(row.gain),
        subject: placeLabel(placeOf(row.stack)),
        note: row.title,
        aside: badge('GPU'),
    }));
    const ofHeat = (heat ? heat.stalling.rows : []).map((row, index) => ({
        gain: row.share,
        target: { view: 'heat', open: index },
        figure: formatPercent(row.share),
        subject: el('span', { class: 'name' }, row.name),
        note: `The program waits for these ${formatSize(row.bytes)}`,
        aside: badge('slow memory'),
    }));
    return largestFirst([...ofGpu, ...ofHeat]);
}
