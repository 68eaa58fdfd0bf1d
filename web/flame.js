// The view of the flame graph: its choices, its search, and the table of functions under it.
import { chosenMetric, metricSwitcher, plainButton, searchBox, switcher, toolbar } from './controls.js';
import { metrics } from './data.js';
import { card, el, emptyNote, fill, prose, remark } from './dom.js';
import { FlameGraph } from './flame_graph.js';
import { FlameTree } from './flame_tree.js';
import { counted, fileName, formatCount, formatMetric, formatShare } from './format.js';
import { findFunction, functionsCard, namesFunction } from './functions.js';
import { peakRemark, scope, whyEmpty } from './scope.js';
import { when } from './signals.js';
import { go, setting, settingAmong } from './state.js';

const flameDirections = [
    { value: 'callers', title: 'From main', meaning: 'Callers above the functions that they call' },
    { value: 'allocations', title: 'From allocations', meaning: 'The functions that allocate, above their callers' },
];

/** @param {FlameTree} tree */
const flameRemarks = (tree) => [
    tree.isPruned &&
        el(
            'p',
            { class: 'remark pruned' },
            prose(
                `This graph has the heaviest ${formatCount(tree.widths.length)} boxes of ` +
                    `${counted(scope.flames.stacks, 'stack')}. Their figures are complete, and a thin bar marks ` +
                    'where smaller ones were left out. To see those, make a page with `--function` or `--process`.',
            ),
        ),
    remark(
        scope.oldRun
            ? 'Red grew and blue shrank; the stronger, the more. A box is as wide as both runs together. '
            : "A search shows in purple; without one, grey is the language's own library. ",
        'Click to zoom, or use the arrow keys, Enter and Escape.',
    ),
];

/**
 * A function's total is exact. Other text, such as a file's name, can only be looked for among the boxes.
 * @param {FlameTree} tree
 * @param {import('./data.js').Metric} metric
 * @param {string} text
 */
function searchFlames(tree, metric, text) {
    const { total, near } = findFunction(text);
    const lower = text.toLowerCase();
    const found = tree.search(({ name, file, module }) =>
        total
            ? namesFunction(total.name, name)
            : [name, fileName(file), fileName(module)].some((part) => part.toLowerCase().includes(lower)),
    );
    /** @param {number} value */
    const amount = (value) => `${formatMetric(metric, value)} (${formatShare(value, tree.graph.weights[0])})`;
    if (total) {
        const old = scope.oldRun ? `, and ${formatMetric(metric, total.old[metric])} in the old run` : '';
        const isUnseen = total.now[metric] && !found.outermost.length;
        const unseen = isUnseen ? ' It has no box: the graph leaves out the allocator and the smallest boxes.' : '';
        const subject = total.count > 1 ? `The ${total.count} functions named ${total.name} have` : `${total.name} has`;
        return { ...found, verdict: `${subject} ${amount(total.now[metric])}${old}.${unseen}` };
    }
    const boxes = found.outermost.length
        ? `The boxes that match have ${tree.isPruned ? 'at least ' : ''}${amount(found.total)}.`
        : 'No box matches.';
    return { ...found, verdict: near ? `${boxes} The table below has the totals of ${near} functions.` : boxes };
}

export function flameView() {
    const metric = chosenMetric();
    const direction = settingAmong('direction', ['callers', 'allocations']);
    const tree = new FlameTree(scope.flames.graphs[metric][direction]);
    const choices = [metricSwitcher(), switcher('direction', 'Direction', flameDirections, { zoom: null })];
    if (!tree.widths[0])
        return [card('Flame graph', toolbar(choices), emptyNote(whyEmpty(`${metrics[metric].meaning}: none.`)))];

    const graph = new FlameGraph(tree, metric, `flame ${metric} ${direction} ${setting('scope')}`);
    const result = el('span', { class: 'found', role: 'status' });
    /** @type {number[]} */
    let matches = [];
    const zoomToNext = () => graph.zoomTo(matches[(matches.indexOf(graph.zoom) + 1) % matches.length]);
    const nextButton = plainButton('next-match', 'Next match', zoomToNext);
    const search = () => {
        const text = setting('search').trim();
        const found = text ? searchFlames(tree, metric, text) : null;
        matches = found ? found.outermost : [];
        graph.matches = found && found.matches;
        fill(result, found && found.verdict);
        nextButton.hidden = !matches.length;
        graph.paint();
    };
    search();
    when('search', search);
    const unzoom = graph.zoom > 0 && plainButton('unzoom', 'Reset zoom', () => go({ zoom: null }, { focus: 'flame' }));
    return [
        card(
            'Flame graph',
            toolbar(choices, searchBox('Search functions', zoomToNext)),
            el('div', { class: 'flame-status' }, graph.readout, el('div', {}, result, nextButton, unzoom)),
            graph.scroller,
            flameRemarks(tree),
            metric === 'peak' && peakRemark(),
        ),
        functionsCard(metric),
    ];
}
