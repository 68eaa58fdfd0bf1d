/* What starting a program and attaching to one have in common. */
#pragma once

#include "launch/session.h"
#include "supervisor/loop.h"

/* Fills in what the configuration alone decides. */
void session_configure(struct session *session, const struct supervisor_config *config);
/* Runs the loop for a tree that has its root, and closes the listener. */
void supervise_tree(struct tree *tree, struct listener *listener, struct relay *relay, struct keeper *keeper,
                    const struct steward *steward);
