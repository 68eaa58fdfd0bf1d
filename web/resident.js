// Where the resident memory is, as `memloupe maps` prints it, and what would make it smaller.
import { switcher, toolbar } from './controls.js';
import { card, el, emptyNote, meter, remark } from './dom.js';
import { formatSize } from './format.js';
import { largestRemark, scope } from './scope.js';
import { stackDetails } from './stacks.js';
import { settingAmong } from './state.js';
import { dataTable, listingOf } from './table.js';

/** @typedef {{resident: number, size: number}} Extent */

/** @type {import('./table.js').Column<Extent>[]} */
const extentColumns = [
    { id: 'resident', title: 'Resident', value: (row) => row.resident, format: formatSize },
    {
        id: 'size',
        title: 'Size',
        meaning: 'The address space, resident or not',
        value: (row) => row.size || null,
        format: formatSize,
    },
];

/** @param {import('./data.js').Region} region @param {string} id */
const regionDetails = (region, id) => [stackDetails(region.stack, id) || remark('It has no stack.')];

/** @param {import('./data.js').Section} section */
const regionTable = ({ kind, details }) =>
    dataTable({
        name: `${kind}-`,
        listing: details,
        first: 10,
        empty: kind === 'live' ? 'Lines, Types and Owners divide this part.' : 'This part is not divided further.',
        command: 'maps',
        details: details.rows.some((row) => row.stack !== null) ? regionDetails : undefined,
        columns: [
            { id: 'name', title: 'What', kind: 'wide name', value: (row) => row.name.join(' ') },
            ...extentColumns,
        ],
    });

/** @param {import('./data.js').Account} account @param {boolean} isResident */
const sectionTable = (account, isResident) =>
    dataTable({
        name: isResident ? '' : 'idle-',
        listing: listingOf(account.sections.filter((section) => section.isResident === isResident)),
        key: (section) => section.kind,
        empty: '',
        details: (section) => [regionTable(section)],
        columns: [
            { id: 'part', title: 'Part', kind: 'wide', value: (section) => section.heading },
            ...extentColumns,
            {
                id: 'share',
                title: 'Share',
                value: (section) => section.resident,
                format: String,
                cell: (section) => isResident && meter(section.resident / account.resident),
            },
        ],
    });

/** @param {import('./data.js').Account} account */
const remedyCard = ({ remedies }) =>
    remedies.length > 0 &&
    card(
        'What would help',
        dataTable({
            name: 'remedy-',
            listing: listingOf(remedies),
            empty: '',
            columns: [
                { id: 'text', title: 'Remedy', kind: 'wide', value: (remedy) => remedy.text },
                { id: 'gain', title: 'Saves up to', value: (remedy) => remedy.gain, format: formatSize },
            ],
        }),
    );

const NO_ACCOUNT =
    'There is no account of resident memory. It is taken when a tracked process ends, and by ' +
    '`memloupe ctl PID snapshot`; but not with `--sample`, after SIGKILL or in an emulator.';

export function residentView() {
    const moments = /** @type {('end'|'peak')[]} */ (['end', 'peak']).filter((moment) => scope.resident[moment]);
    const account = scope.resident[settingAmong('moment', moments)];
    if (!account) return [card('Resident memory', emptyNote(NO_ACCOUNT))];
    const choices = moments.map((value) => ({ value, title: `At the ${value}` }));
    const total = el(
        'p',
        { class: 'total' },
        el('b', {}, formatSize(account.resident)),
        ` in all, by the kernel's count${account.isNarrowed ? ', unfiltered' : ''}: ${account.process}, `,
        `${account.moment}.`,
    );
    return [
        remedyCard(account),
        card(
            'Resident memory',
            toolbar(switcher('moment', 'Moment', choices), total),
            sectionTable(account, true),
            account.nearness.map((line) => remark(line.replace('--peak', '"At the peak"'))),
            account.isNarrowed && remark('Only mappings, pinned pages and untouched blocks can be filtered.'),
            largestRemark(account.process, account.accounts),
        ),
        account.sections.some((section) => !section.isResident) &&
            card('Asked for, but not resident', sectionTable(account, false)),
    ];
}
