// What fast memory of each size would save, and what to put there, as `memloupe place` advises.
import { MARGIN, bottomTick, chartBox, gridLine, pathThrough, roundTicks } from './chart.js';
import { switcher, toolbar } from './controls.js';
import { card, el, emptyNote, remark, svg } from './dom.js';
import { fixed, formatPercent, formatSize } from './format.js';
import { go, setting, settingAmong } from './state.js';
import { dataTable } from './table.js';

/**
 * @typedef {import('./data.js').FastMemory} FastMemory
 * @typedef {(share: number) => number} Saving Turns a share of stalls into a share of the run that is saved.
 */

const CURVE_HEIGHT = 220;
const SPEEDUPS = ['2', '3', '5', '10'];
const USUAL_SPEEDUP = '3';

/** @param {FastMemory[]} sizes @param {FastMemory} chosen @param {Saving} saving */
function placementCurve(sizes, chosen, saving) {
    const steady = sizes.map(({ plan }) => saving(plan.share));
    const swapped = sizes.map((one, index) => steady[index] + Math.max(0, saving(one.further) - one.copying));
    const most = 1.15 * Math.max(0.01, ...swapped);
    /** @param {number} share */
    const y = (share) => CURVE_HEIGHT - MARGIN.bottom - ((CURVE_HEIGHT - MARGIN.top - MARGIN.bottom) * share) / most;
    const attributes = { id: 'placement', role: 'img', 'aria-label': 'Time saved by size of fast memory' };
    return chartBox(attributes, CURVE_HEIGHT, (width) => {
        const step = (width - MARGIN.left - MARGIN.right) / sizes.length;
        /** @param {number} index */
        const x = (index) => MARGIN.left + step * (index + 0.5);
        /** @param {number[]} shares @param {string} kind */
        const curve = (shares, kind) =>
            svg('path', { class: `curve ${kind}`, d: pathThrough(shares.map((share, index) => [x(index), y(share)])) });
        const points = sizes.map((one, index) =>
            svg(
                'g',
                { class: `point ${one === chosen ? 'chosen' : ''}`, onclick: () => go({ fast: one.size }) },
                svg('rect', { x: x(index) - step / 2, y: 0, width: step, height: CURVE_HEIGHT - MARGIN.bottom }),
                svg('circle', { cx: x(index), cy: y(steady[index]), r: 4 }),
                index % Math.ceil(70 / step) === 0 && [
                    bottomTick(x(index), CURVE_HEIGHT, formatSize(one.size)),
                    svg('text', { x: x(index), y: y(steady[index]) - 10 }, formatPercent(steady[index])),
                ],
            ),
        );
        const grid = roundTicks(0, most, 4).map((share) => gridLine(y(share), width, formatPercent(share)));
        return [grid, curve(swapped, 'swapped'), curve(steady, 'steady'), points];
    });
}

/** @param {string} name @param {import('./data.js').Plan} plan @param {Saving} saving */
const planTable = (name, plan, saving) =>
    dataTable({
        name,
        listing: plan,
        empty: 'Nothing that fits would gain from it.',
        command: 'place --fast SIZE',
        columns: [
            {
                id: 'object',
                title: 'Object',
                kind: 'wide name',
                value: (row) => `${row.name}${row.isWhole ? '' : ', in part'}${row.isUnsure ? ' (unsure)' : ''}`,
            },
            { id: 'bytes', title: 'Placed', value: (row) => row.bytes, format: formatSize },
            { id: 'saves', title: 'Saves', value: (row) => saving(row.share), format: formatPercent },
        ],
    });

/** @param {FastMemory} memory @param {Saving} saving */
function swappingAdvice({ phases, further, copied, copying }, saving) {
    if (!phases.length) return [];
    /** @param {number} share */
    const percent = (share) => `${fixed(100 * share, 0)}%`;
    const verdict =
        `Swapping ${saving(further) > copying ? 'pays' : 'does not pay'}: a plan for each phase saves a further ` +
        `${formatPercent(saving(further))}, and copying ${formatSize(copied)} costs ${formatPercent(copying)}.`;
    return [
        el('p', { class: 'swapping' }, verdict),
        ...phases.flatMap((plan, index) => [
            el('h3', {}, `Phase ${index + 1}, from ${percent(plan.from)} to ${percent(plan.to)} of the run`),
            planTable(`phase${index}-`, plan, saving),
        ]),
    ];
}

/** @param {FastMemory[]} sizes */
export function placementCard(sizes) {
    const title = 'What fast memory would save';
    if (!sizes.length) return card(title, emptyNote('Nothing would gain from it.'));
    const speedup = Number(settingAmong('speedup', [USUAL_SPEEDUP, ...SPEEDUPS]));
    /** @type {Saving} */
    const saving = (share) => share * (1 - 1 / speedup);
    const largest = sizes[sizes.length - 1];
    const chosen =
        sizes.find(({ size }) => String(size) === setting('fast')) ||
        sizes.find(({ plan }) => plan.share >= largest.plan.share / 2) ||
        largest;
    const menu = el(
        'select',
        { id: 'fast', 'aria-label': 'Size of the fast memory', onchange: (event) => go({ fast: event.target.value }) },
        sizes.map(({ size }) => el('option', { value: size }, formatSize(size))),
    );
    menu.value = String(chosen.size);
    const speeds = SPEEDUPS.map((value) => ({ value, title: `${value}\u00d7`, isDefault: value === USUAL_SPEEDUP }));
    const prediction =
        `With ${formatSize(chosen.plan.bytes)} of ${formatSize(chosen.size)} that is ${speedup} times as fast, ` +
        `the run is predicted to take ${formatPercent(saving(chosen.plan.share))} less time.`;
    return card(
        title,
        toolbar(
            menu,
            switcher('speedup', 'Speed of the fast memory', speeds),
            remark('The predicted share of the run time, by size. A dashed line shows what swapping would add.'),
        ),
        placementCurve(sizes, chosen, saving),
        el('p', { class: 'prediction' }, prediction),
        planTable('plan-', chosen.plan, saving),
        swappingAdvice(chosen, saving),
    );
}
