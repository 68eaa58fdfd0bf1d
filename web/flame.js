// The flame graph. Only the rows in sight are painted, so depth and size cost little.
import {
    chosenMetric,
    hideTooltip,
    metricSwitcher,
    searchBox,
    searchText,
    showTooltip,
    switcher,
    toolbar,
} from './controls.js';
import { data, metrics } from './data.js';
import { card, chartWidth, el, fill, remark } from './dom.js';
import { FlameTree } from './flame_tree.js';
import { counted, formatChange, formatCount, formatMetric, formatShare } from './format.js';
import { go, setting, settingAmong } from './state.js';
import { peakRemark } from './table_views.js';

const ROW_HEIGHT = 20;
const PRUNED_COLOUR = '#8790a0';
const INK = '#14181f';

/** @param {string} text */
const textHash = (text) => [...text].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 9973, 7);

class FlameGraph {
    /** @param {FlameTree} tree @param {import('./data.js').Metric} metric */
    constructor(tree, metric) {
        this.tree = tree;
        this.metric = metric;
        const asked = Number(setting('zoom'));
        this.zoom = this.selected = tree.widths[asked] ? asked : 0;
        this.found = tree.search(searchText());
        this.width = chartWidth() - 14;
        this.layout = tree.layOut(this.zoom, this.width);
        const rows = 2 + this.layout.placed.reduce((most, { box }) => Math.max(most, tree.depths[box]), 0);
        this.height = Math.min(rows * ROW_HEIGHT, Math.max(16 * ROW_HEIGHT, innerHeight - 370));
        this.canvas = el('canvas', {
            style: `width: ${this.width}px; height: ${this.height}px`,
            width: Math.round(this.width * devicePixelRatio),
            height: Math.round(this.height * devicePixelRatio),
            onmousemove: (event) => this.hover(event),
            onmouseleave: hideTooltip,
            onclick: (event) => this.zoomTo(this.boxAt(event)),
        });
        this.scroller = el(
            'div',
            {
                id: 'flame',
                class: 'flame',
                style: `height: ${this.height}px`,
                tabindex: 0,
                role: 'application',
                'aria-label': 'Flame graph',
                onscroll: () => this.paint(),
                onkeydown: (event) => this.press(event),
                onfocus: () => this.paint(),
                onblur: () => this.paint(),
            },
            el('div', { style: `height: ${rows * ROW_HEIGHT}px` }, this.canvas),
        );
        this.readout = el('div', { class: 'readout', 'aria-live': 'polite' }, this.describe(this.zoom));
    }

    /** @param {number} box */
    describe(box) {
        const { name, file, module } = this.tree.label(box);
        const { weights, oldWeights, pruned } = this.tree.graph;
        /** @param {number} value */
        const format = (value) => formatMetric(this.metric, value);
        const change = formatChange(weights[box] - (oldWeights[box] || 0), format);
        return [
            el('b', { class: 'name' }, `${name} `),
            el(
                'div',
                {},
                data.oldRun
                    ? `${format(oldWeights[box])} \u2192 ${format(weights[box])} (${change}) `
                    : `${format(weights[box])}, ${formatShare(weights[box], weights[0])} of all `,
            ),
            el(
                'div',
                { class: 'faint' },
                pruned[box] > 0 &&
                    `${formatShare(pruned[box], this.tree.widths[box])} of it goes on into pruned boxes. `,
                file || module,
            ),
        ];
    }

    /** @param {number} box @param {boolean} isDark */
    colour(box, isDark) {
        const { name, isSystem } = this.tree.label(box);
        const dimming = isDark ? 14 : 0;
        if (this.found.matches[box]) return `hsl(272, 100%, ${84 - dimming / 2}%)`;
        if (data.oldRun) {
            const [old, now] = [this.tree.graph.oldWeights[box], this.tree.graph.weights[box]];
            const strength = old === now ? 0 : 0.25 + (0.75 * Math.abs(now - old)) / Math.max(now, old);
            const lightness = isDark ? 68 - 4 * strength : 90 - 20 * strength;
            return `hsl(${now > old ? 8 : 212}, ${85 * Math.sqrt(strength)}%, ${lightness}%)`;
        }
        const hash = textHash(name);
        if (isSystem || searchText()) return `hsl(215, 16%, ${84 - 1.5 * dimming + (hash % 6)}%)`;
        return `hsl(${16 + (hash % 30)}, ${92 - dimming}%, ${72 - dimming + (hash % 8)}%)`;
    }

