#include "supervisor/image/member_names.h"

#include "base/scoped.h"
#include "base/text.h"
#include "recording/reader.h"

#include <inttypes.h>

static bool add_member(struct text *name, struct recording *recording, const struct type_record *type,
                       uint64_t offset)
{
    struct type_member_record member;
    SCOPED(drop_cursor) struct record_cursor *members = RECORDING_READ(recording, &member, type->id);
    while (!type->is_union && cursor_next(members)) {
        /* A flexible array has no size. */
        bool ends_after =
            !member.bit_size ? member.is_fixed : offset * 8 < member.bit_offset + member.bit_size;
        if (member.name && offset >= member.bit_offset / 8 && ends_after) {
            text_format(name, ".%s", member.name);
            return true;
        }
    }
    return false;
}

char *member_name(struct recording *recording, uint32_t type_id, uint64_t block_size, int64_t offset)
{
    const struct type_record *type = recording_type(recording, type_id);
    const struct type_record *item = type->is_sequence ? recording_type(recording, type->element) : type;
    /* A container's node has a header, and an array from new[] may have a count, so offsets would be off. */
    if (!item->name || !item->size || item->size > INT64_MAX ||
        (type->is_sequence ? block_size % item->size : type->element))
        return NULL;
    SCOPED(drop_text) struct text name = { 0 };
    /* "int[4]" would read as a type. */
    text_add(&name, type->is_sequence ? "block" : item->name);
    if (!type->is_sequence)
        return offset >= 0 && add_member(&name, recording, item, (uint64_t)offset) ? text_take(&name) : NULL;
    int64_t size = (int64_t)item->size;
    int64_t within = offset % size + (offset % size < 0 ? size : 0);
    text_format(&name, "[%" PRId64 "]", offset / size - (offset % size < 0));
    add_member(&name, recording, item, (uint64_t)within);
    return text_take(&name);
}
