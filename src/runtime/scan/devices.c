#include "runtime/scan/devices.h"

#include "runtime/gpu/objects.h"
#include "runtime/gpu/vendor.h"
#include "runtime/libc/places.h"
#include "runtime/libc/threads.h"
#include "runtime/memory/regions.h"
#include "runtime/scan/blocks.h"

struct span {
    struct range range;
    uintptr_t furthest; /* The highest end so far. Spans overlap once a context has ended. */
    struct gpu_object_entry *object;
};

static struct list spans;
static struct range all_spans;

bool devices_open(void)
{
    struct gpu_object_entry *objects;
    for (size_t i = 1, count = objects_all(&objects); i < count; i++) {
        if (!objects[i].slot)
            continue;
        struct span *span = list_add(&spans, sizeof *span);
        if (!span)
            return false;
        *span = (struct span){ { objects[i].handle, objects[i].handle + greater(objects[i].reach, 1) },
                               .object = &objects[i] };
    }
    list_sort(&spans, sizeof(struct span));
    struct span *sorted = spans.items;
    all_spans = (struct range){ spans.count ? greater(sorted->range.start, 1) : 0, 0 };
    for (size_t i = 0; i < spans.count; i++)
        all_spans.end = sorted[i].furthest = greater(all_spans.end, sorted[i].range.end);
    return true;
}

void devices_close(void)
{
    list_clear(&spans);
}

bool devices_exist(void)
{
    return spans.count;
}

static const struct span *span_at(size_t index)
{
    return (const struct span *)spans.items + index;
}

static struct block block_of(const struct span *span)
{
    return (struct block){ .size = span->object->bytes, .slot = &span->object->slot };
}

void devices_each(void (*visit)(const struct block *, void *))
{
    for (size_t i = 0; i < spans.count; i++) {
        struct block block = block_of(span_at(i));
        visit(&block, NULL);
    }
}

static bool is_in_device_block(uintptr_t address)
{
    size_t rank = list_rank(&spans, sizeof(struct span), address);
    return rank && span_at(rank - 1)->object->reach && range_has(span_at(rank - 1)->range, address);
}

static bool is_vendors_memory(uintptr_t address, uintptr_t root)
{
    struct block block;
    uint32_t context = blocks_find(address, &block) ? slot_context(*block.slot) : regions_context_at(address);
    if (context)
        return vendor_owns_context(context) && !is_in_device_block(address);
    if (vendor_has_address(address))
        return true;
    for (const struct thread *thread = threads_list(); thread; thread = thread->next)
        if (range_has(thread->stack, address) || root == place_of_registers(thread->tid))
            return thread->start && vendor_has_address((uintptr_t)thread->start);
    return false;
}

void devices_find(uintptr_t pointer, uintptr_t source, uintptr_t root,
                  void (*visit)(const struct block *, uintptr_t source))
{
    if (!range_has(all_spans, pointer))
        return;
    for (size_t rank = list_rank(&spans, sizeof(struct span), pointer);
         rank && span_at(rank - 1)->furthest > pointer; rank--) {
        struct block block = block_of(span_at(rank - 1));
        if (range_has(span_at(rank - 1)->range, pointer) && !is_vendors_memory(source, root))
            visit(&block, source);
    }
}

static bool has_readable_memory(const struct gpu_object_entry *object)
{
    return object->kind == OBJECT_CU_PINNED && !object->is_taken;
}

void devices_each_pinned(void (*visit)(struct range))
{
    for (size_t i = 0; i < spans.count; i++)
        if (has_readable_memory(span_at(i)->object) &&
            !vendor_owns_context(slot_context(span_at(i)->object->slot)))
            visit(span_at(i)->range);
}

struct range devices_contents(const struct block *block)
{
    const struct gpu_object_entry *object =
        (const void *)((const char *)block->slot - offsetof(struct gpu_object_entry, slot));
    if (has_readable_memory(object))
        return (struct range){ object->handle, object->handle + object->bytes };
    return (struct range){ (uintptr_t)&object->parent_handle, (uintptr_t)(&object->parent_handle + 1) };
}
