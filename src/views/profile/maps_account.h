/* The account of a process's resident memory at one moment, as `memloupe maps` and the page both show it. */
#pragma once

#include "base/figure.h"
#include "views/view.h"

/* When a process has an account. */
struct maps_moment {
    uint32_t process;
    uint32_t scan; /* 0 for the peak. */
    uint64_t time, resident;
};

/* Works with SCOPED(drop_vector). */
struct maps_moments {
    struct maps_moment *items;
    size_t count, capacity;
    struct maps_moment largest; /* It has no process if there are none. */
};

/* One for each process: its end, or the highest resident memory that has an account. */
struct maps_moments maps_moments_find(struct view *view, bool at_peak);
uint64_t maps_peak_of(const struct process_record *process, struct maps_moment moment);
/* "at its end, after 1.5 s". */
struct figure format_maps_moment(struct recording *recording, struct maps_moment moment);
/* The kernel keeps the true peak, so it is known how near to it an account came. */
void print_maps_nearness(struct view *view, struct maps_moment moment, bool at_peak);
/* Whether a filter leaves only a part of each account. */
bool maps_is_narrowed(const struct view *view);
extern const char maps_absence[];

/* Works with SCOPED(drop_maps_account). */
struct maps_account {
    struct map positions;
    VECTOR(struct region_record) regions; /* By kind, and then largest first. */
    struct arena names;
};

struct maps_account maps_account_read(struct view *view, struct maps_moment moment, bool by_line);
void drop_maps_account(struct maps_account *account);

/* The kinds in the order in which they are shown. The last two are not resident, so they follow the total. */
enum { MAPS_KINDS = 14, MAPS_RESIDENT_KINDS = 12 };
extern const enum region_kind maps_kinds[MAPS_KINDS];

/* The regions of one kind. */
struct maps_section {
    const char *heading; /* NULL if it is not worth showing. */
    int64_t resident;
    uint64_t size;
    const struct region_record *details;
    size_t detail_count;
};

struct maps_section maps_section_of(const struct maps_account *account, enum region_kind kind);
/* What a detail is, without its two amounts. It ends the line. */
void print_maps_detail(struct view *view, const struct region_record *region);
