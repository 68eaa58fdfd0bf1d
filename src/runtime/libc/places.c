#include "runtime/libc/places.h"

#include "runtime/core/lock.h"
#include "runtime/libc/threads.h"
#include "runtime/loader/modules.h"

struct ledger_place place_of(uintptr_t address)
{
    LOCK_TABLES;
    const struct module *module = module_at(address);
    if (module)
        return (struct ledger_place){ address, PLACE_MODULE, module->id };
    size_t reach = threads_storage_size();
    for (const struct thread *thread = threads_list(); thread; thread = thread->next) {
        bool is_storage = thread->descriptor && address - (thread->descriptor - reach) < 2 * reach;
        /* Storage is on one side of the descriptor only, so the stack may begin close by on the other. */
        bool storage_is_below = thread->witness <= thread->descriptor;
        /* The size of the storage includes the descriptor's, so the reach runs into the first frames. */
        if (is_storage && address >= thread->frames_end &&
            (address >= thread->descriptor || storage_is_below))
            return (struct ledger_place){ address, PLACE_THREAD_DATA, (uint32_t)thread->tid };
        if (range_has(thread->stack, address))
            return (struct ledger_place){ address, PLACE_STACK, (uint32_t)thread->tid };
    }
    return (struct ledger_place){ address, PLACE_MAPPING, 0 };
}

struct ledger_place place_of_root(uintptr_t root)
{
    if (root == PLACE_OF_KERNEL)
        return (struct ledger_place){ .kind = PLACE_KERNEL };
    if (root == PLACE_OF_INTERPRETER)
        return (struct ledger_place){ .kind = PLACE_INTERPRETER };
    if (root == PLACE_UNKNOWN)
        return (struct ledger_place){ 0 };
    if (root % 2)
        return (struct ledger_place){ 0, PLACE_REGISTER, (uint32_t)(root >> 1) };
    return root ? place_of(root) : (struct ledger_place){ 0 };
}
