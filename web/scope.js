// The one choice of a rank or process that applies to every view.
import { allMetrics, data } from './data.js';
import { el, remark } from './dom.js';
import { go, setting } from './state.js';

const parts = data.parts ? data.parts.rows : [];
/** @type {Map<import('./data.js').Part, import('./data.js').Scope>} */
const unpackedParts = new Map();

/** What the views show. */
export let scope = data.whole;

/** @param {import('./data.js').Part} part */
const partName = (part) => `${part.kind}-${part.number}`;

export const chosenPart = () => parts.find((part) => partName(part) === setting('scope'));

/** @param {import('./data.js').Part} part */
async function unpackPart(part) {
    const bytes = Uint8Array.from(atob(part.packed), (letter) => letter.charCodeAt(0));
    const inflater = new /** @type {any} */ (window).DecompressionStream('deflate');
    const stream = /** @type {ReadableStream} */ (new Response(bytes).body).pipeThrough(inflater);
    unpackedParts.set(part, await new Response(stream).json());
}

/** Null if the chosen scope is at hand. */
export function unpackScope() {
    const part = chosenPart();
    return part && !unpackedParts.has(part) ? unpackPart(part) : null;
}

export function enterScope() {
    const part = chosenPart();
    scope = (part && unpackedParts.get(part)) || data.whole;
}

/** By image, the narrowest part that has it. Ranks come first in the list, so processes replace them. */
const partsByImage = new Map(parts.flatMap((part) => part.images.map((image) => [image, partName(part)])));

/**
 * The value of the setting `scope` for a process, if the page has it.
 * @param {number} image
 */
export const scopeOfImage = (image) => partsByImage.get(image);

const partNames = new Set(parts.map(partName));

/** @param {number} rank */
export const scopeOfRank = (rank) => (partNames.has(`rank-${rank}`) ? `rank-${rank}` : undefined);

/** Settings that count rows or boxes, and so mean something else in another scope. */
const BOUND_TO_SCOPE = /(open|rows|zoom|toggled|unfold|image|from|to)$/;

export function scopeMenu() {
    if (!parts.length) return null;
    const menu = el('select', {
        id: 'scope',
        'aria-label': 'Process or rank',
        onchange: (event) => go({ scope: event.target.value }, { drops: BOUND_TO_SCOPE }),
    });
    const groups = { rank: 'Ranks', process: 'Processes' };
    menu.append(el('option', { value: '' }, data.whole.ranks ? 'All ranks' : 'All processes'));
    for (const [kind, label] of Object.entries(groups)) {
        const options = parts
            .filter((part) => part.kind === kind)
            .sort((a, b) => a.number - b.number)
            .map((part) => el('option', { value: partName(part) }, part.title));
        if (options.length) menu.append(el('optgroup', { label }, options));
    }
    return menu;
}

/**
 * Those that the run has, and in a comparison both runs.
 * @param {import('./data.js').Scope} within
 */
export const knownMetrics = ({ run, oldRun } = scope) =>
    allMetrics.filter((metric) => !run.isTracked || [run, oldRun].every((one) => !one || one.known.includes(metric)));

/** @returns {import('./data.js').Metric} */
export const usualMetric = () => (knownMetrics().includes('peak') ? 'peak' : 'live');

/** An inspected process was seen at one moment only. */
export const hasHistory = knownMetrics().includes('allocated');

export const NOT_TRACKED = 'The heap was not tracked, so there are no allocations to show. The note below says why.';

/** @param {string} usual Why a view is empty if the heap was tracked. */
export const whyEmpty = (usual) => (scope.run.isTracked ? usual : NOT_TRACKED);

export const peakRemark = () =>
    scope.run.processes > 1 && remark('"Peak" adds up the processes, each at the moment of its own peak.');

/**
 * For a view that shows one process at a time.
 * @param {string} process
 * @param {number} count How many it could show.
 */
export const largestRemark = (process, count) =>
    count > 1 && remark(`This is ${process}, the largest of ${count} processes. The menu at the top chooses another.`);
