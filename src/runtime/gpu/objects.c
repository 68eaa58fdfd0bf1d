#include "runtime/gpu/objects.h"

#include "runtime/core/list.h"
#include "runtime/gpu/contexts.h"
#include "runtime/gpu/tables.h"
#include "runtime/gpu/timing.h"
#include "runtime/heap/account.h"
#include "runtime/heap/variants.h"

static struct objects {
    struct list entries;
    struct handle_map by_handle;
    struct handle_map freeing_sites; /* The contexts whose blocks have been freed before. */
    uint32_t unused;
    uint32_t newest;
    size_t count;
} objects;

static struct gpu_object_entry *entry_at(uint32_t index)
{
    return (struct gpu_object_entry *)objects.entries.items + index;
}

static uint32_t find(enum gpu_object kind, uintptr_t handle)
{
    return (uint32_t)handle_map_get(&objects.by_handle, kind, handle);
}

static uint32_t take_entry(void)
{
    uint32_t index = objects.unused;
    if (index) {
        objects.unused = entry_at(index)->parent;
        return index;
    }
    KEEP_ERRNO;
    while (list_add(&objects.entries, sizeof(struct gpu_object_entry)))
        if (objects.entries.count > 1)
            return (uint32_t)objects.entries.count - 1;
    runtime_stop(TROUBLE_NO_MEMORY);
    return 0;
}

static void forget_handle(uint32_t index)
{
    const struct gpu_object_entry *entry = entry_at(index);
    if (find(entry->kind, entry->handle) == index)
        handle_map_set(&objects.by_handle, entry->kind, entry->handle, 0);
}

/* Frees the object if nothing holds it, and then its parent. */
static void settle(struct lane *lane, uint32_t index)
{
    while (index && !entry_at(index)->references && !entry_at(index)->children) {
        struct gpu_object_entry entry = *entry_at(index);
        struct ledger_row *row = account_free_outside(
            lane, (struct counted_block){ entry.handle, entry.bytes, entry.slot, .note = entry.note });
        if (row) {
            row->temporary += index == objects.newest && entry.bytes && slot_lane(entry.slot) == lane->tag;
        }
        if (entry.bytes)
            handle_map_set(&objects.freeing_sites, 0, entry.site, true);
        if (entry.is_taken)
            context_count_late_free(entry.context, entry.bytes);
        else
            context_count_free(entry.context, entry.bytes, false);
        forget_handle(index);
        *entry_at(index) = (struct gpu_object_entry){ .parent = objects.unused };
        objects.unused = index;
        objects.count--;
        index = entry.parent;
        if (index)
            entry_at(index)->children--;
    }
}

static void take_away(struct gpu_object_entry *entry)
{
    if (!entry->is_taken)
        context_count_free(entry->context, entry->bytes, true);
    entry->is_taken = true;
}

/* The driver has given a handle out again. OpenCL does so only after a release that we did not see, and CUDA
 * after the end of a context. */
static void displace(struct lane *lane, uint32_t index, enum gpu_api api)
{
    struct gpu_object_entry *entry = entry_at(index);
    if (!entry->references)
        return;
    if (api == GPU_API_CUDA) {
        take_away(entry);
    } else {
        entry->references = 0;
        settle(lane, index);
    }
}

static void insert(struct lane *lane, struct gpu_object_entry object, enum gpu_api api)
{
    LOCK_GPU_TABLES;
    uint32_t displaced = find(object.kind, object.handle);
    if (displaced)
        displace(lane, displaced, api);
    uint32_t index = take_entry();
    if (!index)
        return;
    object.references = 1;
    object.site = slot_context(object.slot);
    struct site site = { ledger_row_at(object.site), object.slot };
    object.slot = account_admit_outside(lane, site, object.handle, object.bytes, &object.note).label;
    if (object.bytes && handle_map_get(&objects.freeing_sites, 0, object.site))
        timing_count_reallocation(object.site);
    if (object.parent_handle)
        object.parent =
            find(object.kind == OBJECT_CU_MAPPING ? OBJECT_CU_PHYSICAL : object.kind, object.parent_handle);
    if (object.parent)
        entry_at(object.parent)->children++;
    *entry_at(index) = object;
    handle_map_set(&objects.by_handle, object.kind, object.handle, index);
    objects.count++;
    objects.newest = object.bytes ? index : objects.newest;
    row_count_allocation(ledger_row_at(slot_context(object.slot)), object.bytes);
    context_count_allocation(object.context, object.bytes);
}

