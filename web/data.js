/**
 * What src/views/report/ puts in the page. Sizes are bytes, and times are nanoseconds. A `place` is a position in
 * `frames`, a `stack` one in `stacks`, and an `image` the id of a process record, which an exec ends.
 *
 * @typedef {'allocations'|'allocated'|'peak'|'live'|'leaked'|'temporary'} Metric
 * @typedef {Record<Metric, number>} Metrics
 * @typedef {[number, ?number, ?number, number]} PackedLabel Name, file and module, as positions in `texts`, and
 *     whether it is the system's.
 * @typedef {{place: number, call: ?number, depth: number, folds: [number, number, number][], cut: ?number}} Stack
 *     `depth` frames lead up to main. A fold is its first frame, its length and its label.
 * @typedef {{command: string, date: number, ending: string, duration: number, processes: number, totals: Metrics,
 *     peakError: number, resident: number, known: Metric[], isTracked: boolean, isPartial: boolean,
 *     isEstimated: boolean, isWindowed: boolean, isFiltered: boolean}} Run
 * @typedef {{least: number, median: number, most: number, outliers: ?string}} Spread Over the ranks of a job.
 * @typedef {{ending: string, isSuccess: boolean, totals: Record<Metric, ?number>}} Outcome
 * @typedef {Outcome & {rank: number, host: ?string, largest: number}} Rank
 * @typedef {Outcome & {image: number, name: string}} Process
 * @typedef {{bytes: number, blocks: number, preview: ?string, stack: ?number, spread: ?Spread}} LeakStack
 * @typedef {{kind: string, phrase: string, space: string, bytes: number, blocks: number, held: number,
 *     heldBlocks: number, type: ?string, phase: ?string, hiddenBy: ?string, process: ?string, processes: number,
 *     isLost: boolean, ring: ?string, holders: string[], stacks: Listing<LeakStack>}} Leak
 * @typedef {{phrase: string, explanation: string, isAtOnce: boolean, count: number, process: string, stack: ?number,
 *     allocatedBy: ?number, freedBy: ?number}} Fault
 * @typedef {{image: number, process: string, line: number, gained: number, from: number, until: number, last: number,
 *     rate: ?number, isLost: boolean, holder: ?string, holders: string[], stack: ?number}} Growing
 * @typedef {{process: string, last: number, stack: ?number}} Cache
 * @typedef {{step: string, path: string, depth: number, kind: string, retained: number, blocks: number,
 *     remark: string, holders: string[], stack: ?number}} Owner
 * @typedef {Listing<Owner> & {process: string, total: number, blocks: number, isPeak: boolean, time: number,
 *     main: ?number}} OwnerTree Each row is followed by those below it. `main` says best what holds most.
 * @typedef {{name: string[], resident: number, size: number, stack: ?number}} Region
 * @typedef {{kind: string, heading: string, isResident: boolean, resident: number, size: number,
 *     details: Listing<Region>}} Section
 * @typedef {{kind: string, gain: number, text: string}} Remedy
 * @typedef {{process: string, accounts: number, moment: string, resident: number, isNarrowed: boolean,
 *     nearness: string[], sections: Section[], remedies: Remedy[]}} Account
 * @typedef {Metrics & {place: number, line: number, spread?: Spread}} LineRow The spread is that of the peak.
 * @typedef {Metrics & {name: ?string, size: number, spread?: Spread}} TypeRow
 * @typedef {{name: ?string, status: string, place: ?number, oldPlace: ?number, old: Metrics, new: Metrics}} Change
 * @typedef {{time: number, heap: number, highest: ?number, resident: ?number, device: ?number, isPeak: boolean}} Moment
 * @typedef {{type: ?string, place: ?number, values: (?number)[]}} Band A value is null where it was not sampled.
 * @typedef {Listing<{time: number, name: string}>} Marks
 * @typedef {{image: number, process: string, moments: Moment[], marks: Marks, hasAllLines: boolean,
 *     bands: {line: Band[], type: Band[]}}} Timeline
 * @typedef {{parentSteps: number[], labels: number[], falls: number[], oldFalls: number[], pruned: number[]}} Graph
 *     Box 0 is the root. A box lies so many steps after its parent, and is lighter than the last one by its fall.
 * @typedef {number[]} PackedFunction Name, how many functions end in it, metrics, the old run's metrics.
 * @typedef {{name: ?string, calls: number, bytes: number, first: ?number, host: ?number, slow: ?number,
 *     queue: ?number, device: ?number, stack: ?number}} GpuCall
 * @typedef {{process: string, api: ?string, device: number, name: ?string, context: ?string, space: string,
 *     allocations: number, allocated: number, peak: number, live: number, taken: number}} GpuContext
 * @typedef {{title: string, evidence: string, remedy: string, gain: ?number, stack: ?number}} GpuFinding
 * @typedef {{name: string, bytes: number, share: number, error: number, slices: number[], details: string[],
 *     stack: ?number}} HotObject
 * @typedef {{name: string, bytes: number, share: number, isWhole: boolean, isUnsure: boolean}} Placed
 * @typedef {Listing<Placed> & {from: number, to: number, bytes: number, share: number}} Plan
 * @typedef {{size: number, plan: Plan, phases: Plan[], further: number, copied: number, copying: number}} FastMemory
 * @typedef {{source: string[], isExact: boolean, from: number, to: number, marks: Marks, stalling: Listing<HotObject>,
 *     busy: Listing<{name: string, share: number, bytes: number, verdict: string}>, sizes: FastMemory[]}} Heat
 * @typedef {{kind: 'rank'|'process', number: number, title: string, images: number[], packed: string}} Part
 *     `packed` is its Scope, as JSON, compressed by zlib, in base 64.
 */

