/* Reads a recording, whether it is a file or still being built. A file is not trusted: what is damaged reads
 * as absent, and recording_error() then says so. */
#pragma once

#include "base/figure.h"
#include "recording/writer.h"

/* The file is never changed; additions reach the disk only through recording_write(). */
struct error *recording_open(const char *path, struct recording **out);
struct error *recording_open_descriptor(int descriptor, struct recording **out);

enum { EVERY_OWNER = 0 };

/* Goes through the records of one type whose first member is `owner`, or through all in order of that member:
 *
 *     struct site_record site;
 *     SCOPED(drop_cursor) struct record_cursor *sites = RECORDING_READ(recording, &site, process);
 *     while (cursor_next(sites))
 *         total += site.live;
 *
 * A record's texts last until the next step. */
#define RECORDING_READ(recording, record, owner) recording_read(recording, TABLE_OF(record), record, owner)

struct record_cursor;

struct record_cursor *recording_read(struct recording *recording, enum table_id table, void *record,
                                     uint32_t owner);
/* The records of each owner in turn. There is at least one, and the list must outlast the cursor. */
struct record_cursor *recording_read_each(struct recording *recording, enum table_id table, void *record,
                                          const uint32_t *owners, size_t count);
/* Before the first step: leaves out those of which site_is_idle() holds. */
void cursor_skip_idle_sites(struct record_cursor *cursor);
/* Before the first step: leaves out the records that do not pass. The test may read the recording itself. */
void cursor_sift(struct record_cursor *cursor,
                 bool (*passes)(void *context, enum table_id, const void *record), void *context);
bool cursor_next(struct record_cursor *cursor);
void drop_cursor(struct record_cursor **cursor);

/* A record by its id, which lasts until the recording is put away or closed. For an unknown id, a record full
 * of zeros. */
const struct run_record *recording_run(struct recording *recording);
const struct module_record *recording_module(struct recording *recording, uint32_t id);
const struct process_record *recording_process(struct recording *recording, uint32_t id);
const struct rank_record *recording_rank(struct recording *recording, uint32_t process);
const struct thread_record *recording_thread(struct recording *recording, uint32_t id);
const struct type_record *recording_type(struct recording *recording, uint32_t id);
const struct phase_record *recording_phase(struct recording *recording, uint32_t id);
const struct scan_record *recording_scan(struct recording *recording, uint32_t id);

/* The name that it was started under. That of its file differs if it was started through a link. */
struct figure process_name(const struct process_record *process);

/* The process that this one is a copy of, or 0. Following it always comes to an end. */
static inline uint32_t forked_from(const struct process_record *process)
{
    return process->forked && process->parent < process->id ? process->parent : 0;
}

/* As JSON, CSV and SQL spell them. The lists end in NULL. */
extern const char *const leak_kind_names[];
extern const char *const bad_call_kind_names[];
extern const char *const space_names[];
extern const char *const language_names[];
extern const char *const heat_source_names[];
extern const char *const heat_kind_names[];
extern const char *const purpose_names[];
extern const char *const region_kind_names[];
extern const char *const owner_kind_names[];
extern const char *const mark_action_names[];
extern const char *const evidence_names[];

/* One function in a stack. It lasts as long as the recording. */
struct stack_frame {
    struct frame_record frame;
    struct location_record location; /* All unknown if the address has no name. */
    const char *module;              /* The path, or NULL. */
    enum language language;
    const struct stack_frame *inlined_into;
};

/* Goes through a stack from the allocator outwards, inlined functions included. */
struct stack_walk {
    struct recording *recording;
    uint32_t stack;             /* Whose tip it is in, or 0 at the end. */
    uint32_t outside;           /* How many frames lie outside that tip. */
    const uint32_t *next, *end; /* The rest of it. */
    const struct stack_frame *last;
};

/* False for an id that only a damaged file can name. The others can index an array. */
bool recording_may_have_stack(const struct recording *recording, uint32_t stack);
struct stack_walk recording_walk(struct recording *recording, uint32_t stack);
/* NULL after the outermost. */
const struct stack_frame *stack_walk_next(struct stack_walk *walk);
/* The id of the next frame, or 0. It is quicker, since it reads no names; do not mix the two in one walk. */
uint32_t stack_walk_next_id(struct stack_walk *walk);
/* How many frames remain. Two walks that are in the same `stack` with as many left have the same ones left.
 */
static inline size_t stack_walk_left(const struct stack_walk *walk)
{
    return walk->stack ? walk->outside + (size_t)(walk->end - walk->next) : 0;
}

/* The innermost function at a frame. */
const struct stack_frame *recording_frame(struct recording *recording, uint32_t id);
