/* The supervisor's one loop. */
#pragma once

#include "supervisor/limits/keeper.h"
#include "supervisor/listener.h"
#include "supervisor/relay.h"

/* Returns when the tree is over, or a signal asks to finish. `relay` is NULL unless we are the root's parent,
 * or our `keeper` is. */
void loop_run(struct tree *tree, struct listener *listener, struct relay *relay, struct keeper *keeper);
