/* A type's layout, and what its padding cost when the heap was at its peak. */
#pragma once

#include "analysis/profile/filter.h"
#include "base/arena.h"
#include "base/text.h"
#include "base/vector.h"
#include "recording/reader.h"

/* A member, or unused bits. */
struct layout_part {
    struct type_member_record member; /* Padding has no type_name. */
    uint64_t better_offset;           /* In bytes, after reordering. */
};

/* Works with SCOPED(drop_layout). */
struct type_layout {
    const struct type_record *type;
    VECTOR(struct layout_part) parts; /* In order of offset; none if the members are not known. */
    uint64_t padding;                 /* In whole bytes, for one object. */
    uint64_t smallest_size;           /* With the members in their best order. */
    uint64_t count_at_peak;           /* On their own, in arrays and in containers. */
    bool is_count_estimated;          /* From samples, or from the mean size of blocks that vary. */
    struct arena texts;
};

struct type_list {
    const struct type_record **items;
    size_t count, capacity;
};

/* The types that a user may mean by a name: those spelt so, or failing that those that have it in some
 * namespace. Blanks and a leading "struct" do not matter. */
struct type_list layout_find_types(struct recording *recording, const char *name);
/* A few names that are like one that was not found, closest first. */
struct words layout_similar_names(struct recording *recording, const char *name);

/* For an array or a container, that of its element. */
struct type_layout layout_of(struct recording *recording, struct filter *filter,
                             const struct type_record *type);
void drop_layout(struct type_layout *layout);
