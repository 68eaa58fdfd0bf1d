#include "supervisor/live/watched.h"

#include "base/scoped.h"
#include "base/text.h"
#include "freestanding/time_units.h"
#include "ledger/message.h"
#include "recording/reader.h"
#include "supervisor/image/catalog.h"
#include "supervisor/image/site_traits.h"
#include "supervisor/image/timeline.h"
#include "supervisor/live/frame_file.h"
#include "supervisor/proc.h"

/* Reading the rows takes their cache lines from the program, and maybe its core. */
enum { IDLE_PER_READING = 100, STACKS_SHOWN = 5 };

static const uint64_t longest_silence = (uint64_t)60 * SECOND;

struct watched {
    uint32_t process;
    uint64_t last_asked, rows_due;
    struct live_totals totals;
    int64_t uncounted;               /* By the runtime's rough total, when the rows were read. */
    struct site_levels levels;       /* From then. */
    VECTOR(struct live_line) lines;  /* It owns their texts. */
    struct map line_numbers;         /* By key; from 1. */
    VECTOR(uint32_t) lines_of_sites; /* Those numbers; 0 until the site is seen to hold anything. */
};

static void watched_free(struct watched *watched)
{
    VECTOR_EACH (line, &watched->lines) {
        free((char *)line->place);
        free((char *)line->type);
    }
    free(watched->lines.items);
    free(watched->levels.items);
    free(watched->lines_of_sites.items);
    map_clear(&watched->line_numbers);
    free(watched);
}

static struct watched *find_or_add(struct watched_list *list, uint32_t process)
{
    VECTOR_EACH (watched, list)
        if ((*watched)->process == process)
            return *watched;
    struct watched *watched = xcalloc(1, sizeof *watched);
    watched->process = process;
    VECTOR_PUSH(list, watched);
    return watched;
}

static char *describe_blocks(struct recording *recording, const struct site_record *traits)
{
    const char *type = recording_type(recording, traits->type)->name;
    return traits->space == SPACE_HOST ? xstrdup(type ? type : "")
                                       : xasprintf("[%s] %s", space_names[traits->space], type ? type : "");
}

static void name_new_lines(struct watched *watched, struct run *run, const uint32_t *stacks, size_t count)
{
    SCOPED(drop_memory) char **names = xcalloc(count + 1, sizeof *names);
    run->config->wording->name_lines(run->recording, stacks, names, count);
    for (size_t i = 0; i < count; i++)
        watched->lines.items[watched->lines.count - count + i].place = names[i];
}

static void admit_new_sites(struct watched *watched, struct process_image *image)
{
    struct run *run = image->run;
    SCOPED(drop_vector) VECTOR(uint32_t) sites = { 0 };
    SCOPED(drop_vector) VECTOR(uint32_t) stacks = { 0 };
    VECTOR_EACH (level, &watched->levels) {
        const struct image_site *site = &image->sites.items[level->site];
        if (*VECTOR_REACH(&watched->lines_of_sites, level->site) || site->is_vendors)
            continue;
        VECTOR_PUSH(&sites, level->site);
        VECTOR_PUSH(&stacks, catalog_name_stack(run->catalog, site->stack));
    }
    if (!sites.count)
        return;
    SCOPED(drop_memory) uint64_t *keys = xcalloc(sites.count, sizeof *keys);
    run->config->wording->find_lines(run->recording, stacks.items, keys, sites.count);
    SCOPED(drop_vector) VECTOR(uint32_t) examples = { 0 };
    for (size_t i = 0; i < sites.count; i++) {
        struct site_record traits = site_traits(image, &image->sites.items[sites.items[i]]);
        uint64_t key = hash_step(hash_step(keys[i], traits.type), traits.space) | 1;
        uint64_t *number = map_slot(&watched->line_numbers, key);
        if (!*number) {
            VECTOR_PUSH(&watched->lines,
                        (struct live_line){ .key = key, .type = describe_blocks(run->recording, &traits) });
            VECTOR_PUSH(&examples, stacks.items[i]);
            *number = watched->lines.count;
        }
        *VECTOR_REACH(&watched->lines_of_sites, sites.items[i]) = (uint32_t)*number;
    }
    name_new_lines(watched, run, examples.items, examples.count);
}

