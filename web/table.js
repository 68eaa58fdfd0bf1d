// A table that can be sorted and searched, and whose rows may open to show more.
import { plainButton, searchText } from './controls.js';
import { el, emptyNote, fill, remark } from './dom.js';
import { formatCount } from './format.js';
import { when } from './signals.js';
import { go, setting, settingSet, toggledSet } from './state.js';

/**
 * A column with a `format` is of numbers, and null is unknown. `kind` is a class: a "wide" column takes the spare room.
 * @template Row
 * @typedef {{id: string, title: string, meaning?: string, value: (row: Row) => string|number|null, kind?: string,
 *     format?: (value: number) => string, cell?: (row: Row) => import('./dom.js').Child, heading?: Node}} Column
 */

/**
 * `name` tells apart the settings of several tables in one view. Without `sort`, and among equals, the rows keep their
 * order, which is the command's. `key` names a row in the URL. `text` is what a search looks at, where that is not
 * simply all that the row shows. `command` lists the rows that were pruned.
 * @template Row
 * @typedef {{name?: string, listing: import('./data.js').Listing<Row>, columns: Column<Row>[], sort?: string,
 *     details?: (row: Row, id: string) => import('./dom.js').Child[], passes?: (row: Row) => boolean, empty: string,
 *     key?: (row: Row) => string|number, text?: (row: Row) => string, command?: string, first?: number,
 *     kind?: (row: Row) => string}} TablePlan
 */

/**
 * @template Row
 * @typedef {{row: Row, key: string, text?: string}} Entry
 */

const ROWS_AT_FIRST = 100;
const MORE_ROWS = 500;

/** @template Row @param {Column<Row>} column @param {Row} row */
function tableCell(column, row) {
    const value = column.value(row);
    const plain = () => (value === null ? '\u2013' : column.format ? column.format(Number(value)) : String(value));
    const kind = column.format ? `number${value ? '' : ' faint'}` : column.kind;
    const isBlank = value === null && !column.cell;
    const attributes = { class: `${kind || ''}${isBlank ? ' blank' : ''}`, 'data-title': column.title };
    return el('td', attributes, column.cell ? column.cell(row) : plain());
}

/** @template Row @param {TablePlan<Row>} plan @param {Entry<Row>} entry @param {Set<string>} open */
function tableRows(plan, { row, key }, open) {
    const { details, name = '' } = plan;
    const id = `${name}row-${key}`;
    const cells = plan.columns.map((column) => tableCell(column, row));
    const kind = plan.kind ? plan.kind(row) : '';
    if (!details) return [el('tr', { id, class: kind, tabindex: -1 }, cells)];
    const isOpen = open.has(key);
    /** @param {MouseEvent} event */
    const toggle = (event) => {
        const target = /** @type {Element} */ (event.target);
        const isSelecting = String(getSelection()) && !target.closest('.opener');
        if (isSelecting || target.closest('a')) return;
        go({ [`${name}open`]: toggledSet(`${name}open`, key) }, { focus: id });
    };
    const state = { 'aria-expanded': isOpen, 'aria-controls': `${id}-details` };
    const opener = el('button', { id, class: 'opener', 'aria-label': 'Details', ...state });
    const classes = `opens ${kind} ${isOpen ? 'open' : ''}`;
    const line = el('tr', { class: classes, onclick: toggle }, el('td', { class: 'narrow' }, opener), cells);
    if (!isOpen) return [line];
    const content = el('td', { colspan: cells.length + 1 }, details(row, id));
    return [line, el('tr', { id: `${id}-details`, class: 'details' }, content)];
}

/**
 * What the row shows, with what is behind its texts, such as a file's folders.
 * @template Row @param {TablePlan<Row>} plan @param {Entry<Row>} entry @param {Set<string>} open
 */
function searchedText(plan, entry, open) {
    if (plan.text) return plan.text(entry.row).toLowerCase();
    const shown = tableRows(plan, entry, open).flatMap((line) => [...line.cells].map((cell) => cell.textContent));
    const behind = plan.columns.filter((column) => !column.format).map((column) => column.value(entry.row));
    return [...shown, ...behind].join('\n').toLowerCase();
}

