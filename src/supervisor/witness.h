/* The witness is an idle member of our process group. The kernel does not say whether a signal was sent to us
 * or to the group, so the witness is asked whether it got it too. It also stands in for us while we are
 * stopped.
 */
#pragma once

#include <stdbool.h>

struct listener;

struct witness {
    int pid; /* Like the channel, -1 if it could not be started. */
    int channel;
};

/* It inherits the mask, so block the signals first. */
void witness_start(struct witness *witness);
void witness_dismiss(struct witness *witness);

/* Whether the signal is pending there too; it is not afterwards. */
bool witness_had_signal(const struct witness *witness, int number);

/* Until its next request, has it continue us if `program` is not stopped, or someone calls the listener. */
void witness_stand_in(const struct witness *witness, int program, const struct listener *listener);
void witness_stand_down(const struct witness *witness);
