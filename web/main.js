// The frame around the views. What a view shows is a function of the data and the URL.
import { changesView } from './changes.js';
import { data } from './data.js';
import { el, emptyNote, fill, prose } from './dom.js';
import { findingsView } from './findings.js';
import { flameView } from './flame.js';
import { gpuView } from './gpu.js';
import { pageHeader } from './header.js';
import { heatView } from './heat.js';
import { leaksView } from './leaks.js';
import { linesView, typesView } from './lines.js';
import { ownersView } from './owners.js';
import { noteAnchor, returnTo, returnToAnchor, startAtTop } from './place.js';
import { processesView, ranksView } from './processes.js';
import { residentView } from './resident.js';
import { enterScope, hasHistory, unpackScope } from './scope.js';
import { announce, forgetReactions } from './signals.js';
import { follow, linkTo, setting, startHistory } from './state.js';
import { timelineView } from './timeline.js';
import { hideTooltip } from './tooltip.js';

const isComparison = Boolean(data.whole.oldRun);
const pageTabs = [
    { id: 'changes', title: 'Changes', draw: changesView, exists: isComparison },
    { id: 'findings', title: 'Findings', draw: findingsView, exists: !isComparison },
    { id: 'timeline', title: 'Timeline', draw: timelineView, exists: !isComparison && hasHistory },
    { id: 'flame', title: 'Flame graph', draw: flameView, exists: true },
    { id: 'lines', title: 'Lines', draw: linesView, exists: !isComparison },
    { id: 'types', title: 'Types', draw: typesView, exists: !isComparison },
    { id: 'leaks', title: 'Leaks', draw: leaksView, exists: !isComparison },
    { id: 'owners', title: 'Owners', draw: ownersView, exists: !isComparison },
    { id: 'resident', title: 'Resident', draw: residentView, exists: !isComparison },
    { id: 'ranks', title: 'Ranks', draw: ranksView, exists: data.whole.ranks },
    { id: 'processes', title: 'Processes', draw: processesView, exists: data.whole.processes },
    { id: 'gpu', title: 'GPU', draw: gpuView, exists: data.whole.gpu },
    { id: 'heat', title: 'Heat', draw: heatView, exists: data.whole.heat },
].filter((tab) => tab.exists);

const frameHeader = pageHeader(pageTabs);
const pageBody = el('main', { tabindex: -1 });

const pageNotes = () =>
    data.notes.length > 0 &&
    el(
        'aside',
        { class: 'notes', 'aria-label': 'Notes' },
        data.notes.map((note) => el('p', {}, prose(note.replace(/^Note: /, '')))),
    );

function admitFailure() {
    pageBody.setAttribute('aria-busy', 'false');
    const advice = 'Use a newer one, or make a page with `--process` or `--rank`.';
    fill(pageBody, emptyNote(`This browser cannot unpack the data of one process. ${advice}`));
}

/** @param {import('./state.js').Arrival} arrival */
function drawPage(arrival) {
    const unpacking = unpackScope();
    pageBody.setAttribute('aria-busy', String(Boolean(unpacking)));
    if (unpacking) {
        unpacking.then(() => drawPage(arrival), admitFailure);
        return;
    }
    enterScope();
    const tab = pageTabs.find(({ id }) => id === setting('view')) || pageTabs[0];
    document.title = `${tab.title} \u00b7 ${data.whole.run.command} \u00b7 memloupe`;
    hideTooltip();
    forgetReactions();
    frameHeader.update(tab.id);
    const isFirst = tab === pageTabs[0] && data.whole.run.isTracked;
    fill(pageBody, isFirst && pageNotes(), tab.draw(), !isFirst && pageNotes());
    announce('reshape');
    if (arrival.place) returnTo(arrival.place, arrival.focus);
    else startAtTop(pageBody);
    announce('shown');
}

/** @param {KeyboardEvent} event */
function pressShortcut(event) {
    const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    const search = document.getElementById('search');
    const tab = pageTabs[Number(event.key) - 1];
    if (tab) follow(linkTo({ view: tab.id }));
    if (event.key === '/' && search) {
        event.preventDefault();
        search.focus();
    }
}

let drawnWidth = innerWidth;

// A phone changes the height whenever its address bar or keyboard comes and goes.
function followWidth() {
    if (innerWidth === drawnWidth) return;
    drawnWidth = innerWidth;
    announce('reshape');
    returnToAnchor();
}

document.body.append(frameHeader.element, pageBody);
addEventListener('resize', followWidth);
addEventListener('scroll', () => innerWidth === drawnWidth && noteAnchor());
addEventListener('focusin', noteAnchor);
addEventListener('keydown', pressShortcut);
startHistory(drawPage);
