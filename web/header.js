// The page's header: the run, the tabs, the choice of process and the theme. It is built once, so it keeps the focus.
import { data } from './data.js';
import { el, svg } from './dom.js';
import { counted, formatDuration } from './format.js';
import { chosenPart, scopeMenu } from './scope.js';
import { announce } from './signals.js';
import { keep, linkTo, setting } from './state.js';

const prefersDark = matchMedia('(prefers-color-scheme: dark)');
/** Back does not undo it, so it is kept here as well as in the URL. */
let chosenTheme = setting('theme');

const isDarkTheme = () => (chosenTheme ? chosenTheme === 'dark' : prefersDark.matches);

/** @param {import('./data.js').Run} run @param {string} role */
function runTitle(run, role) {
    const { ranks } = data.whole;
    const date = new Date(run.date * 1000).toLocaleString('en-GB', { dateStyle: 'medium', timeStyle: 'short' });
    const command = el(
        'button',
        {
            id: `command-${role}`,
            title: 'Show the whole command',
            'aria-expanded': false,
            onclick: ({ currentTarget: button }) =>
                button.setAttribute('aria-expanded', button.getAttribute('aria-expanded') !== 'true'),
        },
        run.command,
    );
    const facts = [
        run.duration ? `${run.ending} after ${formatDuration(run.duration)}` : run.ending,
        ranks && counted(ranks.count, 'rank'),
        run.processes > (ranks ? ranks.count : 1) && counted(run.processes, 'process'),
        date,
    ];
    return el(
        'div',
        { class: 'run' },
        role && el('span', { class: 'badge' }, role),
        el('h1', {}, command),
        el('span', { class: 'faint' }, facts.filter(Boolean).join(' \u00b7 ')),
    );
}

const brand = () =>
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
    );

/** @param {{id: string, title: string}[]} tabs */
export function pageHeader(tabs) {
    const { run, oldRun } = data.whole;
    const menu = scopeMenu();
    const links = tabs.map((tab, index) =>
        el('a', { id: `tab-${tab.id}`, title: index < 9 ? `Key: ${index + 1}` : null }, tab.title),
    );
    const applyTheme = () => {
        if (setting('theme') !== chosenTheme) keep({ theme: chosenTheme }, false);
        document.documentElement.dataset.theme = isDarkTheme() ? 'dark' : 'light';
        themeButton.textContent = isDarkTheme() ? 'Light' : 'Dark';
        links.forEach((link, index) => link.setAttribute('href', linkTo({ view: tabs[index].id })));
    };
    const repaint = () => {
        applyTheme();
        announce('reshape');
    };
    const toggleTheme = () => {
        chosenTheme = isDarkTheme() ? 'light' : 'dark';
        repaint();
    };
    const themeButton = el('button', { id: 'theme', class: 'plain', onclick: toggleTheme });
    prefersDark.addEventListener('change', repaint);
    const runs = el('div', { class: 'runs' }, oldRun && runTitle(oldRun, 'old'), runTitle(run, oldRun ? 'new' : ''));
    return {
        element: el(
            'header',
            {},
            el('div', { class: 'title' }, brand(), runs, themeButton),
            el('div', { class: 'choices' }, el('nav', { 'aria-label': 'Views' }, links), menu),
        ),
        /** @param {string} current */
        update(current) {
            applyTheme();
            links.forEach((link, index) =>
                tabs[index].id === current
                    ? link.setAttribute('aria-current', 'page')
                    : link.removeAttribute('aria-current'),
            );
            if (!menu) return;
            menu.value = chosenPart() ? setting('scope') : '';
            menu.classList.toggle('narrowed', Boolean(menu.value));
        },
    };
}
