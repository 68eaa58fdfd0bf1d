#include "symbols/types/shape.h"

#include "base/scoped.h"
#include "base/text.h"
#include "symbols/byte_cursor.h"
#include "symbols/packing.h"

void shape_pack(const struct shape *shape, struct text *bytes)
{
    pack_text(bytes, shape->name);
    const uint64_t numbers[] = { shape->kind,          shape->size,         shape->alignment,
                                 shape->tail_offset,   shape->tail_is_open, shape->element,
                                 shape->prefixes.count };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        pack_number(bytes, numbers[i]);
    VECTOR_EACH (prefix, &shape->prefixes)
        pack_number(bytes, *prefix);
    VECTOR_EACH (member, &shape->members) {
        pack_text(bytes, member->name);
        pack_text(bytes, member->type_name);
        pack_number(bytes, member->bit_offset);
        pack_number(bytes, member->bit_size);
        pack_number(bytes, member->alignment);
        pack_number(bytes, member->is_fixed);
    }
}

static void *move_to_arena(struct arena *arena, void *items, size_t size)
{
    void *copy = size ? arena_copy(arena, items, size) : NULL;
    free(items);
    return copy;
}

const struct shape *shape_set_unpack(struct shape_set *set, const void *bytes, size_t size)
{
    uint64_t key = 0;
    for (size_t i = 0; i < size; i++)
        key = hash_step(key, ((const unsigned char *)bytes)[i]);
    if (shape_set_find(set, key) || size == 0)
        return shape_set_find(set, key);

    struct byte_cursor in = { .next = arena_copy(&set->arena, bytes, size), .left = size };
    struct shape *shape = arena_allocate(&set->arena, sizeof *shape);
    shape->key = key;
    shape->name = cursor_string(&in);
    shape->kind = (enum shape_kind)cursor_uleb128(&in);
    shape->size = cursor_uleb128(&in);
    shape->alignment = (uint32_t)cursor_uleb128(&in);
    shape->tail_offset = cursor_uleb128(&in);
    shape->tail_is_open = cursor_uleb128(&in);
    shape->element = cursor_uleb128(&in);
    for (uint64_t left = cursor_uleb128(&in); left > 0 && !in.failed; left--)
        VECTOR_PUSH(&shape->prefixes, cursor_uleb128(&in));
    while (in.left > 0) {
        struct shape_member member;
        member.name = cursor_string(&in);
        member.type_name = cursor_string(&in);
        member.bit_offset = cursor_uleb128(&in);
        member.bit_size = cursor_uleb128(&in);
        member.alignment = (uint32_t)cursor_uleb128(&in);
        member.is_fixed = cursor_uleb128(&in);
        VECTOR_PUSH(&shape->members, member);
    }
    shape->prefixes.items =
        move_to_arena(&set->arena, shape->prefixes.items, shape->prefixes.count * sizeof(uint64_t));
    shape->members.items =
        move_to_arena(&set->arena, shape->members.items, shape->members.count * sizeof(struct shape_member));
    if (in.failed)
        return NULL;
    *map_slot(&set->by_key, key) = (uintptr_t)shape;
    return shape;
}

const struct shape *shape_set_add(struct shape_set *set, const struct shape *shape)
{
    SCOPED(drop_text) struct text bytes = { 0 };
    shape_pack(shape, &bytes);
    return shape_set_unpack(set, bytes.bytes, bytes.length);
}

const struct shape *shape_set_find(const struct shape_set *set, uint64_t key)
{
    return (const struct shape *)(uintptr_t)map_get(&set->by_key, key);
}

void shape_set_clear(struct shape_set *set)
{
    arena_clear(&set->arena);
    map_clear(&set->by_key);
}

bool shape_starts_with(const struct shape *whole, const struct shape *part)
{
    uint64_t name = hash_text(0, part->name);
    VECTOR_EACH (prefix, &whole->prefixes)
        if (*prefix == name)
            return true;
    return false;
}
