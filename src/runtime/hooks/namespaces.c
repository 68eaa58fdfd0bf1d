/* The malloc family of the copies of glibc that dlmopen loads. Nothing is preloaded into a new namespace, so
 * the copy's symbols are pointed at hooks before it is linked. Each copy has a heap of its own, and so needs
 * hooks of its own. */
#include "runtime/core/namespaces.h"
#include "runtime/core/linking.h"
#include "runtime/core/lock.h"
#include "runtime/hooks/hooks.h"
#include "runtime/hooks/tracking.h"
#include "runtime/process/libraries.h"

enum entry {
    MALLOC,
    FREE,
    CALLOC,
    REALLOC,
    POSIX_MEMALIGN,
    ALIGNED_ALLOC,
    MEMALIGN,
    VALLOC,
    PVALLOC,
    ENTRIES
};

static const enum ledger_function functions[ENTRIES] = {
    FUNCTION_MALLOC,        FUNCTION_FREE,     FUNCTION_CALLOC, FUNCTION_REALLOC, FUNCTION_POSIX_MEMALIGN,
    FUNCTION_ALIGNED_ALLOC, FUNCTION_MEMALIGN, FUNCTION_VALLOC, FUNCTION_PVALLOC,
};

/* All take at most three integers or pointers, so one signature serves. */
typedef void *any_call(size_t a, size_t b, size_t c);

static struct copy {
    const struct link_map *last_seen; /* Of the namespace's objects. */
    any_call *real[ENTRIES];
} copies[NAMESPACE_LIMIT];

/* Only its own allocator can take the block, so it is never held back. */
static void release(struct lane *lane, struct call call, any_call *real, uintptr_t address)
{
    struct taken_block block = account_take(lane, call, FUNCTION_FREE, address);
    account_free(lane, block, address);
    if (!block.skip)
        real(address, 0, 0);
    lane_leave(lane);
}

__attribute__((noinline)) static void *serve(struct call call, size_t namespace, enum entry entry, size_t a,
                                             size_t b, size_t c)
{
    any_call *real = copies[namespace].real[entry];
    struct lane *lane = entry == FREE && !a ? NULL : lane_enter(call);
    if (!lane)
        return real(a, b, c);
    if (entry == FREE) {
        release(lane, call, real, a);
        return NULL;
    }
    if (entry == REALLOC && a) {
        struct move move = track_move_begin(lane, call, FUNCTION_REALLOC, (void *)a);
        return track_move_end(lane, call, FUNCTION_REALLOC, move, move.old.skip ? NULL : real(a, b, c), b);
    }
    void *result = real(a, b, c);
    if (entry == POSIX_MEMALIGN) {
        track_allocation(lane, call, functions[entry], (int)(intptr_t)result ? NULL : *(void **)a, c);
        return result;
    }
    size_t size = entry == MALLOC || entry == VALLOC ? a
                  : entry == PVALLOC                 ? align_up(a, page_size)
                  : entry == CALLOC                  ? (result ? a * b : 0)
                                                     : b;
    return track_allocation(lane, call, entry == REALLOC ? FUNCTION_REALLOC_NULL : functions[entry], result,
                            size);
}

/* clang-format off */
#define EACH_ENTRY(DO, n) \
    DO(n, MALLOC) DO(n, FREE) DO(n, CALLOC) DO(n, REALLOC) DO(n, POSIX_MEMALIGN) DO(n, ALIGNED_ALLOC) \
    DO(n, MEMALIGN) DO(n, VALLOC) DO(n, PVALLOC)
#define EACH_HOOK(DO) \
    EACH_ENTRY(DO, 1) EACH_ENTRY(DO, 2) EACH_ENTRY(DO, 3) EACH_ENTRY(DO, 4) EACH_ENTRY(DO, 5) \
    EACH_ENTRY(DO, 6) EACH_ENTRY(DO, 7) EACH_ENTRY(DO, 8) EACH_ENTRY(DO, 9) EACH_ENTRY(DO, 10) \
    EACH_ENTRY(DO, 11) EACH_ENTRY(DO, 12) EACH_ENTRY(DO, 13) EACH_ENTRY(DO, 14) EACH_ENTRY(DO, 15)
#define DEFINE_HOOK(n, entry) \
    static void *hook_##n##_##entry(size_t a, size_t b, size_t c) { return serve(THIS_CALL, n, entry, a, b, c); }
#define LIST_HOOK(n, entry) [n][entry] = hook_##n##_##entry,

EACH_HOOK(DEFINE_HOOK)

static void *const hooks[NAMESPACE_LIMIT][ENTRIES] = { EACH_HOOK(LIST_HOOK) };
/* clang-format on */

static void adopt(size_t namespace, const struct link_map *object)
{
    struct definition definitions[ENTRIES];
    for (enum entry entry = 0; entry < ENTRIES; entry++) {
        definitions[entry] = linking_in(object, ledger_function_symbol(functions[entry]));
        if (!definitions[entry].address)
            return;
        copies[namespace].real[entry] = (any_call *)definitions[entry].address;
    }
    allocator_note_glibc_copy(namespace, linking_extent(object));
    linking_redirect(definitions, hooks[namespace], ENTRIES);
}

static void notice_copies(void *may_adopt)
{
    KEEP_ERRNO;
    for (size_t namespace = 1; namespace < namespace_count(); namespace ++) {
        struct copy *copy = &copies[namespace];
        for (const struct link_map *object = copy->last_seen ? copy->last_seen->l_next
                                                             : namespace_first_object(namespace);
             object; object = object->l_next) {
            copy->last_seen = object;
            if (!*(bool *)may_adopt)
                continue;
            libraries_offer(object);
            if (linking_is_named(object, "libc.so."))
                adopt(namespace, object);
        }
    }
}

void hooks_start_namespaces(void)
{
    /* Those of LD_AUDIT are linked already, and have blocks that we have not seen. */
    notice_copies(&(bool){ false });
}

void hooks_notice_namespaces(void)
{
    if (namespace_count() > 1)
        call_with_tables(notice_copies, &(bool){ !session.sample_interval });
}

void hooks_forget_namespace(uintptr_t object)
{
    if (namespace_count() == 1)
        return;
    LOCK_TABLES;
    for (struct copy *copy = copies; copy < copies + NAMESPACE_LIMIT; copy++)
        if ((uintptr_t)copy->last_seen == object)
            copy->last_seen = copy->last_seen->l_prev;
}
