#include "supervisor/limits/keeper.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/scoped.h"
#include "recording/writer.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

/* The pids in another namespace's /proc would be other processes'. */
static bool proc_is_ours(void)
{
    char link[16] = "";
    return readlink("/proc/self", link, sizeof link - 1) > 0 && strtol(link, NULL, 10) == getpid();
}

struct error *keeper_new(const struct limits *limits, const struct session *session, struct keeper **out)
{
    if (!proc_is_ours())
        return error_new("cannot measure the program, since /proc is not mounted for this pid namespace");
    struct listener inbox = { 0 };
    struct error *error =
        session ? listener_open_at(&inbox, session_keeper_address(session), session->token) : NULL;
    if (error)
        return error;
    *out = xmalloc(sizeof **out);
    **out = (struct keeper){ .channel = -1, .setup = { .limits = *limits, .inbox = inbox } };
    return NULL;
}

void keeper_free(struct keeper *keeper)
{
    if (!keeper)
        return;
    listener_close(&keeper->setup.inbox);
    close_descriptor(&keeper->channel);
    if (keeper->pid > 0)
        TEMP_FAILURE_RETRY(waitpid(keeper->pid, NULL, 0));
    free(keeper);
}

int keeper_start(struct keeper *keeper, void (*be_program)(void *), void *context)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    keeper->channel = ends[0];
    keeper->setup.channel = ends[1];
    keeper->pid = fork();
    if (keeper->pid == 0)
        watchdog_run(&keeper->setup, be_program, context);
    struct keeper_news news = { .number = keeper->pid < 0 ? -errno : -ECHILD };
    close(ends[1]);
    if (keeper->pid > 0)
        listener_leave(&keeper->setup.inbox);
    (void)!TEMP_FAILURE_RETRY(recv(keeper->channel, &news, sizeof news, 0));
    errno = -news.number;
    return news.number < 0 ? -1 : news.number;
}

/* False if there was no news. */
static bool hear(struct keeper *keeper, int flags)
{
    struct keeper_news news;
    ssize_t size = keeper->is_done ? 0 : TEMP_FAILURE_RETRY(recv(keeper->channel, &news, sizeof news, flags));
    if (size != sizeof news) {
        keeper->is_done |= size >= 0 || errno != EAGAIN;
        return false;
    }
    if (news.kind == NEWS_ROOT_ENDED) {
        keeper->root_has_ended = true;
        keeper->root_status = news.number;
    } else if (news.kind == NEWS_ROOT_STOPPED) {
        keeper->root_stop = news.number;
    } else if (news.kind == NEWS_STRAGGLER) {
        keeper->straggler = news.number;
    } else if (news.kind == NEWS_SIGNAL && getppid() > 1) {
        /* The program meant its parent, which without us is ours. */
        kill(getppid(), news.number);
    } else if (news.kind == NEWS_USAGE) {
        keeper->usage = news.usage;
        keeper->has_usage = keeper->is_done = true;
    }
    return true;
}

void keeper_listen(struct keeper *keeper)
{
    while (hear(keeper, MSG_DONTWAIT))
        continue;
}

bool keeper_root_status(struct keeper *keeper, bool is_known_to_have_ended, int *wait_status)
{
    while (is_known_to_have_ended && !keeper->root_has_ended && hear(keeper, 0))
        continue;
    *wait_status = keeper->root_has_ended ? keeper->root_status : W_EXITCODE(0, SIGKILL);
    return keeper->root_has_ended || keeper->is_done;
}

int keeper_straggler(const struct keeper *keeper)
{
    return keeper->is_done ? 0 : keeper->straggler;
}

struct error *keeper_finish(struct keeper *keeper, struct recording *recording)
{
    if (!keeper->is_done)
        send(keeper->channel, "", 1, MSG_NOSIGNAL);
    while (hear(keeper, 0))
        continue;
    if (!keeper->has_usage)
        return error_new("the process that enforces the limits was killed, so there is no verdict");
    RECORDING_ADD(recording, &keeper->usage);
    return NULL;
}
