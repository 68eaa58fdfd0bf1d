/**
 * What src/views/report/ puts in the page. Sizes are bytes, times are nanoseconds, and a `place` is a position
 * in `frames`.
 *
 * @typedef {'allocations'|'allocated'|'peak'|'live'|'leaked'|'temporary'} Metric
 * @typedef {Record<Metric, number>} Metrics
 * @typedef {{name: string, file: ?string, module: ?string, isSystem: boolean}} Label
 * @typedef {Label & {line: number}} Frame
 * @typedef {{place: number, frames: number[], depth: number}} Stack
 * @typedef {{command: string, version: ?string, date: number, ending: string, duration: number,
 *     processes: number, totals: Metrics, peakError: number, resident: number, known: Metric[], isTracked: boolean,
 *     isPartial: boolean, isEstimated: boolean, isWindowed: boolean, isFiltered: boolean}} Run
 * @typedef {{least: number, median: number, most: number, outlier: ?number}} Spread Over the ranks of a job.
 * @typedef {{rank: number, host: ?string, ending: string, isSuccess: boolean, totals: Record<Metric, ?number>}} Rank
 * @typedef {{kind: string, phrase: string, space: string, bytes: number, blocks: number, held: number,
 *     type: ?string, preview: ?string, root: ?string, hiddenBy: ?string, process: string, stack: ?Stack,
 *     spread: ?Spread, isLost: boolean, ring: ?string}} Leak
 * @typedef {{step: string, path: string, depth: number, kind: string, retained: number, blocks: number,
 *     remark: string, holders: ?string[], stack: ?Stack}} Owner
 * @typedef {Listing<Owner> & {process: string, total: number, blocks: number, isPeak: boolean, time: number,
 *     main: ?number}} OwnerTree Each row is followed by those below it. `main` says best what holds most.
 * @typedef {{phrase: string, explanation: string, isAtOnce: boolean, count: number, stack: ?Stack,
 *     allocatedBy: ?Stack, freedBy: ?Stack}} BadCall
 * @typedef {{gained: number, from: number, until: number, isLost: boolean, root: ?string, stack: ?Stack}} Growing
 * @typedef {Metrics & {place: number, spread?: ?Spread}} LineRow The spread is that of the peak.
 * @typedef {Metrics & {name: ?string, size: number, spread: ?Spread}} TypeRow
 * @typedef {{name: ?string, status: string, place: ?number, oldPlace: ?number, old: Metrics,
 *     new: Metrics}} Change
 * @typedef {{time: number, heap: number, highest: ?number, resident: ?number, device: ?number, isPeak: boolean}} Moment
 * @typedef {{name: string, values: (?number)[]}} Band
 * @typedef {{process: string, moments: Moment[], marks: {time: number, name: string}[], markCount: number,
 *     bands: {line: Band[], type: Band[]}}} Timeline
 * @typedef {{parents: number[], labels: number[], weights: number[], oldWeights: number[],
 *     pruned: number[]}} Graph Box 0 is the root, and parents come first.
 * @typedef {{name: ?string, calls: number, bytes: number, total: ?number, host: ?number, slow: ?number,
 *     queue: ?number, device: ?number, stack: ?Stack}} GpuCall
 * @typedef {{api: ?string, name: ?string, space: string, allocations: number, allocated: number,
 *     peak: number, live: number}} GpuContext
 * @typedef {{title: string, evidence: string, remedy: string, stack: ?Stack}} GpuFinding
 * @typedef {{name: string, kind: string, verdict: string, bytes: number, share: number, error: number,
 *     slices: number[], stack: ?Stack}} HotObject
 * @typedef {{size: number, placed: number, share: number}} CurvePoint
 */

/**
 * The largest rows, and how many there are in all.
 * @template Row
 * @typedef {{rows: Row[], count: number}} Listing
 */

/**
 * A comparison has `oldRun` and `changes`, and lacks the members from `leaks` on.
 * @type {{
 *     run: Run, notes: string[], frames: Frame[],
 *     sources?: {file: string, doubt: ?string, lines: Record<number, string>}[],
 *     flames: {labels: Label[], stacks: number, graphs: Record<Metric, {callers: Graph, allocations: Graph}>},
 *     oldRun?: Run, changes: {line: Listing<Change>, type: Listing<Change>},
 *     leaks: Listing<Leak> & {lostCount: number, verdict: string[]}, badCalls: Listing<BadCall>,
 *     growth: Listing<Growing> & {isJudged: boolean}, peak: Listing<LineRow> & {process: string, time: number},
 *     lines: Listing<LineRow>, types: Listing<TypeRow>, timelines: Listing<Timeline> & {note: ?string},
 *     owners: Listing<OwnerTree> & {absence: ?string},
 *     ranks?: Listing<Rank> & {spreads: Record<Metric, Spread>},
 *     gpu?: {calls: Listing<GpuCall>, findings: Listing<GpuFinding>, contexts: GpuContext[], isTimed: boolean},
 *     heat?: Listing<HotObject> & {source: string[], curve: CurvePoint[]},
 * }}
 */
export const data = JSON.parse(String(/** @type {Element} */ (document.getElementById('data')).textContent));

/** @type {Record<Metric, {title: string, meaning: string}>} */
export const metrics = {
    peak: { title: 'At peak', meaning: 'Bytes held when the heap of the process was largest' },
    allocated: { title: 'Allocated', meaning: 'Bytes allocated over the whole run' },
    allocations: { title: 'Calls', meaning: 'Number of allocations' },
    temporary: { title: 'Temporary', meaning: 'Blocks freed before their thread allocated again' },
    live: { title: 'At end', meaning: 'Bytes still held at the end' },
    leaked: { title: 'Leaked', meaning: 'Bytes definitely or indirectly lost, and GPU memory never freed' },
};

/** Those that the run has, and in a comparison both runs. */
export const knownMetrics = /** @type {Metric[]} */ (Object.keys(metrics)).filter(
    (metric) => !data.run.isTracked || [data.run, data.oldRun].every((run) => !run || run.known.includes(metric)),
);

/** An inspected process was seen at one moment only. */
export const hasHistory = knownMetrics.includes('allocated');
