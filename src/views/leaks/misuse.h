/* The wording of bad calls, wrong accesses and crashes, and of how far they were looked for. */
#pragma once

#include "analysis/leaks/bad_calls.h"
#include "views/view.h"

/* "double free". */
const char *bad_call_phrase(enum bad_call_kind kind);
/* "free was given a block that was already freed". The caller frees it. */
char *bad_call_explanation(struct recording *recording, const struct bad_call_record *call);
/* With its stacks. */
void print_bad_call(struct view *view, const struct bad_call_record *call, bool name_process);

struct block_position {
    uint64_t distance;
    const char *side; /* "before", "inside" or "after". */
};

struct block_position position_in_block(const struct bad_call_record *call);
/* "That is `session.expires`, in a freed `session`", or NULL if the type is unknown. The caller frees it. */
char *describe_contents(struct recording *recording, const struct bad_call_record *call);

/* Without a signal if the process has none. */
struct crash_record crash_of(struct recording *recording, uint32_t process);
/* A fault or an abort. Any other signal came from outside, and where it struck means nothing. */
bool crash_is_own_doing(const struct crash_record *crash);
/* For a crash that `has_freed_word`. */
extern const char freed_word_advice[];
/* The faults and aborts, with at most so many frames each; 0 prints all crashes and frames. */
void print_crashes(struct view *view, size_t frames);

/* Of one process, or of EVERY_OWNER. */
struct coverage {
    bool is_checked;
    bool lacks_zones, lacks_guards;
    uint64_t guarded, blocks;
};

struct coverage coverage_of(struct recording *recording, uint32_t process);
/* A sentence. The caller frees it. */
char *coverage_text(struct coverage coverage);
/* Prints nothing unless the heap was checked. */
void print_coverage(struct view *view);
