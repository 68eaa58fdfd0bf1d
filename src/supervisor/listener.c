#include "supervisor/listener.h"

#include "base/error.h"
#include "base/scoped.h"
#include "supervisor/proc.h"

#include <errno.h>
#include <sys/random.h>
#include <sys/resource.h>

/* Any user can connect, so silent callers are limited in number and time. */
enum { CALLER_LIMIT = 512, LEAST_DESCRIPTORS = 16 };
static const uint64_t caller_patience = 60000000000;

struct error *listener_open(struct listener *listener, struct session *session)
{
    *listener = (struct listener){ .socket = -1 };
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_max < LEAST_DESCRIPTORS)
        return error_new("memloupe needs %d file descriptors, and the hard limit (ulimit -n) is %d",
                         LEAST_DESCRIPTORS, (int)limit.rlim_max);
    uint64_t secrets[2];
    if (getrandom(secrets, sizeof secrets, 0) != sizeof secrets)
        return error_errno(errno, "cannot get random numbers");
    session->address = secrets[0];
    session->token = listener->token = secrets[1];
    session->user = geteuid();
    listener->socket = channel_listen(session->address);
    return listener->socket < 0 ? error_errno(errno, "cannot open a socket for the program to report to")
                                : NULL;
}

void listener_close(struct listener *listener)
{
    close_descriptor(&listener->socket);
    VECTOR_EACH (caller, &listener->callers)
        close(caller->channel);
    free(listener->callers.items);
    *listener = (struct listener){ .socket = -1 };
}

/* False if the message has not come yet. Otherwise the channel has been closed or handed on. */
static bool hear(const struct listener *listener, int channel, delivery_handler *handle, void *context)
{
    struct delivery delivery = { .channel = channel };
    const struct message *message = &delivery.message;
    bool received = channel_receive(channel, &delivery.message, sizeof *message, delivery.descriptors);
    if (!received && errno == EAGAIN)
        return false;
    if (received && channel_peer(channel, &delivery.peer)) {
        delivery.is_ledger = message->type == MESSAGE_LEDGER && message->token == listener->token;
        handle(context, &delivery);
    }
    close_descriptor(&delivery.descriptors[0]);
    close_descriptor(&delivery.descriptors[1]);
    close_descriptor(&delivery.channel);
    return true;
}

static void hear_callers(struct listener *listener, delivery_handler *handle, void *context)
{
    size_t kept = 0;
    size_t left = listener->callers.count;
    VECTOR_EACH (caller, &listener->callers) {
        bool is_crowded = kept + left-- > CALLER_LIMIT;
        if (hear(listener, caller->channel, handle, context))
            continue;
        if (is_crowded || ledger_now() > caller->since + caller_patience)
            close(caller->channel);
        else
            listener->callers.items[kept++] = *caller;
    }
    listener->callers.count = kept;
}

void listener_receive(struct listener *listener, size_t most, delivery_handler *handle, void *context)
{
    /* In order of arrival, which puts each image after its parent and after the one that it replaced; and one
     * at a time, which leaves descriptors for what they bring. */
    for (int channel = listener->socket; channel >= 0 && most--;) {
        channel = accept4(listener->socket, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (channel >= 0)
            VECTOR_PUSH(&listener->callers, (struct caller){ channel, ledger_now() });
        hear_callers(listener, handle, context);
    }
}

struct service {
    struct tree *tree;
    struct control *control;
};

static void serve(void *context, struct delivery *delivery)
{
    const struct service *service = context;
    uint32_t type = delivery->message.type;
    if (delivery->is_ledger) {
        tree_add_ledger(service->tree, delivery->peer.pid, delivery->descriptors[0],
                        proc_keep_if_spare(delivery->descriptors[1]));
        delivery->descriptors[1] = -1;
    } else if ((type == MESSAGE_SCAN || type == MESSAGE_ORDER) &&
               (delivery->peer.uid == geteuid() || delivery->peer.uid == 0)) {
        control_add_request(service->control, service->tree, delivery->channel, &delivery->message);
        delivery->channel = -1;
    }
}

void listener_serve(struct listener *listener, struct tree *tree, struct control *control)
{
    listener_receive(listener, SIZE_MAX, serve, &(struct service){ tree, control });
}
