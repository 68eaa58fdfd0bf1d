// Numbers for people, spelled as the command line spells them.
import { data } from './data.js';

/** @param {number} count */
export const formatCount = (count) => Math.round(count).toLocaleString('en-US');

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;

/** @param {number} bytes */
export function formatSize(bytes) {
    if (bytes < 10000) return `${formatCount(bytes)} B`;
    const units = ['KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'];
    let size = bytes / 1024;
    for (; size >= 999.95 && units.length > 1; size /= 1024) units.shift();
    return `${size.toFixed(1)} ${units[0]}`;
}

/** @param {number} nanoseconds @param {number} [digits] */
export function formatTime(nanoseconds, digits = 3) {
    const units = ['ns', '\u00b5s', 'ms', 's'];
    let time = nanoseconds;
    for (; time >= 999.5 && units.length > 1; time /= 1000) units.shift();
    return time ? `${time >= 1000 ? formatCount(time) : Number(time.toPrecision(digits))} ${units[0]}` : '0';
}

/** @param {number} part @param {number} [whole] */
export function formatShare(part, whole = 1) {
    const percent = whole ? (100 * part) / whole : 0;
    return percent && percent < 0.1 ? '<0.1%' : `${percent.toFixed(percent && percent < 10 ? 1 : 0)}%`;
}

/**
 * Marks a figure if the run was sampled.
 * @param {string} figure
 */
export const roughly = (figure) =>
    data.run.isEstimated || (data.oldRun && data.oldRun.isEstimated) ? `~${figure}` : figure;

/** @param {import('./data.js').Metric} metric @param {number} value */
export const formatMetric = (metric, value) =>
    roughly(metric === 'allocations' || metric === 'temporary' ? formatCount(value) : formatSize(value));

/** @param {number} change @param {(value: number) => string} format */
export const formatChange = (change, format) =>
    change ? `${change > 0 ? '+' : '\u2212'}${format(Math.abs(change))}` : 'same';

/** @param {string} path */
export const fileName = (path) => path.slice(path.lastIndexOf('/') + 1);
