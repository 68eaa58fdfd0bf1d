#include "recording/model.h"

#include "base/assertion.h"
#include "base/scoped.h"
#include "recording/file/load.h"
#include "recording/file/save.h"

#include <time.h>

/* Small enough to be still in the processor's cache when it is packed. */
enum { LARGEST_BATCH = 256 << 10 };

struct recording *model_new(void)
{
    return xcalloc(1, sizeof(struct recording));
}

struct recording *recording_create(char *const *command)
{
    SCOPED(drop_text) struct text line = { 0 };
    for (char *const *word = command; *word; word++) {
        text_add(&line, word == command ? "" : " ");
        text_add_shell_word(&line, *word);
    }
    struct recording *recording = model_new();
    RECORDING_ADD(recording,
                  &(struct run_record){ 1, text_string(&line), MEMLOUPE_VERSION, (uint64_t)time(NULL) });
    return recording;
}

static void clear_shelf(struct shelf *shelf)
{
    free(shelf->batches.items);
    map_clear(&shelf->numbers);
    *shelf = (struct shelf){ .saved_end = shelf->saved_end };
}

void recording_close(struct recording *recording)
{
    if (!recording)
        return;
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        clear_shelf(&recording->shelves[table]);
    database_close(recording->database);
    free(recording->stacks.nodes.items);
    free(recording->stacks.tips.items);
    map_clear(&recording->stacks.tip_ids);
    map_clear(&recording->frames);
    arena_clear(&recording->lasting);
    arena_clear(&recording->passing);
    free(recording->scratch_folder);
    free(recording->failure);
    free(recording);
}

void drop_recording(struct recording **recording)
{
    recording_close(TAKE(*recording));
}

void model_fail(struct recording *recording, const char *format, ...)
{
    if (!recording->failure)
        recording->failure = FORMAT_ARGUMENTS(format);
}

struct error *recording_error(struct recording *recording)
{
    return recording->failure ? error_new("%s", recording->failure) : NULL;
}

bool recording_failed(const struct recording *recording)
{
    return recording->failure;
}

static bool table_is_lasting(enum table_id table)
{
    return tables[table]->key && table != TABLE_PROCESS && table != TABLE_RANK && table != TABLE_THREAD &&
           table != TABLE_SCAN;
}

struct batch *model_batch(struct recording *recording, enum table_id table, uint32_t owner)
{
    struct shelf *shelf = &recording->shelves[table];
    if (!shelf->latest || shelf->batches.items[shelf->latest - 1].owner != owner)
        shelf->latest = map_get(&shelf->numbers, owner);
    return shelf->latest ? &shelf->batches.items[shelf->latest - 1] : NULL;
}

static struct batch *reach_batch(struct recording *recording, enum table_id table, uint32_t owner)
{
    struct batch *batch = model_batch(recording, table, owner);
    if (batch)
        return batch;
    struct shelf *shelf = &recording->shelves[table];
    VECTOR_PUSH(&shelf->batches, (struct batch){ .owner = owner });
    *map_slot(&shelf->numbers, owner) = shelf->batches.count;
    return &shelf->batches.items[shelf->batches.count - 1];
}

static void *copy_for(struct recording *recording, enum table_id table, const void *bytes, size_t size,
                      size_t room)
{
    bool lasts = table_is_lasting(table);
    recording->passing_size += lasts ? 0 : room;
    void *copy = arena_allocate(lasts ? &recording->lasting : &recording->passing, room);
    return size ? memcpy(copy, bytes, size) : copy;
}

static void keep_texts(struct recording *recording, enum table_id table, void *record)
{
    for (const struct field *field = tables[table]->fields; field->name; field++) {
        if (field->type != FIELD_TEXT && field->type != FIELD_ARGUMENTS)
            continue;
        const char **text = &FIELD_IN(record, field, const char *);
        if (!*text)
            continue;
        size_t size = field->type == FIELD_TEXT ? strlen(*text) : *(size_t *)(text + 1);
        *text = copy_for(recording, table, *text, size, size + 1);
    }
}

static void append(struct recording *recording, enum table_id table, struct batch *batch, const void *record)
{
    size_t size = tables[table]->record_size;
    if (batch->count == batch->capacity) {
        batch->capacity = batch->count ? 2 * batch->count : 1;
        batch->records =
            copy_for(recording, table, batch->records, batch->count * size, batch->capacity * size);
    }
    void *copy = memcpy(batch->records + batch->count++ * size, record, size);
    /* Sites have no text, and come by the million. */
    if (table != TABLE_SITE)
        keep_texts(recording, table, copy);
}

/* Whoever points to the earlier records keeps valid ones. */
static void start_over(struct batch *batch)
{
    *batch = (struct batch){ .owner = batch->owner, .is_unsaved = true, .is_whole = true };
}

void recording_add(struct recording *recording, enum table_id table, const void *record)
{
    if (recording->failure)
        return;
    const struct table *description = tables[table];
    ASSERT(description->fields->type == FIELD_ID);
    struct batch *batch =
        reach_batch(recording, table, FIELD_IN(record, description->fields, const uint32_t));
    bool is_outer = table == TABLE_LOCATION && ((const struct location_record *)record)->depth;
    if (description->key && !is_outer)
        start_over(batch);
    else if (batch->count == batch->capacity && batch->count * description->record_size >= LARGEST_BATCH)
        save_large_batch(recording, table, batch);
    batch->is_unsaved = true;
    append(recording, table, batch, record);
    if ((table == TABLE_FRAME || table == TABLE_LOCATION) && map_get(&recording->frames, batch->owner))
        *map_slot(&recording->frames, batch->owner) = FRAME_IS_STALE;
}

void recording_forget_figures(struct recording *recording, uint32_t process)
{
    static const enum table_id figures[] = { TABLE_SITE,        TABLE_SAMPLE,      TABLE_SAMPLE_SITE,
                                             TABLE_SAMPLE_LINE, TABLE_BAD_CALL,    TABLE_NOTICE,
                                             TABLE_GPU_CONTEXT, TABLE_GPU_CALL,    TABLE_GPU_DURATION,
                                             TABLE_HEAT,        TABLE_HEAT_OBJECT, TABLE_HEAT_SAMPLE,
                                             TABLE_PEAK_REGION, TABLE_CRASH,       TABLE_HEAP_CHECK,
                                             TABLE_UNCOUNTED };
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        start_over(reach_batch(recording, figures[i], process));
}

const struct batch *model_look_up(struct recording *recording, enum table_id table, uint32_t owner)
{
    static const struct batch none;
    struct batch *batch = model_batch(recording, table, owner);
    if (batch || !owner || owner >= recording->shelves[table].saved_end)
        return batch ? batch : &none;
    batch = reach_batch(recording, table, owner);
    batch->is_whole = true;
    SCOPED(drop_memory) void *record = xmalloc(tables[table]->record_size);
    SCOPED(drop_loader) struct loader loader = loader_start(recording, table, owner, false);
    while (loader_next(&loader, record))
        append(recording, table, batch, record);
    return batch;
}

void model_forget_saved(struct recording *recording)
{
    ASSERT(!recording->open_cursors);
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        VECTOR_EACH (batch, &recording->shelves[table].batches)
            batch->is_unsaved = false;
        if (!table_is_lasting(table))
            clear_shelf(&recording->shelves[table]);
    }
    recording->passing_size = 0;
    recording->stacks.saved_nodes = recording->stacks.nodes.count;
    recording->stacks.saved_tips = recording->stacks.tips.count;
}
