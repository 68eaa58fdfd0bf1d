/* Notices libraries as they come and go, without wrapping dlopen or taking the loader's locks.
 *
 * The loader allocates between mapping a library and linking it, and frees the library's link_map when it
 * unloads it. The heap reports both kinds of call here. So a listener hears of a library while its symbols
 * can still be changed, whoever asked for it. */
#pragma once

#include "runtime/core/support.h"

#include <link.h>

struct load {
    const struct link_map *object;
    size_t namespace;  /* 0 unless dlmopen loads it. */
    const void *stack; /* The struct walker of the loader's call. */
};

/* Both are optional, and are called with the tables' lock held. */
struct load_listener {
    void (*loaded)(const struct load *load);
    /* Gets each block of the loader's that is freed, most of which are no link_map. */
    void (*unloaded)(uintptr_t object);
};

/* Listeners hear nothing of what is loaded by now. */
void loads_start(void);
void loads_add_listener(struct load_listener listener);

void loads_notice_allocation(const void *stack);
void loads_notice_free(uintptr_t block);
