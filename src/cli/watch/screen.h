/* Draws the board in the terminal, and turns keys into what the user wants. Only this file knows ncurses.
 * All text is made printable on its way, so that a symbol cannot control the terminal. */
#pragma once

#include "cli/watch/dashboard.h"

/* Where the user is. A zeroed one shows the table from its top. */
struct screen {
    uint64_t chosen;    /* The key of the line that the cursor follows, or 0 to stay in its row. */
    size_t cursor, top; /* Rows of the table. */
    uint64_t opened;    /* The key of the line whose stacks are shown, or 0. */
    char *opened_place;
    bool awaits_stacks; /* The frame is from before it was opened. */
    size_t stacks_top;
};

enum wish { WISH_NONE, WISH_REDRAW, WISH_STACKS, WISH_SNAPSHOT, WISH_QUIT };

struct error *screen_open(void);
void screen_close(struct screen *screen);
/* `status` may be NULL. */
void screen_draw(struct screen *screen, const struct dashboard *board, const char *status);
/* Deals with one key, if one is waiting. */
enum wish screen_take_key(struct screen *screen, struct dashboard *board);
