#include "supervisor/listener.h"

#include "base/error.h"
#include "base/scoped.h"
#include "launch/channel.h"
#include "ledger/message.h"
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
static bool hear(const struct listener *listener, int channel, struct tree *tree, struct control *control)
{
    struct message message;
    int descriptors[CHANNEL_DESCRIPTOR_LIMIT];
    struct ucred peer;
    bool received = channel_receive(channel, &message, sizeof message, descriptors);
    if (!received && errno == EAGAIN)
        return false;
    received = received && channel_peer(channel, &peer);
    if (received && message.type == MESSAGE_LEDGER && message.token == listener->token) {
        tree_add_ledger(tree, peer.pid, descriptors[0], proc_keep_if_spare(descriptors[1]));
        descriptors[1] = -1;
    } else if (received && (message.type == MESSAGE_SCAN || message.type == MESSAGE_ORDER) &&
               (peer.uid == geteuid() || peer.uid == 0)) {
        control_add_request(control, tree, channel, &message);
        channel = -1;
    }
    close_descriptor(&descriptors[0]);
    close_descriptor(&descriptors[1]);
    close_descriptor(&channel);
    return true;
}

static void hear_callers(struct listener *listener, struct tree *tree, struct control *control)
{
    size_t kept = 0;
    size_t left = listener->callers.count;
    VECTOR_EACH (caller, &listener->callers) {
        bool is_crowded = kept + left-- > CALLER_LIMIT;
        if (hear(listener, caller->channel, tree, control))
            continue;
        if (is_crowded || tree_now(tree) > caller->since + caller_patience)
            close(caller->channel);
        else
            listener->callers.items[kept++] = *caller;
    }
    listener->callers.count = kept;
}

void listener_serve(struct listener *listener, struct tree *tree, struct control *control)
{
    /* In order of arrival, which puts each image after its parent and after the one that it replaced. */
    for (;;) {
        int channel = accept4(listener->socket, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (channel >= 0)
            VECTOR_PUSH(&listener->callers, (struct caller){ channel, tree_now(tree) });
        hear_callers(listener, tree, control);
        if (channel < 0)
            return;
    }
}
