#include "analysis/heat/fields.h"

#include "base/scoped.h"
#include "base/sort.h"

static int compare_fields(const void *first, const void *second)
{
    return compare_reals(((const struct hot_field *)second)->weight,
                         ((const struct hot_field *)first)->weight);
}

struct hot_fields fields_find(struct heat *heat, struct recording *recording, const struct hot_object *object)
{
    struct hot_fields fields = { 0 };
    const struct type_record *type = recording_type(recording, object->record.type);
    const struct type_record *item = type->is_sequence ? recording_type(recording, type->element) : type;
    /* A container's node has a header, and an array from new[] may have a count, so offsets would be off. */
    if (!item->size || item->is_union ||
        (type->is_sequence ? object->record.block_size % item->size : type->element))
        return fields;
    struct type_member_record member;
    SCOPED(drop_cursor) struct record_cursor *members = RECORDING_READ(recording, &member, item->id);
    while (cursor_next(members))
        VECTOR_PUSH(&fields,
                    (struct hot_field){
                        arena_text(&heat->arena, member.name        ? member.name
                                                 : member.type_name ? member.type_name
                                                                    : "?"),
                        member.bit_offset / 8,
                        member.bit_size ? (member.bit_offset + member.bit_size + 7) / 8 : UINT64_MAX, 0 });
    for (const struct hot_sample *sample = object->samples; sample < object->samples + object->sample_count;
         sample++) {
        uint64_t offset = type->is_sequence ? (sample->offset - 1) % item->size : sample->offset - 1;
        for (size_t i = 0; sample->offset && i < fields.count; i++) {
            if (offset >= fields.items[i].start && offset < fields.items[i].end) {
                fields.items[i].weight += sample->stall;
                break;
            }
        }
    }
    VECTOR_SORT(&fields, compare_fields);
    while (fields.count && fields.items[fields.count - 1].weight <= 0)
        fields.count--;
    return fields;
}
