// What holds the memory: a tree of variables and members that can be opened and searched.
import { stackDetails } from './code.js';
import { searchBox, searchText, toolbar } from './controls.js';
import { data } from './data.js';
import { card, el, fill, meter, remark } from './dom.js';
import { counted, formatCount, formatShare, formatSize, formatTime } from './format.js';
import { go, setting } from './state.js';

/** A row with this share of the heap is open at first. */
const OPEN_SHARE = 0.1;

/** @param {import('./data.js').OwnerTree} tree */
export const ownersMoment = (tree) =>
    `${formatSize(tree.total)} in ${counted(tree.blocks, 'block')} ` +
    (tree.isPeak ? `near the peak, after ${formatTime(tree.time)}` : 'at the end') +
    (data.run.processes > 1 ? `, in ${tree.process}.` : '.');

/** The rows that the reader has opened or closed. */
const toggledRows = () => new Set(setting('toggled').split('.').filter(Boolean).map(Number));

/**
 * The positions of the rows to show, each with whether those below it are shown. The way to the chosen row and
 * to every match of the search is open.
 * @param {import('./data.js').OwnerTree} tree
 */
function visibleOwners(tree) {
    const search = searchText();
    const toggled = toggledRows();
    /** @type {Set<number>} */
    const onWay = new Set();
    /** @type {number[]} */
    const above = [];
    const matches = tree.rows.map((row, index) => {
        above.length = row.depth;
        const isMatch = Boolean(search) && `${row.path} ${row.remark}`.toLowerCase().includes(search);
        if (isMatch || String(index) === setting('open')) above.forEach((outer) => onWay.add(outer));
        above.push(index);
        return isMatch;
    });
    let closedDepth = Infinity;
    return tree.rows.flatMap((row, index) => {
        if (row.depth > closedDepth || (search && !matches[index] && !onWay.has(index))) return [];
        const isOpen = onWay.has(index) || row.retained >= OPEN_SHARE * tree.total !== toggled.has(index);
        closedDepth = isOpen || search ? Infinity : row.depth;
        return [{ index, isOpen }];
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

/** @param {import('./data.js').Owner} row */
const ownerDetails = (row) =>
    stackDetails(
        row.stack,
        el('p', {}, el('code', {}, row.path)),
        row.holders &&
            el(
                'p',
                {},
                row.kind === 'shared' ? 'Held by ' : 'Pointed to by ',
                el('code', {}, row.holders.join(', ')),
            ),
        el('p', {}, 'Most of it was allocated here:'),
    );

/** @param {import('./data.js').OwnerTree} tree @param {{index: number, isOpen: boolean}} shown */
function ownerRows(tree, { index, isOpen }) {
    const row = tree.rows[index];
    const isChosen = setting('open') === String(index);
    const name = el(
        'button',
        { id: `owner-${index}`, class: 'name', onclick: () => go({ open: isChosen ? null : index }) },
        row.step.trim(),
    );
    const label = el('div', {}, name, ' ', el('span', { class: 'faint' }, row.remark));
    return [
        el(
            'tr',
            {},
            el('td', { class: 'number' }, formatSize(row.retained)),
            el('td', { class: 'share' }, meter(row.retained / tree.total), formatShare(row.retained, tree.total)),
            el('td', { class: 'number blocks' }, formatCount(row.blocks)),
            el(
                'td',
                { class: `owner ${row.kind}`, style: `--depth: ${row.depth}` },
                el('div', {}, ownerOpener(tree, index, isOpen), label),
            ),
        ),
        isChosen && el('tr', { class: 'details' }, el('td', { colspan: 4 }, ownerDetails(row))),
    ];
}

/** @param {import('./data.js').OwnerTree} tree */
function ownerTable(tree) {
    const shown = visibleOwners(tree);
    const absence = searchText() ? 'No row matches the search.' : 'Nothing was held.';
    if (!shown.length) return el('p', { class: 'empty' }, absence);
    const headings = [
        ['number', 'Retained'],
        ['share', 'Share'],
        ['number blocks', 'Blocks'],
        ['owner', 'Variable or member'],
    ];
    return el(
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
}

/** @param {import('./data.js').OwnerTree} chosen */
const treeChooser = (chosen) =>
    el(
        'select',
        {
            id: 'process',
            'aria-label': 'Process',
            onchange: (/** @type {{target: HTMLSelectElement}} */ event) =>
                go({ process: event.target.value, toggled: null, open: null }),
        },
        data.owners.rows.map((tree, index) =>
            el('option', { value: index, selected: tree === chosen ? '' : null }, tree.process),
        ),
    );

export function ownersView() {
    const { rows, absence } = data.owners;
    const tree = rows[Number(setting('process'))] || rows[0];
    if (!tree) return [card('Owners', remark(absence || ''))];
    const table = el('div', { class: 'table' });
    const update = () => fill(table, ownerTable(tree));
    update();
    return [
        card(
            'Owners',
            toolbar(
                rows.length > 1 && treeChooser(tree),
                remark(ownersMoment(tree), ' A row retains the bytes that would become unreachable without it.'),
                searchBox('Search owners', update),
            ),
            table,
            tree.count > tree.rows.length &&
                remark(
                    `Pruned: this page holds the largest ${formatCount(tree.rows.length)} of ` +
                        `${formatCount(tree.count)} rows. \`memloupe owners\` lists them all.`,
                ),
            absence && remark(absence),
        ),
    ];
}