/**
 * The largest rows, and how many there are in all.
 * @template Row
 * @typedef {{rows: Row[], count: number}} Listing
 */

/**
 * The whole run, or one rank or process of it. A comparison has only the first four members.
 * @typedef {{
 *     run: Run, oldRun?: Run, changes: {line: Listing<Change>, type: Listing<Change>},
 *     flames: {labels: PackedLabel[], stacks: number, functions: Listing<PackedFunction>,
 *         graphs: Record<Metric, {callers: Graph, allocations: Graph}>},
 *     leaks: Listing<Leak> & {lostCount: number, hasHidden: boolean, verdict: string[]}, errors: Listing<Fault>,
 *     growth: Listing<Growing> & {isJudged: boolean}, caches: Listing<Cache>,
 *     peak: Listing<LineRow> & {image: number, process: string, time: number},
 *     lines: Listing<LineRow>, types: Listing<TypeRow>, timelines: {rows: Timeline[], note: ?string},
 *     owners: {tree: ?OwnerTree, trees: number, absence: ?string}, resident: {end: ?Account, peak: ?Account},
 *     processes?: Listing<Process>, ranks?: Listing<Rank> & {spreads: Record<Metric, Spread>}, heat?: Heat,
 *     gpu?: {calls: Listing<GpuCall>, findings: Listing<GpuFinding>, contexts: Listing<GpuContext>, isTimed: boolean},
 * }} Scope
 */

/**
 * A frame is a label, a line and a full name. A call is a frame and the call outside it.
 * @type {{
 *     whole: Scope, parts?: Listing<Part>, notes: string[], texts: string[],
 *     frames: [...PackedLabel, number, ?number][], calls: [number, ?number][], stacks: Stack[],
 *     sources?: {file: string, doubt: ?string, lines: Record<number, string>}[],
 * }}
 */
export const data = JSON.parse(String(/** @type {Element} */ (document.getElementById('data')).textContent));

/** @param {?number} position */
export const textAt = (position) => (position === null ? '' : data.texts[position]);

/**
 * @typedef {{name: string, file: string, module: string, isSystem: boolean}} Label
 * @param {[...PackedLabel, ...(?number)[]]} packed
 * @returns {Label}
 */
export const unpackLabel = ([name, file, module, isSystem]) => ({
    name: textAt(name),
    file: textAt(file),
    module: textAt(module),
    isSystem: Boolean(isSystem),
});

/** @param {number} place */
export function frameAt(place) {
    const packed = data.frames[place];
    return { ...unpackLabel(packed), line: packed[4], fullName: textAt(packed[5] === null ? packed[0] : packed[5]) };
}

/**
 * In the order of the commands' columns.
 * @type {Record<Metric, {title: string, meaning: string}>}
 */
export const metrics = {
    allocations: { title: 'Allocations', meaning: 'Number of calls that allocated' },
    allocated: { title: 'Allocated', meaning: 'Bytes allocated over the whole run' },
    peak: { title: 'Peak', meaning: 'Bytes held when the heap of the process was largest' },
    live: { title: 'Live', meaning: 'Bytes still held at the end' },
    leaked: { title: 'Leaked', meaning: 'Bytes definitely or indirectly lost, and GPU memory never freed' },
    temporary: { title: 'Temporary', meaning: 'Blocks freed before their thread allocated again' },
};

export const allMetrics = /** @type {Metric[]} */ (Object.keys(metrics));