void object_add(struct gpu_call *call, struct gpu_object_entry object)
{
    object.kind = call->function->object;
    object.slot = gpu_site(call);
    struct lane *lane = object.slot ? lane_enter(call->call) : NULL;
    if (!lane)
        return;
    insert(lane, object, call->driver->api);
    lane_leave(lane);
}

bool object_retain(enum gpu_object kind, uintptr_t handle)
{
    LOCK_GPU_TABLES;
    uint32_t index = find(kind, handle);
    if (index)
        entry_at(index)->references++;
    return index;
}

struct release object_begin_release(enum gpu_object kind, uintptr_t handle)
{
    LOCK_GPU_TABLES;
    uint32_t index = find(kind, handle);
    struct gpu_object_entry *entry = index ? entry_at(index) : NULL;
    if (!entry || !entry->references)
        return (struct release){ 0 };
    entry->references--;
    entry->children++; /* Keeps the entry until the second step. */
    return (struct release){ index, !entry->references, entry->is_taken, entry->bytes, entry->reach };
}

static void conclude(struct lane *lane, uint32_t index, bool succeeded)
{
    LOCK_GPU_TABLES;
    entry_at(index)->children--;
    entry_at(index)->references += !succeeded;
    settle(lane, index);
}

void object_end_release(struct gpu_call *call, struct release release, bool succeeded)
{
    struct lane *lane = release.entry ? lane_enter(call->call) : NULL;
    if (!lane)
        return;
    conclude(lane, release.entry, succeeded);
    lane_leave(lane);
}

uintptr_t objects_next_handle(enum gpu_object kind, uintptr_t handle)
{
    LOCK_GPU_TABLES;
    uintptr_t next = UINTPTR_MAX;
    for (uint32_t index = 1; index < objects.entries.count; index++)
        if (entry_at(index)->kind == kind && entry_at(index)->handle > handle)
            next = lesser(next, entry_at(index)->handle);
    return next;
}

void objects_lose_context(uint32_t context)
{
    LOCK_GPU_TABLES;
    for (uint32_t index = 1; index < objects.entries.count; index++) {
        struct gpu_object_entry *entry = entry_at(index);
        if (entry->slot && entry->context == context && !entry->outlives_context)
            take_away(entry);
    }
}

static struct gpu_object_entry *find_of_any_kind(uintptr_t handle)
{
    uint32_t index = 0;
    for (enum gpu_object kind = OBJECT_CL_DEVICE; !index && kind <= OBJECT_CU_PHYSICAL; kind++)
        index = find(kind, handle);
    return index ? entry_at(index) : NULL;
}

bool object_ignore(uintptr_t handle)
{
    if (!objects.count)
        return false;
    LOCK_GPU_TABLES;
    struct gpu_object_entry *entry = find_of_any_kind(handle);
    if (entry)
        entry->slot = slot_with_state(entry->slot, SLOT_IGNORED);
    return entry;
}

bool object_name_type(struct lane *lane, uintptr_t handle, const char *type, uintptr_t caller)
{
    if (!objects.count)
        return false;
    LOCK_GPU_TABLES;
    struct gpu_object_entry *entry = find_of_any_kind(handle);
    if (entry)
        variant_name_type(lane, &(struct block){ handle, entry->bytes, &entry->slot }, type, caller);
    return entry;
}

size_t objects_all(struct gpu_object_entry **entries)
{
    *entries = objects.entries.items;
    return objects.entries.count;
}

bool objects_exist(void)
{
    return objects.count;
}

void objects_reset(void)
{
    objects = (struct objects){ 0 };
}
