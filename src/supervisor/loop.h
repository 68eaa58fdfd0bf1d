/* The supervisor's one loop, which runs until every process of the run has ended.
 *
 * Each round waits briefly for a connection, a signal or the end of a process. It then takes in new
 * ledgers, reads what is new in all of them, samples the timeline, and finishes the processes that have
 * ended. So most of the work is done while the program still runs. */
#pragma once

#include "supervisor/control.h"
#include "supervisor/limits/keeper.h"
#include "supervisor/listener.h"
#include "supervisor/relay.h"

/* Ends the recording of processes that go on. It is asked after each round, which its descriptor cuts short.
 */
struct steward {
    int descriptor;
    bool (*is_done)(void *context, struct control *control);
    void *context;
};

/* `steward` may be NULL. Returns when the tree is over, or a signal asks to finish. `relay` is NULL unless we
 * are the root's parent, or our `keeper` is. */
void loop_run(struct tree *tree, struct listener *listener, struct relay *relay, struct keeper *keeper,
              const struct steward *steward);
