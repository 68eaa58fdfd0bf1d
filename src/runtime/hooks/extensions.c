/* The allocators' own entry points, whose blocks programs mix with malloc's. We do not export these names,
 * since libraries test for them to learn which allocator they have; the references to them are changed
 * instead. */
#include "runtime/core/linking.h"
#include "runtime/heap/allocator.h"
#include "runtime/hooks/hooks.h"
#include "runtime/hooks/tracking.h"

static struct {
    void *(*mallocx)(size_t, int);
    void *(*rallocx)(void *, size_t, int);
    size_t (*xallocx)(void *, size_t, size_t, int);
    void (*dallocx)(void *, int);
    void (*sdallocx)(void *, size_t, int);
} real;

static void *mallocx(size_t size, int flags)
{
    struct call call = THIS_CALL;
    struct lane *lane = lane_enter(call);
    return track_allocation(lane, call, FUNCTION_MALLOCX, real.mallocx(size, flags), size, CONTENTS_RECYCLED);
}

static void *rallocx(void *block, size_t size, int flags)
{
    struct call call = THIS_CALL;
    struct lane *lane = lane_enter(call);
    struct move move = track_move_begin(lane, call, FUNCTION_RALLOCX, block);
    return track_move_end(lane, call, FUNCTION_RALLOCX, move,
                          move.old.skip ? NULL : real.rallocx(block, size, flags), size);
}

/* Resizes in place, and returns the size that it reached. */
static size_t xallocx(void *block, size_t size, size_t extra, int flags)
{
    struct call call = THIS_CALL;
    struct lane *lane = lane_enter(call);
    struct move move = track_move_begin(lane, call, FUNCTION_XALLOCX, block);
    size_t reached = move.old.skip ? 0 : real.xallocx(block, size, extra, flags);
    bool failed = reached < size;
    track_move_end(lane, call, FUNCTION_XALLOCX, move, failed ? NULL : block, failed ? size : reached);
    return reached;
}

static void dallocx(void *block, int flags)
{
    TRACK_FREE(THIS_CALL, FUNCTION_DALLOCX, block, real.dallocx(block, flags));
}

static void sdallocx(void *block, size_t size, int flags)
{
    TRACK_FREE(THIS_CALL, FUNCTION_SDALLOCX, block, real.sdallocx(block, size, flags));
}

static const struct extension {
    const char *name;
    const char *same_as; /* A standard function, which ignores any further arguments. */
    void *hook;
    void *real;
} extensions[] = {
    { "mallocx", NULL, mallocx, &real.mallocx },      { "rallocx", NULL, rallocx, &real.rallocx },
    { "xallocx", NULL, xallocx, &real.xallocx },      { "dallocx", NULL, dallocx, &real.dallocx },
    { "sdallocx", NULL, sdallocx, &real.sdallocx },   { .name = "tc_malloc", .same_as = "malloc" },
    { .name = "tc_calloc", .same_as = "calloc" },     { .name = "tc_realloc", .same_as = "realloc" },
    { .name = "tc_memalign", .same_as = "memalign" }, { .name = "tc_free", .same_as = "free" },
    { .name = "tc_free_sized", .same_as = "free" },   { .name = "mi_malloc", .same_as = "malloc" },
    { .name = "mi_calloc", .same_as = "calloc" },     { .name = "mi_realloc", .same_as = "realloc" },
    { .name = "mi_free", .same_as = "free" },         { .name = "mi_free_size", .same_as = "free" },
    { .name = "mi_free_aligned", .same_as = "free" }, { .name = "mi_free_size_aligned", .same_as = "free" },
};

void hooks_capture_extensions(void)
{
    struct definition definitions[COUNT_OF(extensions)];
    void *hooks[COUNT_OF(extensions)];
    size_t count = 0;
    for (size_t i = 0; allocator.known_library && i < COUNT_OF(extensions); i++) {
        const struct extension *extension = &extensions[i];
        definitions[count] = linking_in(allocator.known_library, extension->name);
        if (!definitions[count].address)
            continue;
        if (extension->real)
            *(void **)extension->real = definitions[count].address;
        hooks[count++] = extension->hook ? extension->hook : linking_own(extension->same_as).address;
    }
    linking_rebind(definitions, hooks, count);
    linking_redirect(definitions, hooks, count);
}
