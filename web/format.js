// Numbers for people, to the digit as src/views/format/units.c spells them.
import { data } from './data.js';

/**
 * As printf's "%.*f". That rounds an exact half to the even digit, where toFixed rounds it up.
 * @param {number} value
 * @param {number} decimals
 */
export function fixed(value, decimals) {
    const tie = value.toFixed(decimals + 60).match(/^(.*[02468])\.?50{59}$/);
    return tie ? tie[1] : value.toFixed(decimals);
}

/**
 * As "%.3g", but never with an exponent.
 * @param {number} value
 */
export const threeDigits = (value) =>
    value ? String(Number(fixed(value, Math.min(20, Math.max(0, 2 - Math.floor(Math.log10(value))))))) : '0';

const withCommas = new Intl.NumberFormat('en-US');

/** @param {number} count */
export const formatCount = (count) => withCommas.format(Math.round(count));

/** @param {number} count @param {string} noun */
export const counted = (count, noun) =>
    `${formatCount(count)} ${noun}${count === 1 ? '' : noun.endsWith('s') ? 'es' : 's'}`;

/** @param {number} bytes @returns {string} */
export function formatSize(bytes) {
    if (bytes < 0) return `-${formatSize(-bytes)}`;
    if (bytes < 10000) return `${formatCount(bytes)} B`;
    const units = ['KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'];
    let size = bytes / 1024;
    for (; size >= 999.95 && units.length > 1; size /= 1024) units.shift();
    return `${fixed(size, 1)} ${units[0]}`;
}

/** @param {number} nanoseconds */
export function formatDuration(nanoseconds) {
    const milliseconds = Math.floor((nanoseconds + 500000) / 1e6);
    const seconds = Math.floor(milliseconds / 1000);
    if (!seconds) return `${milliseconds} ms`;
    if (seconds < 100) return `${fixed(milliseconds / 1000, 1)} s`;
    if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
    return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
}

/** @param {number} nanoseconds @returns {[number, string]} */
function inTimeUnits(nanoseconds) {
    const units = ['ns', 'us', 'ms', 's'];
    let time = nanoseconds;
    for (; time >= 999.5 && units.length > 1; time /= 1000) units.shift();
    return [time, units[0]];
}

/** @param {number} nanoseconds */
export function formatInterval(nanoseconds) {
    const [time, unit] = inTimeUnits(nanoseconds);
    return `${time < 1000 ? threeDigits(time) : fixed(time, 0)} ${unit}`;
}

/**
 * For an axis or a sample, which need more digits than any command prints.
 * @param {number} nanoseconds
 * @param {number} digits
 */
export function formatMoment(nanoseconds, digits) {
    const [time, unit] = inTimeUnits(nanoseconds);
    return time ? `${Number(time.toPrecision(digits))} ${unit}` : '0';
}

/** @param {number} part @param {number} whole */
export function formatShare(part, whole) {
    const percent = whole ? (100 * part) / whole : 0;
    return part && percent < 1 ? '<1%' : `${fixed(percent, 0)}%`;
}

/** @param {number} share From 0 to 1. */
export const formatPercent = (share) => `${fixed(100 * share, 1)}%`;

/**
 * Marks a figure if the run was sampled.
 * @param {string} figure
 */
export const roughly = (figure) =>
    [data.whole.run, data.whole.oldRun].some((run) => run && run.isEstimated) ? `~${figure}` : figure;

/** @param {number} bytes */
export const formatBytes = (bytes) => roughly(formatSize(bytes));

/** @param {import('./data.js').Metric} metric @param {number} value */
export const formatMetric = (metric, value) =>
    metric === 'allocations' || metric === 'temporary' ? roughly(formatCount(value)) : formatBytes(value);

/** @param {number} change @param {(value: number) => string} format */
export const formatChange = (change, format) =>
    change ? `${change > 0 ? '+' : '\u2212'}${format(Math.abs(change))}` : 'same';

/** @param {string} path */
export const fileName = (path) => path.slice(path.lastIndexOf('/') + 1);
