// The tiles at the top of the opening view, which have the figures of `memloupe summary`.
import { data } from './data.js';
import { el, tile } from './dom.js';
import { counted, formatBytes, formatShare, formatSize, roughly } from './format.js';
import { hasHistory, knownMetrics, scope } from './scope.js';

function peakDetail() {
    const { processes, peakError, resident } = scope.run;
    const doubt = peakError ? `or up to ${formatSize(peakError)} more` : '';
    // The other tiles add up the processes.
    if (processes > 1) return `${doubt}${doubt && ', '}in the largest process`;
    return doubt || (resident ? `${formatSize(resident)} resident in all, with memloupe` : '');
}

function leakTile() {
    const { totals, isPartial, isWindowed } = scope.run;
    const { lostCount, hasHidden } = scope.leaks;
    if (!knownMetrics().includes('leaked')) return tile('Leaked', 'unknown', 'leaks were not checked');
    const figure = formatBytes(totals.leaked);
    const share = hasHistory
        ? `${formatShare(totals.leaked, totals.allocated)} of what was allocated`
        : `${formatShare(totals.leaked, totals.live)} of the heap`;
    if (totals.leaked) return tile('Leaked', figure, isWindowed ? 'in the whole run' : share, 'bad');
    if (isPartial || lostCount) return tile('Leaked', figure, isPartial ? 'in what was checked' : 'but see below');
    const verdict = `nothing ${data.whole.run.isFiltered ? 'that matches ' : ''}was lost`;
    return tile('Leaked', figure, hasHidden ? 'no new leaks; some are hidden' : verdict, 'good');
}

export function totalTiles() {
    const { totals, isWindowed, isFiltered } = scope.run;
    return el(
        'div',
        { class: 'tiles' },
        leakTile(),
        hasHistory && [
            tile(isFiltered ? 'Held at the peak' : 'Peak heap', formatBytes(totals.peak), peakDetail()),
            tile('Allocated', formatBytes(totals.allocated), `in ${roughly(counted(totals.allocations, 'call'))}`),
        ],
        tile(
            'Held at the end',
            formatBytes(totals.live),
            isWindowed ? 'of the counted blocks' : 'leaked or still in use',
        ),
    );
}
