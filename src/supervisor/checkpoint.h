/* Saves the recording now and then while the run goes on, so that it outlives a SIGKILL of everything.
 *
 * A forked copy of the supervisor does it. The copy can finish the recording as if the run had ended, without
 * changing ours, and it holds up neither the sampling nor the end of the run, at which it is killed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct tree;

/* A zeroed one has saved nothing yet. */
struct checkpoint {
    int saver; /* Its pid, or 0. */
    uint64_t begun, due;
    bool has_given_way; /* Since a save last ran to its end. */
};

/* Once the program has been started. */
void checkpoint_prepare(const struct tree *tree);
void checkpoint_save_if_due(struct checkpoint *checkpoint, struct tree *tree);
/* Afterwards no save is under way that could replace a later one. */
void checkpoint_cancel(struct checkpoint *checkpoint, const struct tree *tree);
/* Before very many records are added, which could not leave memory during a save. It cancels that save, but
 * never two in a row. */
void checkpoint_give_way(struct checkpoint *checkpoint, const struct tree *tree);
