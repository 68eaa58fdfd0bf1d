#include "runtime/gpu/pending.h"

#include "runtime/core/list.h"
#include "runtime/gpu/cuda.h"
#include "runtime/gpu/opencl.h"
#include "runtime/gpu/tables.h"

enum {
    TRACK_LIMIT = 256,
    /* For a program that never waits, a track is looked at whenever it has grown by so many commands. */
    COLLECT_EVERY = 32,
    COMMAND_LIMIT = 1 << 16,
};

struct node {
    struct command command;
    uint32_t next;
};

struct track {
    struct line line; /* Its driver is NULL once that has been unloaded. */
    uint32_t first, last, count;
    bool is_busy; /* A thread is asking the driver about a command that it has taken from here. */
};

static struct pending {
    struct track tracks[TRACK_LIMIT];
    _Atomic size_t track_count;
    struct list nodes; /* The first is not used. */
    uint32_t unused;
} pending;

static struct node *node_at(uint32_t index)
{
    return (struct node *)pending.nodes.items + index;
}

static uint32_t take_node(void)
{
    uint32_t index = pending.unused;
    if (index) {
        pending.unused = node_at(index)->next;
        return index;
    }
    KEEP_ERRNO;
    while (pending.nodes.count < COMMAND_LIMIT && list_add(&pending.nodes, sizeof(struct node)))
        if (pending.nodes.count > 1)
            return (uint32_t)pending.nodes.count - 1;
    return 0;
}

static void remove_first(struct track *track)
{
    uint32_t index = track->first;
    track->first = node_at(index)->next;
    track->count--;
    node_at(index)->next = pending.unused;
    pending.unused = index;
}

static struct track *track_of(struct line line)
{
    struct track *idle = NULL;
    for (struct track *track = pending.tracks; track < pending.tracks + pending.track_count; track++) {
        if (!track->count && !track->is_busy)
            idle = track;
        else if (track->line.driver == line.driver && track->line.owner == line.owner &&
                 track->line.stream == line.stream)
            return track;
    }
    if (!idle && pending.track_count < TRACK_LIMIT)
        idle = &pending.tracks[pending.track_count++];
    if (idle)
        idle->line = line;
    return idle;
}

static void release_events(const struct driver *driver, const struct command *command)
{
    if (driver->api == GPU_API_CUDA)
        cuda_release_events(driver, command);
    else
        driver->cl.release_event(command->end);
}

/* Returns how many commands the track now has, or 0 if there is no room. */
static uint32_t append(struct line line, struct command command)
{
    LOCK_GPU_TABLES;
    struct track *track = track_of(line);
    uint32_t index = track ? take_node() : 0;
    if (!index)
        return 0;
    *node_at(index) = (struct node){ .command = command };
    if (track->count)
        node_at(track->last)->next = index;
    else
        track->first = index;
    track->last = index;
    return ++track->count;
}

void pending_add(struct line line, struct command command)
{
    uint32_t count = append(line, command);
    if (!count)
        release_events(line.driver, &command);
    if (count % COLLECT_EVERY == 0)
        pending_collect(line.driver);
}

/* Gives the track's first command to this thread alone. An `owner` of 0 stands for all. */
static bool claim(struct track *track, const struct driver *driver, uintptr_t owner, struct command *command)
{
    LOCK_GPU_TABLES;
    if (!track->count || track->is_busy || track->line.driver != driver ||
        (owner && track->line.owner != owner))
        return false;
    track->is_busy = true;
    *command = node_at(track->first)->command;
    return true;
}

static void unclaim(struct track *track, bool is_done)
{
    LOCK_GPU_TABLES;
    track->is_busy = false;
    if (is_done)
        remove_first(track);
}

void pending_collect(const struct driver *driver)
{
    KEEP_ERRNO;
    for (struct track *track = pending.tracks; track < pending.tracks + pending.track_count; track++) {
        struct command command;
        for (bool is_done = true; is_done && claim(track, driver, 0, &command);) {
            is_done = driver->api == GPU_API_CUDA ? cuda_count_command(driver, &command)
                                                  : opencl_count_command(driver, &command);
            unclaim(track, is_done);
            if (is_done)
                release_events(driver, &command);
        }
    }
}

void pending_drop(const struct driver *driver, uintptr_t owner, bool release)
{
    for (struct track *track = pending.tracks; track < pending.tracks + pending.track_count; track++) {
        for (struct command command; claim(track, driver, owner, &command);) {
            unclaim(track, true);
            if (release)
                release_events(driver, &command);
        }
    }
}

bool pending_has(uintptr_t event)
{
    LOCK_GPU_TABLES;
    for (const struct track *track = pending.tracks; track < pending.tracks + pending.track_count; track++)
        for (uint32_t index = track->count ? track->first : 0; index; index = node_at(index)->next)
            if (node_at(index)->command.end == event)
                return true;
    return false;
}

/* Its caller holds the other lock, which is taken inside ours, so these few commands are just left behind. */
void pending_forget_driver(const struct driver *driver)
{
    for (size_t i = 0; i < pending.track_count; i++)
        if (pending.tracks[i].line.driver == driver)
            pending.tracks[i].line.driver = NULL;
}

void pending_reset(void)
{
    pending = (struct pending){ 0 };
}
