// Bad frees, wrong accesses and crashes, in the order of `memloupe leaks`.
import { placeOf } from './code.js';
import { placeColumn } from './columns.js';
import { badge, card, el, prose } from './dom.js';
import { formatCount } from './format.js';
import { scope } from './scope.js';
import { stackDetails } from './stacks.js';
import { dataTable } from './table.js';

/** @param {import('./data.js').Fault} fault @param {string} id */
const faultDetails = (fault, id) => [
    el('p', {}, prose(fault.explanation)),
    scope.run.processes > 1 && el('p', {}, `In ${fault.process}.`),
    fault.isAtOnce && stackDetails(fault.stack, id),
    fault.freedBy !== null && el('p', {}, 'The block was freed by:'),
    stackDetails(fault.freedBy, `${id}-freed`),
    fault.allocatedBy !== null && el('p', {}, 'The block was allocated by:'),
    stackDetails(fault.allocatedBy, `${id}-allocated`),
];

export const errorsCard = () =>
    scope.errors.count > 0 &&
    card(
        'Errors',
        dataTable({
            name: 'bad-',
            listing: scope.errors,
            empty: '',
            command: 'leaks',
            details: faultDetails,
            columns: [
                { id: 'kind', title: 'Kind', value: (row) => row.phrase, cell: (row) => badge(row.phrase, 'definite') },
                placeColumn('Where', (row) => placeOf(row.stack)),
                { id: 'count', title: 'Times', value: (row) => row.count, format: formatCount },
            ],
        }),
    );