static void add_up_levels(struct watched *watched, const struct process_image *image)
{
    VECTOR_EACH (line, &watched->lines)
        line->bytes = line->blocks = 0;
    VECTOR_EACH (level, &watched->levels) {
        watched->uncounted += image->sites.items[level->site].in_pool ? 0 : (int64_t)level->live;
        uint32_t number = *VECTOR_REACH(&watched->lines_of_sites, level->site);
        if (number) {
            watched->lines.items[number - 1].bytes += level->live;
            watched->lines.items[number - 1].blocks += level->live_blocks;
        }
    }
}

static void read_rows(struct watched *watched, struct process_image *image, uint64_t now)
{
    uint64_t begun = ledger_clock(CLOCK_THREAD_CPUTIME_ID);
    free(watched->levels.items);
    watched->uncounted = -image->view.header->rough_heap;
    watched->levels = site_levels_read(image);
    /* Naming is outside the share, since it is done only once. */
    watched->rows_due = now + (ledger_clock(CLOCK_THREAD_CPUTIME_ID) - begun) * IDLE_PER_READING;
    watched->totals.rows_time = watched->totals.time;
    watched->totals.allocations = watched->levels.allocations;
    watched->totals.allocated = watched->levels.allocated;
    admit_new_sites(watched, image);
    add_up_levels(watched, image);
}

static struct map_entry *largest_of(const struct map *map)
{
    struct map_entry *largest = map->entries;
    for (struct map_entry *entry = map->entries; entry < map->entries + map->capacity; entry++)
        largest = entry->value > largest->value ? entry : largest;
    return largest;
}

static char *describe_stacks(struct watched *watched, const struct process_image *image, uint64_t line)
{
    uint64_t number = map_get(&watched->line_numbers, line);
    SCOPED(map_clear) struct map held = { 0 };
    VECTOR_EACH (level, &watched->levels)
        if (number && *VECTOR_REACH(&watched->lines_of_sites, level->site) == number)
            *map_slot(&held, image->sites.items[level->site].stack) += level->live;
    struct text text = { 0 };
    for (size_t i = 0; i < held.count && i < STACKS_SHOWN; i++) {
        struct map_entry *largest = largest_of(&held);
        SCOPED(drop_memory)
        char *stack = image->run->config->wording->describe_stack(image->run->recording,
                                                                  (uint32_t)largest->key, largest->value);
        text_add(&text, stack);
        largest->value = 0;
    }
    if (held.count > STACKS_SHOWN)
        text_format(&text, "... and %zu smaller stacks\n", held.count - STACKS_SHOWN);
    return text.bytes ? text_take(&text) : xstrdup("");
}

int watched_write_frame(struct watched_list *list, struct process_image *image, uint64_t line, int descriptor)
{
    struct watched *watched = find_or_add(list, image->record.id);
    uint64_t now = watched->last_asked = ledger_now();
    struct live_totals *totals = &watched->totals;
    totals->time = run_time(image->run, now) - image->record.started;
    totals->resident = proc_resident(image->record.pid);
    if (now >= watched->rows_due)
        read_rows(watched, image, now);
    const struct ledger_header *header = image->view.header;
    int64_t heap = header->rough_heap + watched->uncounted;
    totals->heap = heap > 0 ? (uint64_t)heap : 0;
    /* The runtime notices a peak only when it is over. */
    int64_t peak = header->peak > heap ? header->peak : heap;
    totals->peak = peak > (int64_t)totals->peak ? (uint64_t)peak : totals->peak;
    totals->process = image->record.id;
    totals->pid = image->record.pid;
    totals->sample_interval = image->record.sample_interval;

    SCOPED(drop_memory) char *stacks = describe_stacks(watched, image, line);
    struct figure name = process_name(&image->record);
    SCOPED(drop_live_frame)
    struct live_frame frame = { *totals, name.text, .stacks = stacks };
    VECTOR_EACH (held, &watched->lines)
        if (held->bytes)
            VECTOR_PUSH(&frame.lines, *held);
    return frame_file_write(&frame, descriptor);
}

void watched_forget_idle(struct watched_list *list)
{
    for (size_t i = list->count; i--;) {
        if (ledger_now() - list->items[i]->last_asked < longest_silence)
            continue;
        watched_free(list->items[i]);
        list->items[i] = list->items[--list->count];
    }
}

void watched_forget_all(struct watched_list *list)
{
    VECTOR_EACH (watched, list)
        watched_free(*watched);
    free(list->items);
}
