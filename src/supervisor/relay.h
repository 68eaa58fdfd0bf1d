/* Makes `memloupe run` transparent to signals: the program gets each one once, whether it was sent to
 * memloupe or to the whole process group. When the program stops, so does memloupe, which is the process
 * that the shell watches. */
#pragma once

#include "supervisor/witness.h"

#include <signal.h>
#include <stdbool.h>

struct error;

struct relay {
    int signals; /* Readable when one has come. */
    struct witness witness;
    bool program_had_terminal; /* In a group of its own, when it stopped. */
    bool program_is_gone;      /* And was when we last looked, so new signals were not meant for it. */
    sigset_t callers_mask;
    struct sigaction callers_child_action;
};

struct error *relay_open(struct relay *relay);
/* Puts back what the caller had set, for the program to inherit. */
void relay_restore(const struct relay *relay);
void relay_close(struct relay *relay);

/* Passes on the signals that have come. With no `program`, returns whether one asks to finish. */
bool relay_pass_on(struct relay *relay, int program);
/* Stops as the program has, by the signal `number`. Returns when either is continued, or a caller needs us.
 */
void relay_stop_with(struct relay *relay, int program, int number, const struct listener *listener);
