/* Python's frames in the ledger.
 *
 * Each code object is logged once, and takes a run of frame numbers, one for each of its instructions. So the
 * runtime finds a frame's number by an addition, and only the supervisor decodes lines. */
#pragma once

#include "ledger/ledger.h"

enum {
    /* From here on, a site's frames are Python's. This one stands for C frames of the interpreter that were
     * left out, where no Python frame takes their place. */
    LEDGER_FRAME_INTERPRETER = 1 << 30,
    LEDGER_FRAME_LIMIT = INT32_MAX,
};

enum ledger_line_format { LINES_OF_3_9, LINES_OF_3_10, LINES_OF_3_11 };

struct ledger_code {
    struct ledger_record head;
    uint32_t first_frame, frame_count;
    int32_t first_line;
    uint32_t line_format;
    uint32_t table_size;
    char text[]; /* The line table, and then the function's name and the file's, each ending in NUL. */
};
