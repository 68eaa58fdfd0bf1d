// A flame graph's boxes: their places, and what a search finds among them.
import { unpackLabel } from './data.js';
import { scope } from './scope.js';

/** @param {number[]} falls */
function weightsOf(falls) {
    let weight = 0;
    return falls.map((fall) => (weight -= fall));
}

export class FlameTree {
    /** @param {import('./data.js').Graph} packed */
    constructor({ parentSteps, labels, falls, oldFalls, pruned }) {
        const parents = parentSteps.map((steps, box) => box - steps);
        const [weights, oldWeights] = [falls, oldFalls].map(weightsOf);
        this.graph = { parents, labels, weights, oldWeights, pruned };
        this.labels = scope.flames.labels.map(unpackLabel);
        /** In a comparison both runs give width, so that what is gone can still be seen. */
        this.widths = weights.map((weight, box) => weight + (oldWeights[box] || 0));
        /** @type {number[][]} */
        this.children = parents.map(() => []);
        this.depths = parents.map(() => 0);
        this.starts = parents.map(() => 0);
        this.childrenEnds = parents.map(() => 0);
        for (let box = 1; box < parents.length; box++) {
            const parent = parents[box];
            this.children[parent].push(box);
            this.depths[box] = this.depths[parent] + 1;
            this.starts[box] = this.childrenEnds[box] = this.childrenEnds[parent];
            this.childrenEnds[parent] += this.widths[box];
        }
        this.isPruned = pruned.some(Boolean);
    }

    /** @param {number} box @returns {import('./data.js').Label} */
    label(box) {
        return box ? this.labels[this.graph.labels[box]] : { name: 'all', file: '', module: '', isSystem: true };
    }

    /**
     * The root first.
     * @param {number} box
     */
    lineage(box) {
        const boxes = [box];
        while (boxes[0]) boxes.unshift(this.graph.parents[boxes[0]]);
        return boxes;
    }

    /**
     * A box inside another that matches adds nothing to the total.
     * @param {(label: import('./data.js').Label) => boolean} isMatch
     */
    search(isMatch) {
        const labelMatches = this.labels.map(isMatch);
        const { parents, labels, weights } = this.graph;
        const matches = labels.map((label) => Boolean(labelMatches[label]));
        const covered = [false];
        /** @type {number[]} */
        const outermost = [];
        for (let box = 1; box < parents.length; box++) {
            covered[box] = matches[box] || covered[parents[box]];
            if (matches[box] && !covered[parents[box]]) outermost.push(box);
        }
        return { matches, outermost, total: outermost.reduce((sum, box) => sum + weights[box], 0) };
    }

    /**
     * What can be seen when `zoom` fills `width` pixels.
     * @param {number} zoom
     * @param {number} width
     */
    layOut(zoom, width) {
        const scale = width / this.widths[zoom];
        const placed = this.lineage(zoom).map((box) => ({ box, left: 0, width }));
        for (let next = placed.length - 1; next < placed.length; next++) {
            for (const box of this.children[placed[next].box]) {
                if (this.widths[box] * scale < 0.5) break;
                placed.push({
                    box,
                    left: (this.starts[box] - this.starts[zoom]) * scale,
                    width: this.widths[box] * scale,
                });
            }
        }
        return { placed, scale };
    }
}
