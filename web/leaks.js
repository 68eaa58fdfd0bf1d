// The table of leaks, by line, as `memloupe leaks` lists them.
import { placeOf } from './code.js';
import { outlierBadge, placeColumn, processColumns, spreadColumns, spreadText } from './columns.js';
import { searchBox, switcher, toolbar } from './controls.js';
import { badge, card, el, printedLines, remark } from './dom.js';
import { errorsCard } from './errors.js';
import { counted, formatBytes, formatCount, roughly } from './format.js';
import { scope, whyEmpty } from './scope.js';
import { stackDetails, stackList } from './stacks.js';
import { settingAmong } from './state.js';
import { dataTable } from './table.js';

/** @typedef {import('./data.js').Leak} Leak */

/** @param {Leak} leak */
export const placeOfLeak = (leak) => placeOf(leak.stacks.rows[0].stack);

/**
 * What mending it would free.
 * @param {Leak} leak
 */
export const leakTotal = (leak) => leak.bytes + leak.held;

/**
 * Blocks that only inner pointers hold are not counted as leaks, so they get no colour of warning.
 * @param {Leak} leak
 */
const leakTone = (leak) => (leak.kind === 'possible' && !leak.isLost ? 'neutral' : leak.kind);

/** @param {Leak} leak */
export const leakBadges = (leak) =>
    el(
        'span',
        { class: 'badges' },
        badge(leak.space === 'host' ? leak.phrase : `${leak.space}, ${leak.phrase}`, leakTone(leak)),
        leak.hiddenBy && [' ', badge('hidden', 'neutral')],
    );

export const leakVerdict = () =>
    scope.leaks.verdict.map((line) => remark(line.replace(/^Leaks: /, '').replace(/[^.]$/, '$&.')));

/** @param {{bytes: number, blocks: number}} amount */
export const amountText = ({ bytes, blocks }) => `${formatBytes(bytes)} in ${roughly(counted(blocks, 'block'))}`;

/** @param {Leak} leak @param {number} index @param {string} id */
function leakExample(leak, index, id) {
    const example = leak.stacks.rows[index];
    const { stack, spread, preview } = example;
    return [
        leak.stacks.count > 1 && el('p', {}, el('b', {}, amountText(example)), ' came through this stack:'),
        spread && el('p', {}, `By rank: ${spreadText(spread)} `, outlierBadge(spread)),
        preview && el('p', {}, 'One block starts with ', el('code', {}, `"${preview}"`)),
        index ? stack !== null && stackList(stack, `${id}-of-${index}`) : stackDetails(stack, id),
    ];
}

/** @param {Leak} leak @param {string} id */
function leakDetails(leak, id) {
    const { rows, count } = leak.stacks;
    const rest = rows.reduce((bytes, example) => bytes - example.bytes, leak.bytes);
    const held = amountText({ bytes: leak.held, blocks: leak.heldBlocks });
    return [
        leak.held > 0 && el('p', {}, `Another ${held} is lost through these blocks.`),
        leak.ring && el('p', {}, `A cycle: ${leak.ring}.`),
        printedLines(leak.holders),
        leak.hiddenBy && el('p', {}, 'Hidden by ', el('code', {}, leak.hiddenBy)),
        leak.phase && el('p', {}, `Allocated in the phase ${leak.phase}.`),
        ...rows.flatMap((_, index) => leakExample(leak, index, id)),
        count > rows.length &&
            remark(
                `Another ${formatBytes(rest)} came through ${counted(count - rows.length, 'more stack')}.`,
                ' `memloupe leaks --all-stacks` shows each.',
            ),
    ];
}

/** @type {import('./table.js').Column<Leak>[]} */
const holdingColumns = [
    {
        id: 'held',
        title: 'Holding',
        meaning: 'What is indirectly lost through these blocks',
        value: (leak) => leak.held || null,
        format: formatBytes,
    },
    {
        id: 'total',
        title: 'In all',
        meaning: 'What mending it would free. An indirect leak also counts in the row that holds it.',
        value: leakTotal,
        format: formatBytes,
    },
];

/** @param {Leak} leak */
const leakProcesses = ({ process, processes }) =>
    `${process}${processes > 1 ? `, and ${counted(processes - 1, 'other')}` : ''}`;

export function leaksView() {
    const showsAll = settingAmong('kinds', ['lost', 'all']) === 'all';
    const { rows, count, lostCount } = scope.leaks;
    const listing = showsAll ? { rows, count } : { rows: rows.filter((leak) => leak.isLost), count: lostCount };
    const hasHeld = rows.some((leak) => leak.held);
    /** @param {Leak} leak */
    const spreadOf = ({ stacks }) => (stacks.count === 1 ? stacks.rows[0].spread : null);
    const table = dataTable({
        listing,
        sort: hasHeld ? 'total' : 'bytes',
        details: leakDetails,
        empty: whyEmpty(count ? 'There is no leak to list. "All that was left" shows the rest.' : 'Nothing was left.'),
        command: showsAll ? 'leaks --kinds all' : 'leaks',
        columns: [
            { id: 'kind', title: 'Kind', value: (leak) => leak.phrase, cell: leakBadges },
            placeColumn('Allocated in', placeOfLeak),
            { id: 'type', title: 'Type', kind: 'name middling', value: (leak) => leak.type },
            { id: 'bytes', title: 'Bytes', value: (leak) => leak.bytes, format: formatBytes },
            { id: 'blocks', title: 'Blocks', value: (leak) => leak.blocks, format: (n) => roughly(formatCount(n)) },
            ...(hasHeld ? holdingColumns : []),
            ...(scope.ranks ? spreadColumns('By rank', spreadOf) : processColumns(leakProcesses)),
        ],
    });
    const kinds = [
        { value: 'lost', title: 'Lost' },
        { value: 'all', title: 'All that was left' },
    ];
    const tools = toolbar(switcher('kinds', 'Kinds', kinds), searchBox('Search leaks'));
    return [errorsCard(), card('Leaks', leakVerdict(), tools, table)];
}