/** @template Row @param {Entry<Row>[]} entries @param {Column<Row>} column @param {boolean} isAscending */
function sortEntries(entries, column, isAscending) {
    const alphabet = new Intl.Collator('en', { numeric: true });
    /** @type {(a: string|number|null, b: string|number|null) => number} */
    const compare = column.format ? (a, b) => Number(a) - Number(b) : (a, b) => alphabet.compare(String(a), String(b));
    return entries
        .map((entry) => ({ entry, value: column.value(entry.row) }))
        .sort((a, b) => (isAscending ? 1 : -1) * compare(a.value, b.value))
        .map(({ entry }) => entry);
}

/** @template Row @param {Column<Row>} column @param {string} name @param {?string} order */
function tableHeading(column, name, order) {
    const isAscending = order ? order === 'descending' : !column.format;
    const sort = () => go({ [`${name}sort`]: column.id, [`${name}order`]: isAscending ? 'up' : null });
    return el(
        'th',
        { class: column.format ? 'number' : column.kind, scope: 'col', 'aria-sort': order },
        el('button', { id: `${name}sort-${column.id}`, title: column.meaning, onclick: sort }, column.title),
        column.heading,
    );
}

/** @param {import('./data.js').Listing<unknown>} listing @param {string} [command] */
export const prunedRemark = ({ rows, count }, command) =>
    count > rows.length &&
    remark(
        `This page holds the largest ${formatCount(rows.length)} of ${formatCount(count)} rows.`,
        command ? ` \`memloupe ${command} --limit 0\` lists them all.` : '',
    );

/** @template Row @param {TablePlan<Row>} plan */
export function dataTable(plan) {
    const { name = '', listing, columns } = plan;
    const element = el('div', { class: 'table', 'data-scroll': `${name}table` });
    const sorted = [setting(`${name}sort`), plan.sort].flatMap((id) => columns.filter((one) => one.id === id))[0];
    const isAscending = setting(`${name}order`) === 'up';
    const open = settingSet(`${name}open`);
    /** @type {Entry<Row>[]} */
    const given = listing.rows
        .map((row, index) => ({ row, key: String(plan.key ? plan.key(row) : index) }))
        .filter(({ row }) => !plan.passes || plan.passes(row));
    const entries = sorted ? sortEntries(given, sorted, isAscending) : given;

    /** @param {Entry<Row>[]} shown */
    function table(shown) {
        const order = isAscending ? 'ascending' : 'descending';
        const headings = columns.map((column) => tableHeading(column, name, column === sorted ? order : null));
        const rows = shown.flatMap((entry) => tableRows(plan, entry, open));
        const head = el('thead', {}, el('tr', {}, plan.details && el('td', { class: 'narrow' }), headings));
        return el('table', {}, head, el('tbody', {}, rows));
    }

    function update() {
        const search = searchText();
        const found = entries.filter(
            (entry) => !search || (entry.text = entry.text || searchedText(plan, entry, open)).includes(search),
        );
        const asked = Number(setting(`${name}rows`)) || plan.first || ROWS_AT_FIRST;
        const limit = Math.max(asked, 1 + found.findIndex(({ key }) => open.has(key)));
        const showMore = () => go({ [`${name}rows`]: limit + MORE_ROWS }, { focus: `${name}row-${found[limit].key}` });
        const absence = entries.length ? 'No row matches the search.' : plan.empty;
        fill(
            element,
            found.length ? table(found.slice(0, limit)) : absence && emptyNote(absence),
            found.length > limit &&
                plainButton(`${name}more`, `Show more (${formatCount(found.length - limit)} left)`, showMore),
            prunedRemark(listing, plan.command),
        );
    }

    update();
    when('search', update);
    return element;
}

/** @template Row @param {Row[]} rows */
export const listingOf = (rows) => ({ rows, count: rows.length });
