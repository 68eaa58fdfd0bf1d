/* What `memloupe watch` asks of the supervisor that records a process, and what it gets.
 *
 * A frame is the process as it is now: its totals, and what each source line holds. The supervisor reads that
 * from the ledger's rows, so the process notices nothing. Frames have no history; the watcher compares them.
 * Asking and receiving are two steps, since the supervisor may be busy, or stopped along with its program. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

struct error;
struct recording;

/* How stacks are grouped and worded, which the supervisor cannot know. The texts are the caller's to free. */
struct live_wording {
    void (*find_lines)(struct recording *recording, const uint32_t *stacks, uint64_t *keys, size_t count);
    void (*name_lines)(struct recording *recording, const uint32_t *stacks, char **names, size_t count);
    char *(*describe_stack)(struct recording *recording, uint32_t stack, uint64_t bytes);
};

struct live_totals {
    uint32_t process; /* Changes at an exec. */
    int32_t pid;
    uint64_t time; /* Since the process began. */
    uint64_t heap, peak, resident;
    /* The rest, and the lines, are from this time. With very many stacks it is not that of every frame. */
    uint64_t rows_time;
    uint64_t allocations, allocated;
    uint64_t sample_interval; /* If it is not 0, the figures are estimates. */
};

/* The blocks of one type that one line holds. */
struct live_line {
    uint64_t key; /* Never 0. */
    uint64_t bytes, blocks;
    const char *place, *type;
};

/* Works with SCOPED(drop_live_frame). Its texts are raw bytes, and never NULL. */
struct live_frame {
    struct live_totals totals;
    const char *program;
    const char *stacks; /* The largest of the line that was asked about, as lines of text. */
    VECTOR(struct live_line) lines;
    char *storage;
};

struct live_source {
    int pid;
    uint64_t address;
};

struct error *live_find(int pid, struct live_source *source);
/* `line` is a key, or 0. The channel becomes readable when the answer is there. */
struct error *live_ask(const struct live_source *source, uint64_t line, int *channel);
struct error *live_receive(const struct live_source *source, int channel, struct live_frame *frame);
void drop_live_frame(struct live_frame *frame);

enum live_state { LIVE_RUNNING, LIVE_STOPPED, LIVE_ENDED };

enum live_state live_state_of(int pid);
