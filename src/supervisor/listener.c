#include "supervisor/listener.h"

#include "base/error.h"
#include "base/scoped.h"
#include "launch/inspect.h"
#include "supervisor/library_files.h"
#include "supervisor/proc.h"

#include <errno.h>
#include <poll.h>
#include <sys/random.h>
#include <sys/resource.h>

/* Any user can connect, so silent callers are limited in number and time. */
enum { CALLER_LIMIT = 512, LEAST_DESCRIPTORS = 16 };
static const uint64_t caller_patience = 60000000000;

struct error *listener_open(struct listener *listener, struct session *session)
{
    *listener = (struct listener){ 0 };
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_max < LEAST_DESCRIPTORS)
        return error_new("memloupe needs %d file descriptors, and the hard limit (ulimit -n) is %d",
                         LEAST_DESCRIPTORS, (int)limit.rlim_max);
    uint64_t secrets[2];
    if (getrandom(secrets, sizeof secrets, 0) != sizeof secrets)
        return error_errno(errno, "cannot get random numbers");
    session->address = secrets[0];
    session->token = secrets[1];
    session->user = geteuid();
    return listener_open_at(listener, session->address, session->token);
}

struct error *listener_open_at(struct listener *listener, uint64_t address, uint64_t token)
{
    int socket = channel_listen(address, CHANNEL_ABSTRACT);
    if (socket < 0)
        return error_errno(errno, "cannot open a socket for the program to report to");
    *listener =
        (struct listener){ .is_open = true, .sockets = { socket, -1 }, .address = address, .token = token };
    /* Few runs need the twin, so it must not take the last descriptors. */
    for (enum channel_place place = CHANNEL_ABSTRACT + 1;
         place < CHANNEL_PLACE_COUNT && listener->sockets[1] < 0 && socket < getdtablesize() / 4; place++) {
        listener->sockets[1] = channel_listen(address, place);
        listener->twins_place = place;
    }
    return NULL;
}

void listener_leave(struct listener *listener)
{
    for (size_t i = 0; listener->is_open && i < LISTENER_SOCKETS; i++)
        close_descriptor(&listener->sockets[i]);
    VECTOR_EACH (caller, &listener->callers)
        close_descriptor(&caller->channel);
    free(listener->callers.items);
    *listener = (struct listener){ 0 };
}

void listener_replace_twin(struct listener *listener, int socket)
{
    if (listener->sockets[1] >= 0)
        channel_unlink(listener->address, listener->twins_place);
    close_descriptor(&listener->sockets[1]);
    listener->sockets[1] = socket;
    listener->twins_place = CHANNEL_ABSTRACT;
}

void listener_close(struct listener *listener)
{
    if (listener_socket(listener, 1) >= 0)
        channel_unlink(listener->address, listener->twins_place);
    listener_leave(listener);
}

/* Does nothing if the message has not come yet. Otherwise the channel is closed or handed on, and the caller
 * is left with -1. */
static void hear(struct listener *listener, size_t index, delivery_handler *handle, void *context)
{
    struct delivery delivery = { .channel = listener->callers.items[index].channel };
    const struct message *message = &delivery.message;
    bool is_identified = channel_peer(delivery.channel, &delivery.peer);
    /* We never call ourselves, so this is gVisor's answer. */
    bool is_disguised = delivery.peer.pid == getpid();
    if (is_disguised) {
        delivery.peer = (struct ucred){ .uid = (uid_t)-1 };
        channel_pass_identity(delivery.channel);
    }
    bool received = channel_receive(delivery.channel, &delivery.message, sizeof *message,
                                    delivery.descriptors, &delivery.peer);
    if (!received && errno == EAGAIN)
        return;
    listener->callers.items[index].channel = -1;
    if (received && is_identified) {
        delivery.has_token = message->token == listener->token;
        if (is_disguised)
            delivery.peer.pid = message->sender;
        handle(context, &delivery);
    }
    close_descriptor(&delivery.descriptors[0]);
    close_descriptor(&delivery.descriptors[1]);
    close_descriptor(&delivery.channel);
}

static void hear_callers(struct listener *listener, delivery_handler *handle, void *context)
{
    /* By index, since a handler may let more callers in. */
    for (size_t i = 0; i < listener->callers.count; i++)
        if (listener->callers.items[i].channel >= 0)
            hear(listener, i, handle, context);
    size_t kept = 0;
    size_t left = 0;
    VECTOR_EACH (caller, &listener->callers)
        left += caller->channel >= 0;
    VECTOR_EACH (caller, &listener->callers) {
        if (caller->channel < 0)
            continue;
        if (kept + left-- > CALLER_LIMIT || ledger_now() > caller->since + caller_patience)
            close(caller->channel);
        else
            listener->callers.items[kept++] = *caller;
    }
    listener->callers.count = kept;
}

