#include "supervisor/image/type_ids.h"

#include "base/scoped.h"
#include "recording/writer.h"
#include "symbols/inquiry.h"
#include "symbols/types/spelling.h"

static void write_members(struct recording *recording, uint32_t id, const struct shape *shape)
{
    VECTOR_EACH (member, &shape->members)
        RECORDING_ADD(recording,
                      &(struct type_member_record){ id, *member->name ? member->name : NULL,
                                                    member->type_name, member->bit_offset, member->bit_size,
                                                    member->alignment, member->is_fixed });
}

/* Types of one name are one type unless their sizes differ. One module may know more of it than another. */
static uint32_t add_type(struct type_ids *ids, struct type_record record, const struct shape *layout)
{
    uint64_t key = hash_text(0, record.name);
    uint64_t first = map_get(&ids->by_name, key);
    uint64_t first_size = first ? ids->records.items[first - 1].size : 0;
    uint64_t *id =
        map_slot(&ids->by_name,
                 first_size && record.size && first_size != record.size ? hash_step(key, record.size) : key);
    bool is_new = !*id;
    if (is_new)
        *id = ids->records.count + 1;
    record.id = (uint32_t)*id;
    struct type_record *known = VECTOR_REACH(&ids->records, record.id - 1);
    if (is_new || (!known->size && !known->element && (record.size || record.element))) {
        RECORDING_ADD(ids->recording, &record);
        if (layout && record.size)
            write_members(ids->recording, record.id, layout);
        *known = record;
        known->name = NULL;
    }
    return record.id;
}

static uint32_t add_array(struct type_ids *ids, const char *element_name, uint32_t element)
{
    /* Rows of char[16] are char[][16]. Rust's [u8; 4] has no such form. */
    size_t stem = *element_name == '[' ? strlen(element_name) : spelling_span(element_name, "[");
    SCOPED(drop_memory) char *name = xasprintf("%.*s[]%s", (int)stem, element_name, element_name + stem);
    return add_type(ids, (struct type_record){ .name = name, .element = element, .is_sequence = true }, NULL);
}

uint32_t type_ids_get(struct type_ids *ids, struct symbol_file *file, const struct shape *shape,
                      bool is_array)
{
    uint64_t key = hash_step(shape->key, is_array);
    uint32_t id = (uint32_t)map_get(&ids->by_shape, key);
    if (id)
        return id;
    if (is_array) {
        id = add_array(ids, shape->name, type_ids_get(ids, file, shape, false));
    } else {
        const struct shape *element = shape->element ? inquire_shape(file, shape->element) : NULL;
        id = add_type(ids,
                      (struct type_record){ .name = shape->name,
                                            .element = element ? type_ids_get(ids, file, element, false) : 0,
                                            .size = shape->size,
                                            .alignment = shape->alignment,
                                            .is_sequence = shape->kind == SHAPE_SEQUENCE,
                                            .is_union = shape->kind == SHAPE_UNION },
                      shape);
    }
    *map_slot(&ids->by_shape, key) = id;
    if (file && shape->size)
        *map_slot(&ids->files, id) = (uintptr_t)file;
    return id;
}

void type_ids_clear(struct type_ids *ids)
{
    map_clear(&ids->by_shape);
    map_clear(&ids->by_name);
    map_clear(&ids->files);
    free(ids->records.items);
}
