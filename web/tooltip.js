// The box that follows the mouse over a chart. Keys and fingers get the same text in the chart's readout.
import { el } from './dom.js';

const tooltip = el('div', { class: 'tooltip', role: 'tooltip', hidden: '' });

/** @param {{clientX: number, clientY: number}} point @param {Node[]} content */
export function showTooltip(point, content) {
    tooltip.replaceChildren(...content);
    tooltip.hidden = false;
    document.body.append(tooltip);
    const left = Math.min(point.clientX + 14, document.documentElement.clientWidth - tooltip.offsetWidth - 8);
    const below = point.clientY + 18;
    tooltip.style.left = `${Math.max(0, left)}px`;
    const top = below + tooltip.offsetHeight > innerHeight ? point.clientY - tooltip.offsetHeight - 10 : below;
    tooltip.style.top = `${Math.max(0, top)}px`;
}

export function hideTooltip() {
    tooltip.hidden = true;
}
