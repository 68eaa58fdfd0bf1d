// Paints a flame graph, and lets the pointer and the keys move in it. Only the rows in sight are painted, so depth and
// size cost little.
import { el, fill } from './dom.js';
import { formatChange, formatMetric, formatShare } from './format.js';
import { scope } from './scope.js';
import { when } from './signals.js';
import { go, setting } from './state.js';
import { hideTooltip, showTooltip } from './tooltip.js';

const ROW_HEIGHT = 20;
const PRUNED_COLOUR = '#8790a0';
const INK = '#14181f';

/** @param {string} text */
const textHash = (text) => [...text].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 9973, 7);

/** Where the reader was in the last graph, since each step builds a new one. */
let lastVisit = { key: '', zoom: 0, selected: 0 };

export class FlameGraph {
    /**
     * @param {import('./flame_tree.js').FlameTree} tree
     * @param {import('./data.js').Metric} metric
     * @param {string} key Equal for graphs that have the same boxes.
     */
    constructor(tree, metric, key) {
        this.tree = tree;
        this.metric = metric;
        const asked = Number(setting('zoom'));
        this.zoom = tree.widths[asked] ? asked : 0;
        const before = lastVisit.key === key ? lastVisit : null;
        this.visit = lastVisit = { key, zoom: this.zoom, selected: before ? before.selected : this.zoom };
        /** @type {?boolean[]} By box; null without a search. */
        this.matches = null;
        this.width = this.height = 0;
        this.layout = tree.layOut(0, 0);
        this.canvas = el('canvas', {
            onpointermove: (event) => event.pointerType === 'mouse' && this.hover(event),
            onpointerleave: hideTooltip,
            onclick: (event) => this.zoomTo(this.boxAt(event)),
        });
        this.sheet = el('div', {}, this.canvas);
        this.scroller = el(
            'div',
            {
                id: 'flame',
                class: 'flame',
                'data-scroll': key,
                tabindex: 0,
                role: 'application',
                'aria-label': 'Flame graph',
                onscroll: () => this.paint(),
                onkeydown: (event) => this.press(event),
                onfocus: () => this.paint(),
                onblur: () => this.paint(),
            },
            this.sheet,
        );
        this.readout = el('div', { class: 'readout', 'aria-live': 'polite' });
        when('reshape', () => this.reshape());
        when('shown', () => {
            if (this.zoom && (!before || before.zoom !== this.zoom)) this.reveal();
            else if (!before && !this.scroller.scrollTop) this.skipTrunk();
            this.paint();
        });
    }

    reshape() {
        const { tree, visit } = this;
        this.width = Math.max(1, this.scroller.clientWidth);
        this.layout = tree.layOut(this.zoom, this.width);
        const rows = 2 + this.layout.placed.reduce((most, { box }) => Math.max(most, tree.depths[box]), 0);
        this.height = Math.min(rows * ROW_HEIGHT, Math.max(16 * ROW_HEIGHT, innerHeight - 330));
        this.scroller.style.height = this.canvas.style.height = `${this.height}px`;
        this.sheet.style.height = `${rows * ROW_HEIGHT}px`;
        this.canvas.style.width = `${this.width}px`;
        this.canvas.width = Math.round(this.width * devicePixelRatio);
        this.canvas.height = Math.round(this.height * devicePixelRatio);
        const isInside = tree.lineage(visit.selected).includes(this.zoom);
        if (!isInside || !this.layout.placed.some(({ box }) => box === visit.selected)) visit.selected = this.zoom;
        fill(this.readout, this.describe(visit.selected));
        this.paint();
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
                scope.oldRun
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
        if (this.matches && this.matches[box]) return `hsl(272, 100%, ${84 - dimming / 2}%)`;
        if (scope.oldRun) {
            const [old, now] = [this.tree.graph.oldWeights[box], this.tree.graph.weights[box]];
            const strength = old === now ? 0 : 0.25 + (0.75 * Math.abs(now - old)) / Math.max(now, old);
            const lightness = isDark ? 68 - 4 * strength : 90 - 20 * strength;
            return `hsl(${now > old ? 8 : 212}, ${85 * Math.sqrt(strength)}%, ${lightness}%)`;
        }
        const hash = textHash(name);
        if (isSystem || this.matches) return `hsl(215, 16%, ${84 - 1.5 * dimming + (hash % 6)}%)`;
        return `hsl(${16 + (hash % 30)}, ${92 - dimming}%, ${72 - dimming + (hash % 8)}%)`;
    }

    paint() {
        const pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext('2d'));
        const isDark = document.documentElement.dataset.theme === 'dark';
        const styles = getComputedStyle(document.documentElement);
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
            pen.fillStyle = isAbove ? styles.getPropertyValue('--border') : this.colour(box, isDark);
            pen.fillRect(left, top, Math.max(0.5, width - 1), ROW_HEIGHT - 1);
            pen.fillStyle = pen.strokeStyle = isAbove ? styles.getPropertyValue('--text') : INK;
            if (width > 28) pen.fillText(this.fitted(pen, tree.label(box).name, width - 9), left + 4, top + 14);
            if (box === this.visit.selected && document.activeElement === this.scroller)
                pen.strokeRect(left + 1, top + 1, width - 3, ROW_HEIGHT - 3);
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
        if (box === undefined) return;
        this.visit.selected = box;
        go({ zoom: box || null });
    }

    /** Scrolls past a long trunk of calls, to where the graph branches. */
    skipTrunk() {
        const { children, widths, depths } = this.tree;
        let box = 0;
        while (widths[children[box][0]] > 0.9 * widths[0]) box = children[box][0];
        if (depths[box] * ROW_HEIGHT <= this.height / 2) return;
        this.scroller.scrollTop = (depths[box] - 3) * ROW_HEIGHT;
    }

    /** Scrolls to the selected box, with a few of its parents. */
    reveal() {
        const top = this.tree.depths[this.visit.selected] * ROW_HEIGHT;
        const { scrollTop } = this.scroller;
        if (top < scrollTop || top > scrollTop + this.height - 3 * ROW_HEIGHT)
            this.scroller.scrollTop = top - 3 * ROW_HEIGHT;
        this.paint();
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const { tree } = this;
        const { selected } = this.visit;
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
            Home: row[0],
            End: row[row.length - 1],
        };
        if (event.key === 'Enter') this.zoomTo(selected);
        if (event.key === 'Escape') go({ zoom: null });
        if (!(event.key in moves) || event.altKey) return;
        event.preventDefault();
        const target = moves[event.key];
        this.visit.selected = target === undefined ? selected : target;
        fill(this.readout, this.describe(this.visit.selected));
        this.reveal();
    }
}
