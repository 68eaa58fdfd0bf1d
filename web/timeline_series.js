// The curves and bands of a timeline, with a value for every sample.
import { placeLabel, placeText } from './code.js';
import { el } from './dom.js';
import { typeLabel } from './lines.js';

/**
 * A curve is a total. `values` are as they were sampled, and `levels` have estimates in place of the nulls.
 * @typedef {{name: string, label: () => Node, colour: string, values: (?number)[], levels: number[],
 *     isCurve?: boolean}} Series
 */

export const COLOURED_BANDS = 8;

/**
 * For each sample, the lower and the higher of the nearest known values on its two sides.
 * @param {(?number)[]} values
 */
function boundsOf(values) {
    let last = 0;
    const before = values.map((value) => (last = value === null ? last : value));
    const bounds = values.map(() => ({ low: 0, high: 0 }));
    for (let index = values.length; index--; ) {
        const value = values[index];
        last = value === null ? last : value;
        bounds[index] = { low: Math.min(before[index], last), high: Math.max(before[index], last) };
    }
    return bounds;
}

/**
 * Some samples know only the whole heap. There each band stays between its neighbours, so a steady one is flat, and
 * those that change share what the heap has beyond that.
 * @param {import('./data.js').Band[]} bands
 * @param {import('./data.js').Moment[]} moments
 */
function estimateLevels(bands, moments) {
    const bounds = bands.map((band) => boundsOf(band.values));
    const fillings = moments.map(({ heap }, index) => {
        const low = bounds.reduce((sum, ofBand) => sum + ofBand[index].low, 0);
        const high = bounds.reduce((sum, ofBand) => sum + ofBand[index].high, 0);
        return high > low ? Math.max(0, Math.min(1, (heap - low) / (high - low))) : 0;
    });
    return bounds.map((ofBand) =>
        ofBand.map(({ low, high }, index) => {
            const level = Math.round(low + fillings[index] * (high - low));
            return low === high ? low : Math.min(level, moments[index].heap);
        }),
    );
}

/** @param {import('./data.js').Timeline} timeline @param {'line'|'type'} key @returns {Series[]} */
export function bandsOf({ bands, moments }, key) {
    const levels = estimateLevels(bands[key], moments);
    return bands[key].map(({ place, type, values }, index) => ({
        name: key === 'line' ? placeText(place) : String(type),
        label: () => (key === 'line' ? placeLabel(place) : typeLabel(type)),
        colour: index < COLOURED_BANDS ? `var(--band-${index})` : 'var(--rest)',
        values,
        levels: levels[index],
    }));
}

/** @param {import('./data.js').Timeline} timeline @returns {Series[]} */
export function curvesOf({ moments }) {
    // "highest" is drawn only if it shows a spike that the samples missed.
    const hasSpike = moments.some(
        (moment, index) => index && Number(moment.highest) > 1.1 * Math.max(moment.heap, moments[index - 1].heap),
    );
    const colours = { heap: '--text', highest: '--faint', resident: '--faint', device: '--device' };
    return /** @type {(keyof colours)[]} */ (Object.keys(colours))
        .filter((name) => name === 'heap' || (name === 'highest' ? hasSpike : moments.some((moment) => moment[name])))
        .map((name) => {
            const values = moments.map((moment) => moment[name]);
            return {
                name,
                label: () => el('b', {}, name === 'highest' ? 'highest between samples' : name),
                colour: `var(${colours[name]})`,
                values,
                levels: boundsOf(values).map(({ low }) => low),
                isCurve: true,
            };
        });
}

/** @param {Series} series */
export const seriesLabel = (series) =>
    el(
        'span',
        {},
        el('span', { class: `swatch${series.isCurve ? ' thin' : ''}`, style: `background: ${series.colour}` }),
        series.label(),
    );
