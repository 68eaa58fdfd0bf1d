/* The supervisor's socket: takes in ledgers, doorbells and `memloupe ctl`. A keeper has one too. */
#pragma once

#include "launch/channel.h"
#include "launch/session.h"
#include "ledger/message.h"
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

/* Whoever keeps one of its descriptors leaves -1 in the place; the others are closed. */
struct delivery {
    struct message message;
    struct ucred peer;
    bool is_ledger; /* From a process of this run. */
    int channel;
    int descriptors[CHANNEL_DESCRIPTOR_LIMIT];
};

typedef void delivery_handler(void *context, struct delivery *delivery);

/* Lets in at most `most` new callers, and hands on each message that has come. It never blocks. */
void listener_receive(struct listener *listener, size_t most, delivery_handler *handle, void *context);

/* Deals with all that is waiting, and never blocks. */
void listener_serve(struct listener *listener, struct tree *tree, struct control *control);
