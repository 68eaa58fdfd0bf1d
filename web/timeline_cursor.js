// Lets the mouse, a finger and the keys read a timeline's samples, and select a range of them.
import { MARGIN, chartBox } from './chart.js';
import { el, fill, svg } from './dom.js';
import { formatBytes, formatMoment } from './format.js';
import { go } from './state.js';
import { TIMELINE_HEIGHT, timeScale, timelineDrawing } from './timeline_chart.js';
import { COLOURED_BANDS, seriesLabel } from './timeline_series.js';
import { hideTooltip, showTooltip } from './tooltip.js';

/**
 * With a tilde if it is an estimate.
 * @param {import('./timeline_series.js').Series} series
 * @param {number} index
 */
export const levelText = ({ values, levels }, index) =>
    formatBytes(levels[index]).replace(/^~?/, (tilde) => (values[index] === null ? '~' : tilde));

export class TimelineCursor {
    /**
     * @param {import('./data.js').Timeline} timeline
     * @param {import('./timeline_series.js').Series[]} series
     * @param {import('./timeline_chart.js').SampleRange} range
     */
    constructor(timeline, series, range) {
        this.timeline = timeline;
        this.series = series;
        this.range = range;
        this.x = timeScale(timeline, range, 0);
        /** Positions among the moments. The anchor is where a selection began. */
        this.position = range.first;
        /** @type {?number} */
        this.anchor = null;
        this.readout = el('div', { class: 'readout', 'aria-live': 'polite' });
        const height = TIMELINE_HEIGHT - MARGIN.top - MARGIN.bottom;
        this.marker = svg('rect', { class: 'selection', y: MARGIN.top, width: 0, height });
        /** @type {import('./dom.js').Attributes} */
        const attributes = {
            id: 'timeline',
            tabindex: 0,
            role: 'application',
            'aria-label': 'Memory over time',
            onpointerdown: (event) => this.begin(event),
            onpointermove: (event) => this.move(event),
            onpointerup: () => this.select(),
            onpointercancel: () => (this.anchor = null),
            onpointerleave: hideTooltip,
            onkeydown: (event) => this.press(event),
        };
        this.chart = chartBox(attributes, TIMELINE_HEIGHT, (width) => {
            this.x = timeScale(timeline, range, width);
            if (this.marker.hasAttribute('x')) this.mark();
            return [...timelineDrawing(timeline, series, range, width), this.marker];
        });
    }

    describe() {
        const { position } = this;
        const { time, isPeak } = this.timeline.moments[position];
        const mark = this.timeline.marks.rows.filter((one) => one.time <= time).pop();
        const held = this.series.filter((one) => one.levels[position]);
        const bands = held.filter((one) => !one.isCurve).sort((a, b) => b.levels[position] - a.levels[position]);
        return [
            el('b', {}, formatMoment(time, 4), isPeak && ', the peak', mark && `, after "${mark.name}"`, ' '),
            ...[...held.filter((one) => one.isCurve), ...bands.slice(0, COLOURED_BANDS)].map((one) =>
                el('div', { class: 'pair' }, seriesLabel(one), el('span', {}, ` ${levelText(one, position)} `)),
            ),
        ];
    }

    mark() {
        const ends = [this.position, this.anchor === null ? this.position : this.anchor].map((index) =>
            this.x(this.timeline.moments[index].time),
        );
        this.marker.setAttribute('x', String(Math.min(...ends)));
        this.marker.setAttribute('width', String(Math.abs(ends[0] - ends[1]) + 1));
    }

    /** @param {PointerEvent} event */
    sampleAt(event) {
        const offset = event.clientX - this.chart.getBoundingClientRect().left;
        /** @param {number} index */
        const distance = (index) => Math.abs(this.x(this.timeline.moments[index].time) - offset);
        let nearest = this.range.first;
        for (let index = nearest; index <= this.range.last; index++)
            nearest = distance(index) < distance(nearest) ? index : nearest;
        return nearest;
    }

    /** @param {PointerEvent} event */
    begin(event) {
        this.anchor = this.position = this.sampleAt(event);
        this.chart.setPointerCapture(event.pointerId);
        this.mark();
        fill(this.readout, this.describe());
    }

    /** @param {PointerEvent} event */
    move(event) {
        this.position = this.sampleAt(event);
        this.mark();
        if (event.pointerType === 'mouse') showTooltip(event, this.describe());
    }

    /** @param {number} [leastWidth] In pixels. A click or a tap may move a little. */
    select(leastWidth = 4) {
        const { anchor, position } = this;
        this.anchor = null;
        if (anchor === null) return;
        const [from, to] = [anchor, position].map((index) => this.timeline.moments[index].time).sort((a, b) => a - b);
        if (this.x(to) - this.x(from) > leastWidth) go({ from, to });
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const { position } = this;
        const { first, last } = this.range;
        const stride = Math.ceil((last - first) / 10);
        /** @type {Record<string, number>} */
        const moves = {
            ArrowLeft: position - 1,
            ArrowRight: position + 1,
            PageUp: position - stride,
            PageDown: position + stride,
            Home: first,
            End: last,
        };
        if (event.key === 'Escape') go({ from: null, to: null });
        if (event.key === 'Enter') this.select(0);
        if (!(event.key in moves) || event.altKey) return;
        event.preventDefault();
        this.anchor = !event.shiftKey ? null : this.anchor === null ? position : this.anchor;
        this.position = Math.max(first, Math.min(last, moves[event.key]));
        this.mark();
        fill(this.readout, this.describe());
    }
}
