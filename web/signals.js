// What the parts of a view react to without being built anew.

/**
 * "shown": the view is in the document. "search": the search text has changed. "reshape": the view is in the document,
 * or the window's width or the theme has changed.
 * @typedef {'shown'|'search'|'reshape'} Signal
 */

/** @type {{signal: Signal, action: () => void}[]} */
let reactions = [];

/** @param {Signal} signal @param {() => void} action */
export const when = (signal, action) => reactions.push({ signal, action });

/** @param {Signal} signal */
export const announce = (signal) => reactions.forEach((reaction) => reaction.signal === signal && reaction.action());

export function forgetReactions() {
    reactions = [];
}
