/* The executable and libraries that stacks have passed through. Takes none of the loader's locks. */
#pragma once

#include "runtime/core/support.h"

#include <link.h>

struct module {
    struct range extent;
    struct range
        hole; /* The kernel leaves the gaps in the executable and the loader free for other mappings. */
    const struct link_map *object; /* NULL while it is unloaded. */
    const uint8_t *unwind_table;
    struct unindexed_tables *unindexed;
    uint64_t identity; /* Of file and address, or 0 without a build id. */
    uint32_t id;
};

/* NULL for an address in no module. The first look at a module logs it. */
const struct module *module_at(uintptr_t address);
/* Only among those that have been logged, so it reads nothing of the loader's. Hold the tables' lock. */
const struct module *module_known_at(uintptr_t address);
const struct module *module_by_id(uint32_t id);

/* These need the tables' lock. The descriptor is -1 if the file is gone, and may be of another file. */
int module_open_file(const struct module *module);
struct unindexed_tables **module_unindexed_tables(const struct module *module);

/* The loader frees a module's link_map when it unloads it, whoever asked. Returns that module's id, or 0. */
uint32_t module_unloaded(uintptr_t freed_block);

void modules_reset(void);
