/* What programs ask of us: through memloupe.h, and through LeakSanitizer's interface. */
#include "memloupe.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/gpu/objects.h"
#include "runtime/heap/variants.h"
#include "runtime/heat/exact.h"
#include "runtime/loader/linking.h"
#include "runtime/modes/pools.h"
#include "runtime/process/ending.h"
#include "runtime/scan/lsan.h"
#include "runtime/scan/roots.h"
#include "runtime/scan/scan.h"

/* How far before a pointer the start of its block is looked for. */
#define IGNORE_REACH ((size_t)1 << 30)

EXPORT void __lsan_ignore_object(const void *pointer);
EXPORT void __lsan_disable(void);
EXPORT void __lsan_enable(void);
EXPORT void __lsan_register_root_region(const void *start, size_t size);
EXPORT void __lsan_unregister_root_region(const void *start, size_t size);
EXPORT int __lsan_do_recoverable_leak_check(void);
EXPORT void __lsan_do_leak_check(void);

static void ignore(uintptr_t address)
{
    struct block block;
    if (!address || !runtime_is_tracking() || pools_ignore(address) || object_ignore(address))
        return;
    if (block_map_preceding(address, IGNORE_REACH, &block) && address - block.start < greater(block.size, 1))
        *block.slot = slot_with_state(*block.slot, SLOT_IGNORED);
}

static void change_pool(struct call call, int request, uintptr_t pool, uintptr_t block, size_t size)
{
    struct lane *lane = lane_enter(call);
    if (!lane)
        return;
    if (request == MEMLOUPE_REQUEST_POOL_FREE_ALL)
        pool_free_all(lane, pool);
    else if (block && request == MEMLOUPE_REQUEST_POOL_ALLOC)
        pool_allocate(lane, call, FUNCTION_POOL_ALLOC, pool, block, size);
    else if (block)
        pool_free(lane, call, pool, block);
    lane_leave(lane);
}

static void name_type(struct call call, uintptr_t address, const char *type)
{
    enum { HEADER_REACH = 4096 };
    struct lane *lane = address && type && *type && !session.sample_interval ? lane_enter(call) : NULL;
    if (!lane)
        return;
    struct block block;
    if (!pools_name_type(lane, address, type, call.record[1]) &&
        !object_name_type(lane, address, type, call.record[1]) &&
        block_map_preceding(address, HEADER_REACH, &block) && address - block.start < greater(block.size, 1))
        variant_name_type(lane, &block, type, call.record[1]);
    lane_leave(lane);
}

static long change_window(enum ledger_action action, const char *phase)
{
    /* Valgrind's figures are those of the whole run. */
    bool applies = action == ACTION_MARK ? phase != NULL : policy.obeys_window;
    if (applies && runtime_owns_ledger() && runtime_is_tracking())
        window_change(action, phase);
    return 0;
}

static long serve_request(int request, const void *first, const void *second, size_t size)
{
    switch (request) {
    case MEMLOUPE_REQUEST_IS_RUNNING:
        return runtime_is_tracking();
    case MEMLOUPE_REQUEST_IGNORE:
        ignore((uintptr_t)first);
        return 0;
    case MEMLOUPE_REQUEST_CHECK_LEAKS:
        return scan_for_program(THIS_CALL);
    case MEMLOUPE_REQUEST_POOL_ALLOC:
    case MEMLOUPE_REQUEST_POOL_FREE:
    case MEMLOUPE_REQUEST_POOL_FREE_ALL:
        change_pool(THIS_CALL, request, (uintptr_t)first, (uintptr_t)second, size);
        return 0;
    case MEMLOUPE_REQUEST_NAME_TYPE:
        name_type(THIS_CALL, (uintptr_t)first, second);
        return 0;
    case MEMLOUPE_REQUEST_RESET:
        return change_window(ACTION_RESET, NULL);
    case MEMLOUPE_REQUEST_MARK:
        return change_window(ACTION_MARK, first);
    case MEMLOUPE_REQUEST_PAUSE:
        return change_window(ACTION_PAUSE, NULL);
    case MEMLOUPE_REQUEST_RESUME:
        return change_window(ACTION_RESUME, NULL);
    case EXACT_LINK_REQUEST:
        return (long)exact_connect();
    default:
        return 0;
    }
}

EXPORT long sysconf(int name)
{
    return name == MEMLOUPE_SYSCONF_NAME ? (long)serve_request : NEXT(sysconf)(name);
}

void __lsan_ignore_object(const void *pointer)
{
    ignore((uintptr_t)pointer);
}

void __lsan_disable(void)
{
    lane_ignore_new_blocks(1);
}

void __lsan_enable(void)
{
    lane_ignore_new_blocks(-1);
}

void __lsan_register_root_region(const void *start, size_t size)
{
    if (runtime_is_tracking())
        roots_register((struct range){ (uintptr_t)start, (uintptr_t)start + size });
}

void __lsan_unregister_root_region(const void *start, size_t size)
{
    if (runtime_is_tracking())
        roots_unregister((struct range){ (uintptr_t)start, (uintptr_t)start + size });
}

int __lsan_do_recoverable_leak_check(void)
{
    return scan_for_program(THIS_CALL) > 0;
}

/* It takes the place of the check at the end. Where leaks decide the exit status, they end the process here.
 */
void __lsan_do_leak_check(void)
{
    static _Atomic bool is_done;
    if (!runtime_owns_ledger() || atomic_exchange(&is_done, true))
        return;
    ledger_log_request(REQUEST_FINAL_CHECK, 0, "");
    int status = scan_for_program(THIS_CALL);
    lsan_note_final_check();
    if (status)
        ending_by_exit(status, THIS_CALL);
}
