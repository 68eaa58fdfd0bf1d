// What holds the memory: a tree of variables and members that can be opened and searched.
import { plainButton, searchBox, searchText, toolbar } from './controls.js';
import { card, el, emptyNote, fill, meter, remark } from './dom.js';
import { counted, formatCount, formatDuration, formatShare, formatSize } from './format.js';
import { largestRemark, scope, whyEmpty } from './scope.js';
import { when } from './signals.js';
import { stackDetails } from './stacks.js';
import { go, setting } from './state.js';
import { prunedRemark } from './table.js';

/** A row with this share of the heap is open at first. */
const OPEN_SHARE = 0.1;
/** As in `memloupe owners`, a tree of more than a few rows leaves out those under this share. */
const SMALL_SHARE = 0.001;
const FEW_OWNERS = 24;

/** @param {import('./data.js').OwnerTree} tree */
export const ownersMoment = (tree) =>
    `${formatSize(tree.total)} in ${counted(tree.blocks, 'block')} ` +
    (tree.isPeak ? `near the peak, after ${formatDuration(tree.time)}` : 'at the end') +
    (scope.run.processes > 1 ? `, in ${tree.process}.` : '.');

/** The rows that the reader has opened or closed. */
const toggledRows = () => new Set(setting('toggled').split('.').filter(Boolean).map(Number));

/**
 * The positions of the rows to show, each with whether those below it are shown. The way to the chosen row and
 * to every match of the search is open. A row is minor if it is small and the reader has not asked for it.
 * @param {import('./data.js').OwnerTree} tree
 */
function visibleOwners(tree) {
    const search = searchText();
    const toggled = toggledRows();
    /** @type {Set<number>} */
    const onWay = new Set();
    /** @type {Set<number>} */
    const asked = new Set();
    /** @type {number[]} */
    const above = [];
    const matches = tree.rows.map((row, index) => {
        above.length = row.depth;
        const isMatch = Boolean(search) && `${row.path} ${row.remark}`.toLowerCase().includes(search);
        const isChosen = String(index) === setting('open');
        if (isMatch || isChosen) above.forEach((outer) => onWay.add(outer));
        if (isChosen || toggled.has(above[row.depth - 1])) asked.add(index);
        above.push(index);
        return isMatch;
    });
    const least = search || tree.rows.length <= FEW_OWNERS ? 0 : SMALL_SHARE * tree.total;
    let closedDepth = Infinity;
    return tree.rows.flatMap((row, index) => {
        if (row.depth > closedDepth || (search && !matches[index] && !onWay.has(index))) return [];
        const isOpen = onWay.has(index) || row.retained >= OPEN_SHARE * tree.total !== toggled.has(index);
        closedDepth = isOpen || search ? Infinity : row.depth;
        return [{ index, isOpen, isMinor: row.retained < least && !onWay.has(index) && !asked.has(index) }];
    });
}

/** @param {import('./data.js').OwnerTree} tree @param {number} index @param {boolean} isOpen */
function ownerOpener(tree, index, isOpen) {
    const row = tree.rows[index];
    const next = tree.rows[index + 1];
    if (!next || next.depth <= row.depth) return el('span', { class: 'leaf' });
    const toggle = () => {
        const toggled = toggledRows();
        if (row.retained >= OPEN_SHARE * tree.total === isOpen) toggled.add(index);
        else toggled.delete(index);
        go({ toggled: [...toggled].join('.'), open: isOpen ? null : setting('open') });
    };
    return el('button', {
        id: `below-${index}`,
        class: 'opener',
        'aria-label': `Members of ${row.path}`,
        'aria-expanded': isOpen,
        onclick: toggle,
    });
}

/** @param {import('./data.js').Owner} row @param {string} id */
const ownerDetails = (row, id) => [
    el('p', {}, el('code', {}, row.path)),
    row.holders.length > 0 &&
        el('p', {}, row.kind === 'shared' ? 'Held by ' : 'Pointed to by ', el('code', {}, row.holders.join(', '))),
    row.stack !== null && el('p', {}, 'Most of it was allocated here:'),
    stackDetails(row.stack, id),
];

/** @param {import('./data.js').OwnerTree} tree @param {{index: number, isOpen: boolean}} shown */
function ownerRows(tree, { index, isOpen }) {
    const row = tree.rows[index];
    const isChosen = setting('open') === String(index);
    const name = el(
        'button',
        {
            id: `owner-${index}`,
            class: 'name',
            'aria-expanded': isChosen,
            'aria-controls': 'owner-details',
            onclick: () => go({ open: isChosen ? null : index }),
        },
        row.step.trim(),
    );
    const label = el('div', {}, name, ' ', el('span', { class: 'faint' }, row.remark));
    return [
        el(
            'tr',
            { class: isChosen ? 'open' : null },
            el('td', { class: 'number' }, formatSize(row.retained)),
            el('td', { class: 'share' }, meter(row.retained / tree.total), formatShare(row.retained, tree.total)),
            el('td', { class: 'number blocks' }, formatCount(row.blocks)),
            el(
                'td',
                { class: `owner ${row.kind}`, style: `--depth: ${row.depth}` },
                el('div', {}, ownerOpener(tree, index, isOpen), label),
            ),
        ),
        isChosen &&
            el('tr', { id: 'owner-details', class: 'details' }, el('td', { colspan: 4 }, ownerDetails(row, name.id))),
    ];
}

/** @param {import('./data.js').OwnerTree} tree */
function ownerTable(tree) {
    const visible = visibleOwners(tree);
    const minor = setting('minor') ? [] : visible.filter((each) => each.isMinor);
    const shown = minor.length ? visible.filter((each) => !each.isMinor) : visible;
    const absence = searchText() ? 'No row matches the search.' : 'Nothing was held.';
    if (!visible.length) return emptyNote(absence);
    const headings = [
        ['number', 'Retained'],
        ['share', 'Share'],
        ['number blocks', 'Blocks'],
        ['owner', 'Variable or member'],
    ];
    const table = el(
        'table',
        { class: 'owners' },
        el(
            'thead',
            {},
            el(
                'tr',
                {},
                headings.map(([kind, title]) => el('th', { class: kind, scope: 'col' }, title)),
            ),
        ),
        el(
            'tbody',
            {},
            shown.flatMap((each) => ownerRows(tree, each)),
        ),
    );
    const showMinor = () => go({ minor: 'shown' }, { focus: `owner-${minor[0].index}` });
    const label = `Show ${counted(minor.length, 'smaller row')}`;
    return [table, minor.length > 0 && plainButton('minor-owners', label, showMinor)];
}

export function ownersView() {
    const { tree, trees, absence } = scope.owners;
    if (!tree) return [card('Owners', emptyNote(whyEmpty(absence || '')))];
    const table = el('div', { class: 'tree' }, ownerTable(tree));
    when('search', () => fill(table, ownerTable(tree)));
    const meaning = ' A row retains the bytes that would become unreachable without it.';
    return [
        card(
            'Owners',
            toolbar(remark(ownersMoment(tree), meaning), searchBox('Search owners')),
            table,
            prunedRemark(tree, tree.isPeak ? 'owners --peak' : 'owners'),
            largestRemark(tree.process, trees),
            absence && remark(absence),
        ),
    ];
}