    paint() {
        const pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext('2d'));
        const isDark = document.documentElement.dataset.theme === 'dark';
        const { tree, layout } = this;
        const scrolled = this.scroller.scrollTop;
        pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
        pen.clearRect(0, 0, this.width, this.height);
        pen.lineWidth = 2;
        pen.font = '12px system-ui, sans-serif';
        for (const { box, left, width } of layout.placed) {
            const top = tree.depths[box] * ROW_HEIGHT - scrolled;
            if (top < -2 * ROW_HEIGHT || top > this.height) continue;
            const isAbove = tree.depths[box] < tree.depths[this.zoom];
            pen.globalAlpha = isAbove ? 0.7 : 1;
            pen.fillStyle = this.colour(box, isDark);
            pen.fillRect(left, top, Math.max(0.5, width - 1), ROW_HEIGHT - 1);
            pen.fillStyle = pen.strokeStyle = INK;
            if (width > 28) pen.fillText(this.fitted(pen, tree.label(box).name, width - 9), left + 4, top + 14);
            if (box === this.selected && document.activeElement === this.scroller)
                pen.strokeRect(left + 1, top + 1, width - 3, ROW_HEIGHT - 3);
            pen.globalAlpha = 1;
            pen.fillStyle = PRUNED_COLOUR;
            if (!isAbove)
                pen.fillRect(
                    left + (tree.childrenEnds[box] - tree.starts[box]) * layout.scale,
                    top + ROW_HEIGHT,
                    tree.graph.pruned[box] * layout.scale,
                    4,
                );
        }
    }

    /** @param {CanvasRenderingContext2D} pen @param {string} name @param {number} room */
    fitted(pen, name, room) {
        if (pen.measureText(name).width <= room) return name;
        let length = Math.min(name.length, Math.ceil(room / 5));
        while (length > 1 && pen.measureText(`${name.slice(0, length)}\u2026`).width > room) length--;
        return `${name.slice(0, length)}\u2026`;
    }

    /** @param {MouseEvent} event */
    boxAt(event) {
        const depth = Math.floor((event.offsetY + this.scroller.scrollTop) / ROW_HEIGHT);
        const hit = this.layout.placed.find(
            ({ box, left, width }) =>
                this.tree.depths[box] === depth && event.offsetX >= left && event.offsetX < left + width,
        );
        return hit && hit.box;
    }

    /** @param {MouseEvent} event */
    hover(event) {
        const box = this.boxAt(event);
        this.canvas.style.cursor = box === undefined ? '' : 'pointer';
        if (box === undefined) hideTooltip();
        else showTooltip(event, this.describe(box));
    }

    /** @param {number|undefined} box */
    zoomTo(box) {
        if (box !== undefined) go({ zoom: box || null });
    }

    /** Scrolls past a long trunk of calls, to where the graph branches. */
    skipTrunk() {
        const { children, widths, depths } = this.tree;
        let box = 0;
        while (widths[children[box][0]] > 0.9 * widths[0]) box = children[box][0];
        if (depths[box] * ROW_HEIGHT > this.height / 2) this.scroller.scrollTop = (depths[box] - 3) * ROW_HEIGHT;
    }

    /** Scrolls to the selected box, with a few of its parents. */
    reveal() {
        const top = this.tree.depths[this.selected] * ROW_HEIGHT;
        const { scrollTop } = this.scroller;
        if (top < scrollTop || top > scrollTop + this.height - 3 * ROW_HEIGHT)
            this.scroller.scrollTop = top - 3 * ROW_HEIGHT;
        this.paint();
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const { tree, selected } = this;
        const row = this.layout.placed
            .filter(({ box }) => tree.depths[box] === tree.depths[selected])
            .map(({ box }) => box);
        /** @type {Record<string, number|undefined>} */
        const moves = {
            ArrowUp: tree.graph.parents[selected],
            ArrowDown: this.layout.placed
                .map(({ box }) => box)
                .find((box) => box && tree.graph.parents[box] === selected),
            ArrowLeft: row[row.indexOf(selected) - 1],
            ArrowRight: row[row.indexOf(selected) + 1],
        };
        if (event.key === 'Enter' || event.key === 'Escape') this.zoomTo(event.key === 'Enter' ? selected : 0);
        if (!(event.key in moves) || event.altKey) return;
        event.preventDefault();
        const target = moves[event.key];
        this.selected = target === undefined ? selected : target;
        fill(this.readout, this.describe(this.selected));
        this.reveal();
    }
}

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
            `Pruned: this graph has the heaviest ${formatCount(tree.widths.length)} boxes of ` +
                `${counted(data.flames.stacks, 'stack')}. Their figures are complete, and a thin bar marks where ` +
                'smaller ones were left out. To see those, make a page with --function or --module.',
        ),
    remark(
        data.oldRun
            ? 'Red grew and blue shrank; the stronger, the more. A box is as wide as both runs together. '
            : "A search shows in purple; without one, grey is the language's own library. ",
        'Click to zoom, or use the arrow keys, Enter and Escape.',
    ),
];

export function flameView() {
    const metric = chosenMetric();
    const direction = settingAmong('direction', ['callers', 'allocations']);
    const tree = new FlameTree(data.flames.graphs[metric][direction]);
    const choices = [metricSwitcher(), switcher('direction', 'Direction', flameDirections, { zoom: null })];
    if (!tree.widths[0])
        return [
            card('Flame graph', toolbar(choices), el('p', { class: 'empty' }, `${metrics[metric].meaning}: none.`)),
        ];

    const graph = new FlameGraph(tree, metric);
    const result = el('span', { class: 'found', role: 'status' });
    const search = () => {
        const { outermost, total } = (graph.found = tree.search(searchText()));
        const amount = `${formatMetric(metric, total)} (${formatShare(total, tree.graph.weights[0])})`;
        const next = outermost[(outermost.indexOf(graph.zoom) + 1) % outermost.length];
        fill(
            result,
            searchText() &&
                (outermost.length
                    ? [
                          `${tree.isPruned ? 'At least ' : ''}${amount} matches `,
                          el(
                              'button',
                              { class: 'plain', id: 'next-match', onclick: () => graph.zoomTo(next) },
                              'Next match',
                          ),
                      ]
                    : `No match${tree.isPruned ? ' among the boxes that were kept' : ''}`),
        );
        graph.paint();
    };
    search();
    queueMicrotask(() => (graph.zoom || direction === 'allocations' ? graph.reveal() : graph.skipTrunk()));
    return [
        card(
            'Flame graph',
            toolbar(choices, searchBox('Search functions', search)),
            toolbar(
                graph.readout,
                graph.zoom > 0 &&
                    el('button', { class: 'plain', id: 'unzoom', onclick: () => graph.zoomTo(0) }, 'Reset zoom'),
                result,
            ),
            graph.scroller,
            flameRemarks(tree),
            metric === 'peak' && peakRemark(),
        ),
    ];
}
