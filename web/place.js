// The reader's place: what has the focus, and how far things are scrolled. A view is built anew at each step, so
// controls are found again by their ids, and scrolling boxes by their attribute data-scroll.

/** @typedef {{top: number, focus: string, scrolls: Record<string, number[]>}} Place */

const scrollingBoxes = () => /** @type {HTMLElement[]} */ ([...document.querySelectorAll('[data-scroll]')]);

/** @returns {Place} */
export const readPlace = () => ({
    top: scrollY,
    focus: document.activeElement ? document.activeElement.id : '',
    scrolls: Object.fromEntries(scrollingBoxes().map((box) => [box.dataset.scroll, [box.scrollLeft, box.scrollTop]])),
});

/** @param {?Element} element */
function focusOn(element) {
    if (!(element instanceof HTMLElement) || element === document.activeElement) return;
    element.focus({ preventScroll: true });
    if (element instanceof HTMLInputElement) element.setSelectionRange(element.value.length, element.value.length);
}

/** @param {Place} place @param {string} [focus] */
export function returnTo(place, focus) {
    for (const box of scrollingBoxes()) {
        const scroll = place.scrolls[String(box.dataset.scroll)];
        if (scroll) box.scrollTo(scroll[0], scroll[1]);
    }
    scrollTo(0, place.top);
    focusOn(document.getElementById(focus || place.focus));
    noteAnchor();
}

/**
 * Starts at the top of a new view, or at the row that a link has opened.
 * @param {HTMLElement} view
 */
export function startAtTop(view) {
    scrollTo(0, 0);
    const opened = view.querySelector('tr.open');
    if (opened) {
        const { top } = opened.getBoundingClientRect();
        if (top > innerHeight / 2) scrollTo(0, top - innerHeight / 3);
        focusOn(opened.querySelector('[aria-controls]'));
    } else if (document.activeElement === document.body) {
        focusOn(view);
    }
    noteAnchor();
}

/** What the reader is looking at, and where in the window it is. */
let anchor = { element: /** @type {?Element} */ (null), top: 0 };

export function noteAnchor() {
    const focused = document.activeElement;
    const focusedTop = focused && focused.id ? focused.getBoundingClientRect().top : -1;
    const hit = document.elementFromPoint(innerWidth / 2, 20);
    const element = focusedTop >= 0 && focusedTop < innerHeight ? focused : hit && hit.closest('tr, a, .card');
    anchor = { element: scrollY ? element : null, top: element ? element.getBoundingClientRect().top : 0 };
}

/** After a resize has moved everything. */
export function returnToAnchor() {
    const { element, top } = anchor;
    if (element && element.isConnected)
        scrollBy(0, element.getBoundingClientRect().top - Math.min(top, innerHeight - 40));
}