static int accept_from(int socket)
{
    return socket < 0 ? -1 : accept4(socket, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
}

/* The kernel makes and destroys a whole socket for each accept that finds nobody, and a poll is far cheaper.
 */
static bool may_have_caller(const struct listener *listener)
{
    struct pollfd sockets[LISTENER_SOCKETS];
    for (size_t i = 0; i < LISTENER_SOCKETS; i++)
        sockets[i] = (struct pollfd){ .fd = listener_socket(listener, i), .events = POLLIN };
    return poll(sockets, LISTENER_SOCKETS, 0) != 0;
}

/* Returns the channel of the caller that it has added, or -1. */
static int let_in(struct listener *listener)
{
    if (!may_have_caller(listener))
        return -1;
    int channel = accept_from(listener_socket(listener, 0));
    if (channel < 0 && (channel = accept_from(listener_socket(listener, 1))) >= 0) {
        /* Its parent may have come to the first socket since we looked there. */
        for (int earlier; (earlier = accept_from(listener->sockets[0])) >= 0;)
            VECTOR_PUSH(&listener->callers, (struct caller){ earlier, ledger_now() });
    }
    if (channel >= 0)
        VECTOR_PUSH(&listener->callers, (struct caller){ channel, ledger_now() });
    return channel;
}

void listener_receive(struct listener *listener, size_t most, delivery_handler *handle, void *context)
{
    /* In order of arrival, which puts each image after its parent and after the one that it replaced; and one
     * at a time, which leaves descriptors for what they bring. */
    hear_callers(listener, handle, context);
    while (most-- && let_in(listener) >= 0)
        hear_callers(listener, handle, context);
}

static bool brings(int channel, enum message_type type)
{
    struct message message;
    return channel >= 0 && recv(channel, &message, sizeof message, MSG_PEEK) == sizeof message &&
           message.type == type;
}

void listener_receive_files(struct listener *listener, enum message_type type, delivery_handler *handle,
                            void *context)
{
    /* The other callers wait with a descriptor each, and their ledgers will need some too. */
    size_t next = 0;
    for (int newest = 0; newest >= 0;) {
        newest = newest < getdtablesize() / 2 ? let_in(listener) : -1;
        for (; next < listener->callers.count; next++)
            if (brings(listener->callers.items[next].channel, type))
                hear(listener, next, handle, context);
    }
}

struct service {
    struct tree *tree;
    struct control *control;
};

static void take_refusal(struct tree *tree, const struct delivery *delivery)
{
    char cause[512] = "";
    const struct message *message = &delivery->message;
    /* Inside a pid namespace, only the sender's own number can be translated. */
    int pid = message->pid == message->sender ? delivery->peer.pid : message->pid;
    if (pread(delivery->descriptors[0], cause, sizeof cause - 1, 0) > 0 &&
        obstacle_allows_injection(message->action))
        tree_note_refusal(tree, pid, message->action, cause);
}

static void serve(void *context, struct delivery *delivery)
{
    const struct service *service = context;
    uint32_t type = delivery->message.type;
    if (type == MESSAGE_LEDGER && delivery->has_token) {
        tree_add_ledger(service->tree, delivery->peer.pid, delivery->descriptors[0],
                        proc_keep_if_spare(delivery->descriptors[1]));
        delivery->descriptors[1] = -1;
    } else if (type == MESSAGE_PATCHES && delivery->has_token) {
        patch_service_answer(&service->tree->run.patches, delivery);
    } else if (type == MESSAGE_REFUSAL && delivery->has_token) {
        take_refusal(service->tree, delivery);
    } else if (type == MESSAGE_LIBRARY) {
        library_files_take(service->tree->run.libraries, delivery);
    } else if (type == MESSAGE_GRAPH) {
        graph_files_keep(service->tree->run.graphs, delivery);
    } else if ((type == MESSAGE_SCAN || type == MESSAGE_ORDER || type == MESSAGE_WATCH) &&
               (delivery->peer.uid == geteuid() || delivery->peer.uid == 0)) {
        control_add_request(service->control, service->tree, delivery->channel, &delivery->message);
        delivery->channel = -1;
    }
}

void listener_serve(struct listener *listener, struct tree *tree, struct control *control)
{
    listener_receive(listener, SIZE_MAX, serve, &(struct service){ tree, control });
}
