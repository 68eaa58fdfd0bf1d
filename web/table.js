// A sortable table whose rows may open to show more.
import { searchText } from './controls.js';
import { el, fill, remark } from './dom.js';
import { formatCount } from './format.js';
import { keep, setting } from './state.js';

/**
 * A column with a `format` is of numbers, and null is unknown.
 * @template Row
 * @typedef {{id: string, title: string, meaning?: string, value: (row: Row) => string|number|null,
 *     format?: (value: number) => string, cell?: (row: Row) => import('./dom.js').Child, wide?: boolean}} Column
 */

/**
 * `name` tells apart the settings of several tables in one view.
 * @template Row
 * @typedef {{name?: string, listing: import('./data.js').Listing<Row>, columns: Column<Row>[], sort: string,
 *     details?: (row: Row) => Node, passes?: (row: Row) => boolean, empty: string}} TablePlan
 */

const ROWS_AT_ONCE = 100;

/** @template Row @param {Column<Row>} column @param {Row} row */
function tableCell(column, row) {
    const value = column.value(row);
    const plain = () => (value === null ? '\u2013' : column.format ? column.format(Number(value)) : String(value));
    const kind = column.format ? `number${value ? '' : ' faint'}` : column.wide ? 'wide' : null;
    return el('td', { class: kind }, column.cell ? column.cell(row) : plain());
}

/** @template Row @param {TablePlan<Row>} plan @param {Row} row @param {number} index */
function tableRows(plan, row, index) {
    const line = el(
        'tr',
        {},
        plan.columns.map((column) => tableCell(column, row)),
    );
    const { details, name = '' } = plan;
    if (!details) return [line];
    const content = el('td', { colspan: plan.columns.length + 1 });
    const extra = el('tr', { class: 'details' }, content);
    const opener = el('button', { class: 'opener', 'aria-label': 'Details' });
    /** @param {boolean} isOpen */
    const show = (isOpen) => {
        opener.setAttribute('aria-expanded', String(isOpen));
        extra.hidden = !isOpen;
        fill(content, isOpen && details(row));
    };
    line.prepend(el('td', { class: 'narrow' }, opener));
    line.classList.add('opens');
    line.addEventListener('click', () => {
        show(Boolean(extra.hidden));
        keep({ [`${name}open`]: extra.hidden ? null : index });
    });
    show(setting(`${name}open`) === String(index));
    return [line, extra];
}

/** @template Row @param {TablePlan<Row>} plan @param {Column<Row>} column @param {boolean} isAscending */
function sortedRows(plan, column, isAscending) {
    const search = searchText();
    const texts = plan.columns.filter((other) => !other.format);
    /** @param {Row} row */
    const matches = (row) =>
        texts.some((other) =>
            String(other.value(row) || '')
                .toLowerCase()
                .includes(search),
        );
    return plan.listing.rows
        .map((row, index) => ({ row, index, key: column.value(row) }))
        .filter(({ row }) => (!plan.passes || plan.passes(row)) && (!search || matches(row)))
        .sort(
            (a, b) =>
                (isAscending ? 1 : -1) *
                (column.format ? Number(a.key) - Number(b.key) : String(a.key).localeCompare(String(b.key))),
        );
}

/** @template Row @param {TablePlan<Row>} plan */
export function dataTable(plan) {
    const element = el('div', { class: 'table' });
    const { name = '', listing } = plan;
    let limit = ROWS_AT_ONCE;

    /** @param {Column<Row>} column @param {?string} order */
    const heading = (column, order) =>
        el(
            'th',
            { class: column.format ? 'number' : null, scope: 'col', 'aria-sort': order },
            el(
                'button',
                {
                    id: `${name}sort-${column.id}`,
                    title: column.meaning,
                    onclick: () => {
                        const isAscending = order ? order === 'descending' : !column.format;
                        keep({ [`${name}sort`]: column.id, [`${name}order`]: isAscending ? 'up' : null });
                        update();
                        /** @type {HTMLElement} */ (document.getElementById(`${name}sort-${column.id}`)).focus();
                    },
                },
                column.title,
            ),
        );

    function update() {
        /** @param {string} id */
        const find = (id) => plan.columns.find((column) => column.id === id);
        const sorted = find(setting(`${name}sort`)) || find(plan.sort) || plan.columns[0];
        const isAscending = setting(`${name}order`) === 'up';
        const rows = sortedRows(plan, sorted, isAscending);
        limit = Math.max(limit, 1 + rows.findIndex(({ index }) => String(index) === setting(`${name}open`)));
        const showMore = () => {
            limit += 5 * ROWS_AT_ONCE;
            update();
        };
        fill(
            element,
            rows.length
                ? el(
                      'table',
                      {},
                      el(
                          'thead',
                          {},
                          el(
                              'tr',
                              {},
                              plan.details && el('td'),
                              plan.columns.map((column) =>
                                  heading(column, column !== sorted ? null : isAscending ? 'ascending' : 'descending'),
                              ),
                          ),
                      ),
                      el(
                          'tbody',
                          {},
                          rows.slice(0, limit).flatMap(({ row, index }) => tableRows(plan, row, index)),
                      ),
                  )
                : el('p', { class: 'empty' }, searchText() ? 'No row matches the search.' : plan.empty),
            rows.length > limit &&
                el(
                    'button',
                    { class: 'plain', onclick: showMore },
                    `Show more (${formatCount(rows.length - limit)} left)`,
                ),
            listing.count > listing.rows.length &&
                remark(
                    `Pruned: this page holds the largest ${formatCount(listing.rows.length)} of ` +
                        `${formatCount(listing.count)} rows. The command line lists them all.`,
                ),
        );
    }

    update();
    return { element, update };
}
