// Axes and paths for the charts.
import { el, fill, svg } from './dom.js';
import { when } from './signals.js';

export const MARGIN = { left: 68, right: 16, top: 24, bottom: 26 };

/**
 * A box whose drawing follows its width. The box itself stays, so it keeps the focus.
 * @param {import('./dom.js').Attributes} attributes
 * @param {number} height
 * @param {(width: number) => (import('./dom.js').Child|import('./dom.js').Child[])[]} draw
 */
export function chartBox(attributes, height, draw) {
    const box = el('div', { class: 'chart', style: `height: ${height}px`, ...attributes });
    when('reshape', () => fill(box, svg('svg', { width: box.clientWidth, height }, ...draw(box.clientWidth))));
    return box;
}

/**
 * Round values from `low` to `high`, about `count` of them.
 * @param {number} low
 * @param {number} high
 * @param {number} count
 */
export function roundTicks(low, high, count) {
    const rough = Math.max((high - low) / count, Number.EPSILON * high, 1e-9);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) || 10);
    const first = Math.ceil(low / step);
    return Array.from(
        { length: Math.max(0, Math.floor(high / step) - first + 1) },
        (_, index) => (first + index) * step,
    );
}

/**
 * Round in KiB, MiB and so on.
 * @param {number} most
 */
export function sizeTicks(most) {
    const unit = most < 10000 ? 1 : 1024 ** Math.floor(Math.log2(most) / 10);
    return roundTicks(0, most / unit, 5)
        .map((tick) => tick * unit)
        .filter((tick) => tick >= 1 || !tick);
}

/** @param {number} y @param {number} width @param {string} text */
export const gridLine = (y, width, text) =>
    svg(
        'g',
        { class: 'axis' },
        svg('line', { x1: MARGIN.left, x2: width - MARGIN.right, y1: y, y2: y }),
        svg('text', { x: MARGIN.left - 8, y: y + 4, 'text-anchor': 'end' }, text),
    );

/** @param {number} x @param {number} height @param {string} text */
export const bottomTick = (x, height, text) =>
    svg('g', { class: 'axis' }, svg('text', { x, y: height - 8, 'text-anchor': 'middle' }, text));

/** @param {number[][]} points */
export const pathThrough = (points) =>
    points.map(([x, y], index) => `${index ? 'L' : 'M'}${x.toFixed(1)} ${y.toFixed(1)}`).join('');
