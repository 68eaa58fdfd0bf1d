// The frame around the views. The whole page is a function of the data and the URL.
import { changesView } from './changes.js';
import { hideTooltip } from './controls.js';
import { data, hasHistory } from './data.js';
import { el, fill, prose, svg } from './dom.js';
import { findingsView } from './findings.js';
import { flameView } from './flame.js';
import { formatCount, formatTime } from './format.js';
import { gpuView } from './gpu.js';
import { heatView } from './heat.js';
import { ownersView } from './owners.js';
import { ranksView } from './ranks.js';
import { go, linkTo, setting } from './state.js';
import { leaksView, linesView, typesView } from './table_views.js';
import { timelineView } from './timeline.js';

const flameTab = { id: 'flame', title: 'Flame graph', draw: flameView };
const tabs = data.oldRun
    ? [{ id: 'changes', title: 'Changes', draw: changesView }, flameTab]
    : [
          { id: 'findings', title: 'Findings', draw: findingsView },
          ...(hasHistory ? [{ id: 'timeline', title: 'Timeline', draw: timelineView }] : []),
          flameTab,
          { id: 'lines', title: 'Lines', draw: linesView },
          { id: 'types', title: 'Types', draw: typesView },
          { id: 'leaks', title: 'Leaks', draw: leaksView },
          { id: 'owners', title: 'Owners', draw: ownersView },
          ...(data.ranks ? [{ id: 'ranks', title: 'Ranks', draw: ranksView }] : []),
          ...(data.gpu ? [{ id: 'gpu', title: 'GPU', draw: gpuView }] : []),
          ...(data.heat ? [{ id: 'heat', title: 'Heat', draw: heatView }] : []),
      ];

const prefersDark = matchMedia('(prefers-color-scheme: dark)');
const pageHeader = el('header');
const pageBody = el('main');
let drawnTab = '';

/** @param {import('./data.js').Run} run @param {string} role */
function runTitle(run, role) {
    const date = new Date(run.date * 1000).toLocaleString('en-GB', { dateStyle: 'medium', timeStyle: 'short' });
    return el(
        'div',
        { class: 'run' },
        role && el('span', { class: 'badge' }, role),
        el('h1', { title: run.command }, run.command),
        el(
            'span',
            { class: 'faint' },
            run.duration ? `${run.ending} after ${formatTime(run.duration)}` : run.ending,
            data.ranks && ` \u00b7 ${formatCount(data.ranks.count)} ranks`,
            run.processes > (data.ranks ? data.ranks.count : 1) && ` \u00b7 ${formatCount(run.processes)} processes`,
            ` \u00b7 ${date}`,
        ),
    );
}

/** @param {string} current @param {boolean} isDark */
function drawHeader(current, isDark) {
    fill(
        pageHeader,
        el(
            'div',
            { class: 'title' },
            el(
                'span',
                { class: 'brand' },
                svg(
                    'svg',
                    { viewBox: '0 0 24 24', 'aria-hidden': true },
                    svg('circle', { cx: 10, cy: 10, r: 7 }),
                    svg('path', { d: 'M15 15l7 7' }),
                ),
                'memloupe',
            ),
            el(
                'div',
                { class: 'runs' },
                data.oldRun && runTitle(data.oldRun, 'old'),
                runTitle(data.run, data.oldRun ? 'new' : ''),
            ),
            el(
                'button',
                { id: 'theme', class: 'plain', onclick: () => go({ theme: isDark ? 'light' : 'dark' }) },
                isDark ? 'Light' : 'Dark',
            ),
        ),
        el(
            'nav',
            { 'aria-label': 'Views' },
            tabs.map((tab, index) =>
                el(
                    'a',
                    {
                        id: `tab-${tab.id}`,
                        href: linkTo({ view: tab.id }),
                        title: `Key: ${index + 1}`,
                        'aria-current': tab.id === current ? 'page' : null,
                    },
                    tab.title,
                ),
            ),
        ),
    );
}

function drawPage() {
    const focused = document.activeElement ? document.activeElement.id : '';
    const isDark = setting('theme') ? setting('theme') === 'dark' : prefersDark.matches;
    const tab = tabs.find(({ id }) => id === setting('view')) || tabs[0];
    document.documentElement.dataset.theme = isDark ? 'dark' : 'light';
    document.title = `${tab.title} \u00b7 ${data.run.command} \u00b7 memloupe`;
    hideTooltip();
    drawHeader(tab.id, isDark);
    const notes =
        data.notes.length > 0 &&
        el(
            'aside',
            { class: 'notes', 'aria-label': 'Notes' },
            data.notes.map((note) => el('p', {}, prose(note.replace(/^Note: /, '')))),
        );
    fill(pageBody, tab === tabs[0] && notes, tab.draw(), tab !== tabs[0] && notes);

    const isNewTab = drawnTab !== tab.id;
    const target =
        document.getElementById(focused) ||
        (drawnTab ? pageBody.querySelector('[aria-expanded=true], [tabindex]') : null);
    if (target) /** @type {HTMLElement} */ (target).focus({ preventScroll: true });
    const opened = pageBody.querySelector('.details:not([hidden])');
    if (isNewTab) scrollTo(0, 0);
    if (isNewTab && opened) opened.scrollIntoView({ block: 'nearest' });
    drawnTab = tab.id;
}

/** @param {KeyboardEvent} event */
function pressShortcut(event) {
    const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    const search = document.getElementById('search');
    const tab = tabs[Number(event.key) - 1];
    if (tab) location.hash = linkTo({ view: tab.id });
    if (event.key === '/' && search) {
        event.preventDefault();
        search.focus();
    }
}

document.body.append(pageHeader, pageBody);
addEventListener('hashchange', drawPage);
addEventListener('resize', drawPage);
addEventListener('keydown', pressShortcut);
prefersDark.addEventListener('change', drawPage);
drawPage();
