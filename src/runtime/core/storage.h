/* Where an injected runtime keeps its thread-local variables: in a table, by the thread's pointer. The
 * compiler reaches them through a call; see injected/storage.c. This is the way without one, for the busiest.
 *
 * libc gives the pointer of an ended thread to a new one. So an entry also holds the id that libc has stored
 * near that pointer, and starts afresh when that has changed. */
#pragma once

#include "runtime/core/support.h"

#if MEMLOUPE_INJECTED

#include <stdatomic.h>

#include "ledger/injection.h"

enum { STORAGE_BITS = 15, STORAGE_ENTRIES = 1 << STORAGE_BITS };

struct storage_entry {
    _Alignas(512) _Atomic uintptr_t pointer;
    int tid;
    _Alignas(64) char variables[INJECTED_THREAD_STORAGE];
};

/* The last is shared by those for whom there is no room. */
INTERNAL struct storage_entry storage_entries[STORAGE_ENTRIES + 1];
INTERNAL size_t storage_tid_offset;

HOT_INLINE uintptr_t thread_pointer(void)
{
    uintptr_t pointer;
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

HOT_INLINE size_t storage_home(uintptr_t pointer)
{
    return pointer * HASH_MULTIPLIER >> (64 - STORAGE_BITS);
}

HOT_INLINE int storage_tid_at(uintptr_t pointer)
{
    return *(const volatile int *)(pointer + storage_tid_offset);
}

/* The calling thread's variables, or NULL if they take a search. */
HOT_INLINE char *storage_at_home(void)
{
    uintptr_t pointer = thread_pointer();
    struct storage_entry *entry = &storage_entries[storage_home(pointer)];
    bool is_there = atomic_load_explicit(&entry->pointer, memory_order_relaxed) == pointer &&
                    entry->tid == storage_tid_at(pointer);
    return likely(is_there) ? entry->variables : NULL;
}

#define THREAD_VALUE(variable)                                                    \
    ({                                                                            \
        char *storage = storage_at_home();                                        \
        __typeof__(variable) *place;                                              \
        __asm__("lea " #variable "@dtpoff(%1), %0" : "=r"(place) : "r"(storage)); \
        likely(storage) ? *place : (variable);                                    \
    })

#else

#define THREAD_VALUE(variable) (variable)

#endif
