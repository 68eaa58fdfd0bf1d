/* `memloupe watch PID`: asks for a frame twice a second, and waits for that, a key or a snapshot at once. */
#include "base/scoped.h"
#include "cli/console.h"
#include "cli/options.h"
#include "cli/values.h"
#include "cli/watch/screen.h"
#include "cli/watch/snapshot.h"

#include <poll.h>
#include <time.h>

enum { INTERVAL = 500, PATIENCE = 2000 }; /* In milliseconds. */

struct watch {
    struct live_source source;
    struct dashboard board;
    struct screen screen;
    struct snapshot snapshot;
    int channel; /* While a frame is on its way; else -1. */
    uint64_t asked_line;
    int64_t asked_at, due;
    enum live_state state;
    char *trouble; /* With the last request. */
    char *news;    /* Of the last snapshot. */
};

static int64_t milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static struct error *ask(struct watch *watch)
{
    watch->asked_line = watch->screen.opened;
    watch->asked_at = milliseconds();
    return live_ask(&watch->source, watch->asked_line, &watch->channel);
}

static struct error *receive(struct watch *watch)
{
    SCOPED(close_descriptor) int channel = watch->channel;
    watch->channel = -1;
    SCOPED(drop_live_frame) struct live_frame frame = { 0 };
    struct error *error = live_receive(&watch->source, channel, &frame);
    if (error)
        return error;
    dashboard_update(&watch->board, &frame);
    watch->screen.awaits_stacks = watch->asked_line != watch->screen.opened;
    return NULL;
}

/* It may pass, as during an exec. */
static void note_trouble(struct watch *watch, struct error *error)
{
    free(watch->trouble);
    watch->trouble = error ? xstrdup(error_message(error)) : NULL;
    error_free(error);
}

static void note_news(struct watch *watch, char *news)
{
    if (!news)
        return;
    free(watch->news);
    watch->news = news;
}

static void ask_if_due(struct watch *watch)
{
    if (milliseconds() < watch->due)
        return;
    watch->due = milliseconds() + INTERVAL;
    if (watch->state != LIVE_ENDED)
        watch->state = live_state_of(watch->board.frame.totals.pid);
    /* A request would wake a supervisor that has stopped with its program. */
    struct error *error = watch->state == LIVE_RUNNING && watch->channel < 0 ? ask(watch) : NULL;
    if (error)
        note_trouble(watch, error);
}

static const char *status_of(const struct watch *watch)
{
    if (watch->state == LIVE_ENDED)
        return "The process has ended. These are the last figures that were seen.";
    if (watch->state == LIVE_STOPPED)
        return "The process is stopped.";
    if (watch->channel >= 0 && milliseconds() - watch->asked_at > PATIENCE)
        return "Waiting for the memloupe that records it, which is busy or stopped.";
    return watch->trouble ? watch->trouble : watch->news;
}

/* False if the user is done. */
static bool take_keys(struct watch *watch)
{
    for (enum wish wish; (wish = screen_take_key(&watch->screen, &watch->board));) {
        if (wish == WISH_QUIT)
            return false;
        if (wish == WISH_STACKS)
            watch->due = 0;
        if (wish == WISH_SNAPSHOT && watch->state != LIVE_ENDED)
            note_news(watch, snapshot_begin(&watch->snapshot, watch->board.frame.totals.pid));
    }
    return true;
}

static void show(struct watch *watch)
{
    watch->due = watch->asked_at + INTERVAL;
    do {
        ask_if_due(watch);
        screen_draw(&watch->screen, &watch->board, status_of(watch));
        struct pollfd events[] = { { .fd = STDIN_FILENO, .events = POLLIN },
                                   { .fd = watch->channel, .events = POLLIN },
                                   { .fd = watch->snapshot.child ? watch->snapshot.output : -1,
                                     .events = POLLIN } };
        int64_t left = watch->due - milliseconds();
        poll(events, COUNT_OF(events), left > 0 ? (int)left : 0);
        if (events[0].revents & (POLLHUP | POLLERR | POLLNVAL))
            return;
        if (events[1].revents)
            note_trouble(watch, receive(watch));
        if (events[2].revents)
            note_news(watch, snapshot_advance(&watch->snapshot));
    } while (take_keys(watch));
}

int main(int count, char **arguments)
{
    struct watch watch = { .channel = -1 };
    int pid = 0;
    struct error *error =
        count == 2 ? parse_number(arguments[1], &pid) : error_new("use `memloupe watch PID`");
    if (!error)
        error = live_find(pid, &watch.source);
    if (!error)
        error = ask(&watch);
    if (!error)
        error = receive(&watch);
    if (!error)
        error = screen_open();
    if (!error) {
        show(&watch);
        screen_close(&watch.screen);
    }
    drop_dashboard(&watch.board);
    drop_text(&watch.snapshot.printed);
    free(watch.trouble);
    free(watch.news);
    return error ? console_fail(error, EXIT_USAGE) : 0;
}
