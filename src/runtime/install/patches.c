#include "runtime/install/patches.h"

#include <sys/mman.h>

#include "freestanding/kernel.h"
#include "freestanding/text.h"
#include "runtime/core/debug.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/pages.h"
#include "runtime/core/state.h"
#include "runtime/hooks/entries.h"
#include "runtime/hooks/go.h"
#include "runtime/libc/allocator.h"
#include "runtime/libc/linked.h"
#include "runtime/loader/linking.h"

enum { PLACE_SIZE = 96, JUMP = 0xe9, PLACEMENT_STEP = 1 << 20, REACH = INT32_MAX - PLACEMENT_STEP };
_Static_assert(PLACE_SIZE >= (size_t)TRAMPOLINE_SIZE + ARCH_STUB_SIZE, "each entry has room for both");

static struct list placed;
static size_t written;

static uint8_t *map_if_near(uintptr_t wish, size_t size, struct range module)
{
    long start =
        syscall(SYS_mmap, wish, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, (off_t)0);
    if (start == -1)
        return NULL;
    if (greater(module.end, (uintptr_t)start + size) - lesser(module.start, (uintptr_t)start) < REACH)
        return (uint8_t *)start;
    syscall(SYS_munmap, start, size);
    return NULL;
}

/* Below the module, since the break grows above an executable. */
static uint8_t *map_near(struct range module, size_t size)
{
    uint8_t *memory = NULL;
    for (uintptr_t distance = size; !memory && distance < lesser(module.start, REACH);
         distance += PLACEMENT_STEP)
        memory = map_if_near(align_down(module.start - distance, page_size), size, module);
    return memory;
}

static void put_distance(uint8_t *field, uintptr_t from, uintptr_t to)
{
    int32_t distance = (int32_t)(to - from);
    memcpy(field, &distance, sizeof distance);
}

static void build_trampoline(uint8_t *code, const struct trampoline *trampoline, uintptr_t bias)
{
    memcpy(code, trampoline->code, trampoline->size);
    for (const struct trampoline_link *link = trampoline->links;
         link < trampoline->links + trampoline->link_count; link++)
        put_distance(code + link->at, (uintptr_t)code + link->end, link->target + bias);
}

static bool build_stub(uint8_t *stub, const struct patch_entry *entry, void *trampoline, uintptr_t bias,
                       observer_finder *find_observer)
{
    struct hook_shape shape = entry->shape;
    shape.pool_variable += shape.pool_variable ? bias : 0;
    void *hook = entry->use == PATCH_BY_NAME ? linking_own(entry->name).address : NULL;
    if (entry->use == PATCH_GO_EXIT)
        arch_write_go_exit_stub(stub, go_exit);
    else if (hook)
        arch_write_plain_stub(stub, hook);
    else
        return entry->use == PATCH_BY_SHAPE &&
               entries_add(stub, shape, trampoline,
                           shape.action == HOOK_OBSERVES && find_observer ? find_observer(entry->name)
                                                                          : NULL);
    return true;
}

static void *trampoline_at(uintptr_t address)
{
    const struct placed_patch *patches = placed.items;
    for (size_t i = placed.count; i--;)
        if (patches[i].address == address)
            return (void *)patches[i].trampoline;
    return (void *)address;
}

static bool place(uint8_t *memory, const struct patch_entry *entry, uintptr_t bias,
                  observer_finder *find_observer)
{
    uint8_t *stub = memory + TRAMPOLINE_SIZE;
    struct placed_patch patch = { entry->address + bias, (uintptr_t)memory, { JUMP }, entry->trampoline };
    put_distance(patch.bytes + 1, patch.address + PATCH_SIZE, (uintptr_t)stub);
    build_trampoline(memory, &entry->trampoline, bias);
    return build_stub(stub, entry, memory, bias, find_observer) && list_push(&placed, &patch, sizeof patch);
}

static void adopt_name(const struct patch_entry *entry, const struct link_map *object)
{
    void *function = trampoline_at(entry->address + object->l_addr);
    if (strcmp(entry->name, SECONDARY_USABLE_SIZE) == 0)
        linked.secondary_size = function;
    else if (entry->use != PATCH_BY_SHAPE && *entry->name)
        linking_add_patched(entry->name, function, object);
    /* The linker has made one function of two, so a block's family proves nothing. */
    if (entry->use == PATCH_ALIAS && text_starts_with(entry->name, "_Z"))
        allocator.operators_are_mixed = true;
}

const struct list *patches_placed(void)
{
    return &placed;
}

bool patches_prepare(const struct patch_set *set, const struct link_map *object,
                     observer_finder *find_observer, struct range *stubs)
{
    *stubs = (struct range){ 0 };
    if (!set->entry_count)
        return true;
    size_t size = align_up((size_t)set->entry_count * PLACE_SIZE, page_size);
    size_t placed_before = placed.count;
    uint8_t *memory = map_near(linking_extent(object), size);
    bool is_ready = memory;
    if (memory)
        *stubs = (struct range){ (uintptr_t)memory, (uintptr_t)memory + size };
    for (size_t i = 0; is_ready && i < set->entry_count; i++)
        if (set->entries[i].use < PATCH_ALIAS)
            is_ready = place(memory + i * PLACE_SIZE, &set->entries[i], object->l_addr, find_observer);
    if (!is_ready || syscall(SYS_mprotect, memory, size, PROT_READ | PROT_EXEC) != 0) {
        placed.count = placed_before;
        return false;
    }
    for (size_t i = 0; i < set->entry_count; i++)
        adopt_name(&set->entries[i], object);
    linked_adopt(set, object->l_addr);
    DEBUG_LOG("%zu functions of \"%s\" are to be patched", placed.count - placed_before, object->l_name);
    return true;
}

void patches_log(const struct patch_set *set)
{
    if (!*set->refusals && !set->hooks_found)
        return;
    struct ledger_patches *record = ledger_begin(sizeof *record + strlen(set->refusals) + 1);
    if (!record)
        return;
    record->hooks_found = set->hooks_found;
    text_put(record->refusals, set->refusals);
    ledger_commit(record, RECORD_PATCHES);
}

static bool write_patch(const struct placed_patch *patch)
{
    uintptr_t start = align_down(patch->address, page_size);
    size_t size = patch->address + PATCH_SIZE - start;
    /* A debugger's breakpoint may be there. */
    if (memcmp((const void *)patch->address, patch->moved.original, PATCH_SIZE) != 0 ||
        syscall(SYS_mprotect, start, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return false;
    memcpy((void *)patch->address, patch->bytes, PATCH_SIZE);
    syscall(SYS_mprotect, start, size, PROT_READ | PROT_EXEC);
    return true;
}

bool patches_write(void)
{
    bool wrote_all = true;
    for (; written < placed.count; written++)
        wrote_all = wrote_all && write_patch((const struct placed_patch *)placed.items + written);
    return wrote_all;
}
