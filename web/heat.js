// The heat map over time, and the placement curve.
import { MARGIN, bottomTick, gridLine, pathThrough, roundTicks } from './chart.js';
import { stackDetails } from './code.js';
import { switcher, toolbar } from './controls.js';
import { data } from './data.js';
import { card, chartWidth, el, remark, svg } from './dom.js';
import { formatShare, formatSize } from './format.js';
import { settingAmong } from './state.js';
import { dataTable } from './table.js';

const CURVE_HEIGHT = 240;
const USUAL_SPEEDUP = '3';

/** @param {import('./data.js').Listing<import('./data.js').HotObject>} listing */
function heatMap(listing) {
    const hottest = Math.max(Number.MIN_VALUE, ...listing.rows.flatMap((object) => object.slices));
    return dataTable({
        listing,
        sort: 'share',
        empty: 'Nothing was found to wait for memory.',
        details: (object) =>
            stackDetails(object.stack, el('p', {}, `Kind: ${object.kind}. Verdict: ${object.verdict}.`)),
        columns: [
            {
                id: 'object',
                title: 'Object',
                wide: true,
                value: (object) => object.name,
                cell: (object) => el('span', { class: 'name', title: object.name }, object.name),
            },
            {
                id: 'when',
                title: 'From the start to the end of the run',
                meaning: 'Sorts by the hottest moment',
                value: (object) => String(object.slices.indexOf(Math.max(...object.slices))).padStart(2, '0'),
                cell: (object) =>
                    el(
                        'div',
                        { class: 'strip' },
                        object.slices.map((share) =>
                            el('span', {
                                style: `opacity: ${Math.sqrt(share / hottest)}`,
                                title: `${formatShare(share)} of the run`,
                            }),
                        ),
                    ),
            },
            {
                id: 'share',
                title: 'Stalls',
                meaning: 'The estimated share of the run',
                value: (object) => object.share,
                format: formatShare,
            },
            {
                id: 'error',
                title: '\u00b1',
                meaning: 'At 95% confidence',
                value: (object) => object.error,
                format: formatShare,
            },
            { id: 'bytes', title: 'Size', value: (object) => object.bytes, format: formatSize },
        ],
    }).element;
}

/** @param {import('./data.js').CurvePoint[]} curve @param {number} speedup */
function placementCurve(curve, speedup) {
    const width = chartWidth();
    const savings = curve.map((point) => point.share * (1 - 1 / speedup));
    const most = 1.15 * Math.max(0.01, ...savings);
    /** @param {number} index */
    const x = (index) => MARGIN.left + ((width - MARGIN.left - MARGIN.right) * (index + 0.5)) / curve.length;
    /** @param {number} share */
    const y = (share) => CURVE_HEIGHT - MARGIN.bottom - ((CURVE_HEIGHT - MARGIN.top - MARGIN.bottom) * share) / most;
    const stride = Math.ceil((70 * curve.length) / width);
    return svg(
        'svg',
        {
            id: 'placement',
            class: 'chart',
            width,
            height: CURVE_HEIGHT,
            role: 'img',
            'aria-label': 'Time saved by size of fast memory',
        },
        roundTicks(0, most, 4).map((share) => gridLine(y(share), width, formatShare(share))),
        svg('path', {
            class: 'curve',
            style: 'stroke: var(--accent)',
            d: pathThrough(savings.map((share, index) => [x(index), y(share)])),
        }),
        curve.map((point, index) =>
            svg(
                'g',
                { class: 'point' },
                svg('title', {}, `${formatSize(point.placed)} placed saves ${formatShare(savings[index])}`),
                svg('circle', { cx: x(index), cy: y(savings[index]), r: 4 }),
                index % stride === 0 && [
                    bottomTick(x(index), CURVE_HEIGHT, formatSize(point.size)),
                    svg(
                        'text',
                        { x: x(index), y: y(savings[index]) - 10, 'text-anchor': 'middle' },
                        formatShare(savings[index]),
                    ),
                ],
            ),
        ),
    );
}

export function heatView() {
    if (!data.heat) return [];
    const speedups = ['2', '3', '5', '10'];
    return [
        card('Heat over time', remark(data.heat.source.join(' \u00b7 ')), heatMap(data.heat)),
        card(
            'What fast memory would save',
            toolbar(
                switcher(
                    'speedup',
                    'Speed of the fast memory',
                    speedups.map((value) => ({
                        value,
                        title: `${value}\u00d7 as fast`,
                        isDefault: value === USUAL_SPEEDUP,
                    })),
                ),
                remark(
                    'Predicted share of the run time, by size. `memloupe place --fast SIZE` lists what to put there.',
                ),
            ),
            data.heat.curve.length
                ? placementCurve(data.heat.curve, Number(settingAmong('speedup', [USUAL_SPEEDUP, ...speedups])))
                : el('p', { class: 'empty' }, 'Nothing would gain from it.'),
        ),
    ];
}
