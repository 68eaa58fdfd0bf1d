/* The supervisor's socket: takes in ledgers, doorbells and `memloupe ctl`. */
#pragma once

#include "launch/session.h"
#include "supervisor/control.h"

struct caller {
    int channel;
    uint64_t since;
};

struct listener {
    int socket;
    uint64_t token;
    VECTOR(struct caller) callers; /* Connected, with their message yet to come. */
};

/* Fills in the session's address, token and user. */
struct error *listener_open(struct listener *listener, struct session *session);
void listener_close(struct listener *listener);

/* Deals with all that is waiting, and never blocks. */
void listener_serve(struct listener *listener, struct tree *tree, struct control *control);
