/* Finds and edits the symbols of the objects that were loaded at start-up.
 * dlsym is no use here: it allocates, takes the loader's lock and changes what dlerror says. */
#pragma once

#include "runtime/core/support.h"

#include <link.h>

struct definition {
    void *address; /* NULL if there is none. */
    const struct link_map *object;
    Elf64_Sym *symbol;
    const char *name;
};

/* The definition that ours hides. */
struct definition linking_next(const char *name);
/* A definition that hides ours: in practice, the executable's. */
struct definition linking_earlier(const char *name);
struct definition linking_own(const char *name);
struct definition linking_in(const struct link_map *object, const char *name);

/* The function of this name is patched to lead to our hook, and now starts at `function`. So it counts as
 * hidden by ours, and not as hiding it. The name must last. A later call for it holds. */
void linking_add_patched(const char *name, void *function, const struct link_map *object);
/* It has no symbol. */
struct definition linking_patched(const char *name);

/* The executable, which is the first in the list of objects. */
const struct link_map *linking_program(void);
/* Whether the range is that of the loader itself. */
bool linking_is_loader(struct range extent);

/* Whether the address is in the runtime. */
bool linking_is_own(uintptr_t address);
struct range linking_own_extent(void);
const struct link_map *linking_own_object(void);
/* Whether the object's file name starts so. */
bool linking_is_named(const struct link_map *object, const char *prefix);
/* Whether the object lists a library of this file name among those that it needs. */
bool linking_needs(const struct link_map *object, const char *name);
/* The exported function that the address is in, or NULL. It looks at every symbol. */
const char *linking_name_at(const struct link_map *object, uintptr_t address);
/* From its first segment to the end of its last; empty if its headers cannot be found. */
struct range linking_extent(const struct link_map *object);
size_t linking_segments(const struct link_map *object, const Elf64_Phdr **segments);

/* Makes later lookups of these symbols, all of one object, give `addresses`. With NULL for those, lookups
 * pass the symbols over. Does nothing where the system forbids it. */
void linking_redirect(const struct definition *definitions, void *const *addresses, size_t count);

/* Changes the references to these definitions that the loader has already bound. Call it before
 * linking_redirect. */
void linking_rebind(const struct definition *definitions, void *const *addresses, size_t count);

/* The definition that ours hides, looked up once for each place that asks. */
#define NEXT_NAMED(name)                                                    \
    ({                                                                      \
        static void *_Atomic cached;                                        \
        void *hidden = atomic_load_explicit(&cached, memory_order_relaxed); \
        if (unlikely(!hidden)) {                                            \
            hidden = linking_next(name).address;                            \
            atomic_store_explicit(&cached, hidden, memory_order_relaxed);   \
        }                                                                   \
        hidden;                                                             \
    })

/* The function that the hook `name` forwards to. */
#define NEXT(name) ((__typeof__(&(name)))NEXT_NAMED(#name))
