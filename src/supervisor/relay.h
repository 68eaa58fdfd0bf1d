/* Makes `memloupe run` transparent to signals: the program gets each one once, whether it was sent to
 * memloupe or to the whole process group. The kernel does not say which it was, so an idle member of the
 * group, the witness, is asked whether it got the signal too. */
#pragma once

#include <signal.h>
#include <stdbool.h>

struct error;

struct relay {
    int signals; /* Readable when one has come. */
    int witness;
    int witness_channel;
    sigset_t callers_mask;
    struct sigaction callers_child_action;
};

struct error *relay_open(struct relay *relay);
/* Puts back what the caller had set, for the program to inherit. */
void relay_restore(const struct relay *relay);
void relay_close(struct relay *relay);

/* Passes on the signals that have come. With no `program`, returns whether one asks to finish. */
bool relay_pass_on(struct relay *relay, int program);
