/* The supervisor's one loop. */
#pragma once

#include "supervisor/listener.h"
#include "supervisor/relay.h"

/* Returns when the tree is over, or a signal asks to finish. `relay` is NULL unless we are the root's parent.
 */
void loop_run(struct tree *tree, struct listener *listener, struct relay *relay);
