#include "runtime/heat/locate.h"

#include "runtime/core/ledger_writer.h"
#include "runtime/core/lock.h"
#include "runtime/core/state.h"
#include "runtime/heap/block_map.h"
#include "runtime/libc/threads.h"
#include "runtime/loader/modules.h"
#include "runtime/memory/regions.h"

enum { LOWEST_POINTER = 1 << 16, ADDRESS_BITS = 56 };

struct heat_settings heat_settings;

/* Spares exact mode the lock, which costs two system calls. */
static THREAD_LOCAL struct {
    struct heat_place place;
    uint64_t generation;
} last_module;

static struct heat_place place_of_range(struct range range, enum heat_place_kind kind, uint32_t owner)
{
    return (struct heat_place){ range.start, range.end - range.start, .kind = kind, .owner = owner };
}

static struct heat_place locate_outside_heap(uintptr_t address)
{
    if (last_module.generation == gate.generation &&
        address - last_module.place.start < last_module.place.size)
        return last_module.place;
    LOCK_TABLES;
    const struct module *module = module_known_at(address);
    if (module && !module->hole.end) {
        last_module.generation = gate.generation;
        last_module.place = place_of_range(module->extent, HEAT_MODULE, module->id);
    }
    if (module)
        return place_of_range(module->extent, HEAT_MODULE, module->id);
    for (const struct thread *thread = threads_list(); thread; thread = thread->next)
        if (!thread->ended && range_has(thread->stack, address))
            return place_of_range(thread->stack, HEAT_STACK, (uint32_t)thread->tid);
    const struct mapped_region *region = regions_find(address);
    return region ? place_of_range(region->range, HEAT_MAPPING, region->context) : (struct heat_place){ 0 };
}

struct heat_place heat_locate(uintptr_t address)
{
    struct block block;
    if (address < LOWEST_POINTER || address >> ADDRESS_BITS)
        return (struct heat_place){ 0 };
    if (!block_map_containing(address, &block))
        return locate_outside_heap(address);
    uint32_t context = slot_context(*block.slot);
    int64_t held = context && context >= ledger.first_context ? ledger_row_live(ledger_row_at(context)) : 0;
    return (struct heat_place){ block.start, block.size, held > 0 ? (uint64_t)held : 0, HEAT_BLOCK, context };
}

void heat_log_touch(enum exact_event kind, uint64_t time, uintptr_t address, uint64_t weight)
{
    struct heat_place place = heat_locate(address);
    struct ledger_touch *record = ledger_begin(sizeof *record);
    if (!record)
        return;
    record->time = time;
    record->address = address;
    record->weight = weight;
    record->place = place;
    record->kind = kind;
    ledger_commit(record, RECORD_TOUCH);
}
