/* The supervisor's socket. Each message comes on a connection of its own.
 *
 * A new process image sends the descriptor of its ledger, and later those of the libraries that it loads.
 * A process that waits for an answer connects only to wake us. `memloupe ctl` sends its requests here too.
 * The keeper of a run with limits has a listener of its own. */
#pragma once

#include "launch/channel.h"
#include "launch/session.h"
#include "ledger/message.h"
#include "supervisor/control.h"

struct caller {
    int channel;
    uint64_t since;
};

enum { LISTENER_SOCKETS = 2 };

struct listener {
    bool is_open;
    int sockets[LISTENER_SOCKETS]; /* The abstract one, and its twin or -1. */
    enum channel_place twins_place;
    uint64_t address, token;
    VECTOR(struct caller) callers; /* Connected, with their message yet to be read. */
};

/* Fills in the session's address, token and user. */
struct error *listener_open(struct listener *listener, struct session *session);
struct error *listener_open_at(struct listener *listener, uint64_t address, uint64_t token);
/* Takes over a socket of the same name in another network namespace. */
void listener_replace_twin(struct listener *listener, int socket);
void listener_close(struct listener *listener);
/* Closes this process's copy of a listener that another goes on with. */
void listener_leave(struct listener *listener);

/* One to wait on, or -1. */
static inline int listener_socket(const struct listener *listener, size_t index)
{
    return listener->is_open ? listener->sockets[index] : -1;
}

/* Whoever keeps one of its descriptors leaves -1 in the place; the others are closed. */
struct delivery {
    struct message message;
    struct ucred peer;
    bool has_token; /* From a process of this run. */
    int channel;
    int descriptors[CHANNEL_DESCRIPTOR_LIMIT];
};

typedef void delivery_handler(void *context, struct delivery *delivery);

/* Lets in at most `most` new callers, and hands on each message that has come. It never blocks. */
void listener_receive(struct listener *listener, size_t most, delivery_handler *handle, void *context);

/* The same for libraries or graphs alone, which jump the queue. A handler of other messages may call it. */
void listener_receive_files(struct listener *listener, enum message_type type, delivery_handler *handle,
                            void *context);

/* Deals with all that is waiting, and never blocks. */
void listener_serve(struct listener *listener, struct tree *tree, struct control *control);
