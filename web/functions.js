// The total of each function with all that it calls. It was added up from every stack, however few boxes are kept.
import { metricColumns } from './columns.js';
import { allMetrics, metrics, textAt } from './data.js';
import { card, el, remark } from './dom.js';
import { formatChange, formatMetric } from './format.js';
import { scope } from './scope.js';
import { go } from './state.js';
import { dataTable } from './table.js';

/**
 * `count` is the number of functions that have the name, in one scope of C++ or another.
 * @typedef {{name: string, count: number, now: import('./data.js').Metrics, old: import('./data.js').Metrics}} Total
 */

/** @type {WeakMap<object, Total[]>} */
const totalsByScope = new WeakMap();

function functionTotals() {
    /** @param {number[]} figures */
    const named = (figures) =>
        /** @type {import('./data.js').Metrics} */ (
            Object.fromEntries(allMetrics.map((metric, index) => [metric, figures[index]]))
        );
    const totals =
        totalsByScope.get(scope) ||
        scope.flames.functions.rows.map(([name, count, ...figures]) => ({
            name: textAt(name),
            count,
            now: named(figures),
            old: named(figures.slice(allMetrics.length)),
        }));
    totalsByScope.set(scope, totals);
    return totals;
}

/**
 * As for the filter --function, "insert" names Table::insert too.
 * @param {string} text
 * @param {string} name
 */
export const namesFunction = (text, name) => name === text || name.endsWith(`::${text}`);

/**
 * The function that a search means: the one of that name, or else the only one that has the text in its name.
 * @param {string} text
 */
export function findFunction(text) {
    const lower = text.toLowerCase();
    const near = functionTotals().filter(({ name }) => name.toLowerCase().includes(lower));
    const candidates = [
        near.filter(({ name }) => name === text),
        near.filter(({ name }) => namesFunction(text, name)),
        near.filter(({ name }) => name.toLowerCase() === lower),
        near,
    ];
    const [total] = candidates.find((found) => found.length === 1) || [undefined];
    return { total, near: near.length };
}

/** @param {import('./data.js').Metric} metric @returns {import('./table.js').Column<Total>[]} */
function comparingColumns(metric) {
    /** @param {number} value */
    const format = (value) => formatMetric(metric, value);
    return [
        { id: 'old', title: 'Old', value: (total) => total.old[metric], format },
        { id: metric, title: 'New', value: (total) => total.now[metric], format },
        {
            id: 'change',
            title: 'Change',
            value: (total) => total.now[metric] - total.old[metric],
            format: (change) => formatChange(change, format),
        },
    ];
}

/** @param {import('./data.js').Metric} metric */
export function functionsCard(metric) {
    /** @param {Total} total */
    const nameCell = ({ name, count }) =>
        el(
            'span',
            {},
            el('button', { id: `function-${name}`, class: 'name link', onclick: () => go({ search: name }) }, name),
            count > 1 && el('span', { class: 'faint' }, ` (${count} functions)`),
        );
    const table = dataTable({
        listing: { rows: functionTotals(), count: scope.flames.functions.count },
        sort: metric,
        first: 15,
        empty: 'No function has a name.',
        text: (total) => total.name,
        columns: [
            { id: 'name', title: 'Function', kind: 'wide', value: (total) => total.name, cell: nameCell },
            ...(scope.oldRun ? comparingColumns(metric) : metricColumns((/** @type {Total} */ total) => total.now)),
        ],
    });
    const subject = scope.oldRun ? `"${metrics[metric].title}" of each function` : 'Each function';
    return card('Functions', remark(`${subject} with all that it calls, as \`--function NAME\` adds it up.`), table);
}
