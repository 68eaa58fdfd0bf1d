#include "supervisor/heat/objects.h"

#include "base/scoped.h"
#include "base/text.h"
#include "recording/reader.h"
#include "supervisor/image/catalog.h"
#include "supervisor/image/generated_code.h"
#include "supervisor/image/site_traits.h"
#include "symbols/definitions.h"

#include <inttypes.h>

enum { LINE = 64 };

/* Its lines are objects of their own, since their names are known only at the end. */
static const char unnamed[] = "generated code";

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static struct heat_object *find(struct heat_objects *objects, struct heat_object_record record, uint64_t key)
{
    uint64_t *number = map_slot(
        &objects->numbers, hash_step(hash_step(hash_step(record.kind, record.module), record.stack), key));
    if (!*number) {
        *number = record.number = (uint32_t)objects->items.count + 1;
        VECTOR_PUSH(&objects->items, (struct heat_object){ .record = record, .lowest = UINT64_MAX });
    }
    return &objects->items.items[*number - 1];
}

static struct heat_object *in_heap(struct heat_objects *objects, struct process_image *image,
                                   const struct heat_place *place)
{
    const struct image_site *site = image_site(image, place->owner, NULL);
    if (!site)
        return NULL;
    struct heat_object *object =
        find(objects, (struct heat_object_record){ .kind = HEAT_OF_HEAP, .stack = site->stack }, 0);
    object->record.block_size = larger(object->record.block_size, place->size);
    uint64_t *held = map_slot(&objects->held, place->owner);
    /* A row that others free from says too much, so such a site's figure is taken later. */
    *held = larger(larger(*held, 1), image->debits.count ? place->size : larger(place->size, place->held));
    if (!objects->fresh_contexts.count ||
        objects->fresh_contexts.items[objects->fresh_contexts.count - 1] != place->owner)
        VECTOR_PUSH(&objects->fresh_contexts, place->owner);
    return object;
}

static struct heat_object *in_module(struct heat_objects *objects, struct process_image *image,
                                     const struct image_module *module, uint64_t address, bool is_code,
                                     uint64_t *offset)
{
    struct heat_object_record record = { .kind = is_code ? HEAT_OF_CODE : HEAT_OF_GLOBAL,
                                         .module = module->id };
    struct symbol_file *file = catalog_code_file(image->run->catalog, module->id);
    struct definition found;
    if (file && definition_at(file, address - module->bias, is_code, &found)) {
        record.name = found.name;
        record.symbol = found.symbol;
        record.offset = found.start;
        record.bytes = record.block_size = found.size;
        *offset = address - module->bias - found.start;
    }
    struct heat_object *object = find(objects, record, record.symbol ? record.offset : UINT64_MAX);
    const char *path = object->record.name ? NULL : recording_module(image->run->recording, module->id)->path;
    if (path)
        object->record.name = object->text =
            xasprintf("unnamed %s of %s", is_code ? "code" : "data", text_file_name(path));
    return object;
}

struct heat_object *heat_object_at(struct heat_objects *objects, struct process_image *image,
                                   const struct heat_place *place, uint64_t address, bool is_code,
                                   uint64_t *offset)
{
    struct heat_object *object = NULL;
    if (place->kind == HEAT_MODULE) {
        if (place->owner - 1 < image->modules.count && image->modules.items[place->owner - 1].id)
            object =
                in_module(objects, image, &image->modules.items[place->owner - 1], address, is_code, offset);
    } else if (is_code) {
        object = find(objects,
                      (struct heat_object_record){ .kind = HEAT_OF_CODE, .name = unnamed, .offset = address },
                      address / LINE);
    } else if (place->kind == HEAT_STACK) {
        object = find(objects, (struct heat_object_record){ .kind = HEAT_OF_STACK }, place->owner);
        if (!object->text)
            object->record.name = object->text = xasprintf("stack of thread %" PRIu32, place->owner);
    } else if (place->kind == HEAT_BLOCK || place->kind == HEAT_MAPPING) {
        object = in_heap(objects, image, place);
        *offset = address - place->start;
    }
    if (object) {
        object->lowest = address < object->lowest ? address : object->lowest;
        object->highest = larger(object->highest, address);
    }
    return object;
}

void heat_objects_note_held(struct heat_objects *objects, struct process_image *image)
{
    SCOPED(map_clear) struct map live = { 0 }; /* Odd, so never 0. */
    VECTOR_EACH (context, &objects->fresh_contexts) {
        const struct ledger_row *row = image->debits.count ? ledger_view_row(&image->view, *context) : NULL;
        if (row)
            *map_slot(&live, *context) = 2 * (uint64_t)ledger_row_live(row) + 1;
    }
    for (size_t i = 0; live.count && i < image->debits.count; i++) {
        const struct image_debit *debit = &image->debits.items[i];
        uint32_t context = image->sites.items[debit->site].context;
        if (!debit->lifetime && map_get(&live, context))
            *map_slot(&live, context) +=
                2 * (uint64_t)ledger_row_live(ledger_view_row(&image->view, debit->row));
    }
    VECTOR_EACH (context, &objects->fresh_contexts) {
        int64_t now = (int64_t)map_get(&live, *context) / 2;
        uint64_t *held = map_slot(&objects->held, *context);
        *held = larger(*held, now > 0 ? (uint64_t)now : 0);
    }
    objects->fresh_contexts.count = 0;
}

static void add_up_sites(struct heat_objects *objects, struct process_image *image)
{
    VECTOR_EACH (object, &objects->items)
        if (!object->record.symbol)
            object->record.bytes = object->record.stack ? 0 : object->highest - object->lowest + 1;
    for (size_t i = 0; i < objects->held.capacity; i++) {
        const struct map_entry *entry = &objects->held.entries[i];
        struct process_image *owner = NULL;
        const struct image_site *site = entry->value ? image_site(image, (uint32_t)entry->key, &owner) : NULL;
        if (!site)
            continue;
        struct heat_object *object =
            find(objects, (struct heat_object_record){ .kind = HEAT_OF_HEAP, .stack = site->stack }, 0);
        object->record.bytes += entry->value;
        object->record.type = site_traits(owner, site).type;
    }
}

void heat_objects_write(struct heat_objects *objects, struct process_image *image, uint64_t notable)
{
    add_up_sites(objects, image);
    SCOPED(drop_perf_map) struct perf_map *map = generated_code_map(image);
    VECTOR_EACH (object, &objects->items) {
        struct heat_object_record *record = &object->record;
        if (record->symbol && !object->has_looked_for_source &&
            (object->weight > notable || record->kind == HEAT_OF_CODE)) {
            record->file = definition_source(catalog_code_file(image->run->catalog, record->module),
                                             record->offset, record->kind == HEAT_OF_CODE, &record->line);
            object->has_looked_for_source = true;
        }
        struct heat_object_record named = *record;
        named.process = image->record.id;
        if (record->name == unnamed) {
            named.name = perf_map_name(map, record->offset) ? perf_map_name(map, record->offset) : unnamed;
            named.bytes = LINE;
        }
        RECORDING_ADD(image->run->recording, &named);
    }
}

void heat_objects_clear(struct heat_objects *objects)
{
    VECTOR_EACH (object, &objects->items) {
        free(object->text);
        free((char *)object->record.file);
    }
    free(objects->items.items);
    free(objects->fresh_contexts.items);
    map_clear(&objects->numbers);
    map_clear(&objects->held);
}
