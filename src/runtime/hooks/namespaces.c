#include "runtime/hooks/namespaces.h"

#include "runtime/hooks/tracking.h"

const enum ledger_function namespace_functions[ENTRIES] = {
    FUNCTION_MALLOC,        FUNCTION_FREE,     FUNCTION_CALLOC, FUNCTION_REALLOC, FUNCTION_POSIX_MEMALIGN,
    FUNCTION_ALIGNED_ALLOC, FUNCTION_MEMALIGN, FUNCTION_VALLOC, FUNCTION_PVALLOC,
};

namespace_call *namespace_allocators[NAMESPACE_LIMIT][ENTRIES];

/* Only its own allocator can take the block, so it is never held back. */
static void release(struct lane *lane, struct call call, namespace_call *real, uintptr_t address)
{
    struct counted_block block = account_take(lane, call, FUNCTION_FREE, address);
    account_free(lane, &block);
    if (!block.is_withheld)
        real(address, 0, 0);
    lane_leave(lane);
}

__attribute__((noinline)) static void *serve(struct call call, size_t namespace, enum entry entry, size_t a,
                                             size_t b, size_t c)
{
    namespace_call *real = namespace_allocators[namespace][entry];
    struct lane *lane = entry == FREE && !a ? NULL : lane_enter(call);
    if (!lane)
        return real(a, b, c);
    if (entry == FREE) {
        release(lane, call, real, a);
        return NULL;
    }
    if (entry == REALLOC && a) {
        struct move move = track_move_begin(lane, call, FUNCTION_REALLOC, (void *)a);
        return track_move_end(lane, call, FUNCTION_REALLOC, move, move.old.is_withheld ? NULL : real(a, b, c),
                              b);
    }
    void *result = real(a, b, c);
    if (entry == POSIX_MEMALIGN) {
        track_allocation(lane, call, namespace_functions[entry], (int)(intptr_t)result ? NULL : *(void **)a,
                         c);
        return result;
    }
    size_t size = entry == MALLOC || entry == VALLOC ? a
                  : entry == PVALLOC                 ? align_up(a, page_size)
                  : entry == CALLOC                  ? (result ? a * b : 0)
                                                     : b;
    return track_allocation(lane, call, entry == REALLOC ? FUNCTION_REALLOC_NULL : namespace_functions[entry],
                            result, size);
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

void *const namespace_hooks[NAMESPACE_LIMIT][ENTRIES] = { EACH_HOOK(LIST_HOOK) };
/* clang-format on */
