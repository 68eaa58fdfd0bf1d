#include "supervisor/image/line_series.h"

#include "base/scoped.h"
#include "recording/writer.h"
#include "supervisor/image/site_traits.h"

struct point {
    uint64_t time, live, replaced;
};

struct line {
    VECTOR(struct point) points;
    uint32_t example; /* The site that held most, when any last held anything. */
    /* At the moment that is being added up. */
    uint64_t live, replaced, example_live;
};

struct member {
    uint32_t line;
    struct site_level last; /* When it was last seen. */
};

struct line_series {
    VECTOR(struct line) lines;
    VECTOR(struct member) members; /* The sites that have been seen to hold anything. */
    struct map line_numbers;       /* By line and type; from 1. */
    struct map member_numbers;     /* By site; from 1. */
    VECTOR(uint64_t) times;
    size_t point_count;
};

struct line_series *line_series_new(void)
{
    return xcalloc(1, sizeof(struct line_series));
}

void line_series_free(struct line_series *series)
{
    if (!series)
        return;
    VECTOR_EACH (line, &series->lines)
        free(line->points.items);
    free(series->lines.items);
    free(series->members.items);
    free(series->times.items);
    map_clear(&series->line_numbers);
    map_clear(&series->member_numbers);
    free(series);
}

static void admit_new_sites(struct line_series *series, struct process_image *image,
                            const struct site_level *levels, size_t count)
{
    SCOPED(drop_vector) VECTOR(struct site_level) newcomers = { 0 };
    SCOPED(drop_vector) VECTOR(uint32_t) stacks = { 0 };
    for (const struct site_level *level = levels; level < levels + count; level++) {
        const struct image_site *site = &image->sites.items[level->site];
        if (site->is_vendors || map_get(&series->member_numbers, level->site))
            continue;
        VECTOR_PUSH(&newcomers, *level);
        VECTOR_PUSH(&stacks, site->stack);
    }
    if (!stacks.count)
        return;
    SCOPED(drop_memory) uint64_t *keys = xcalloc(stacks.count, sizeof *keys);
    image->run->config->callbacks.find_lines(image->run->recording, stacks.items, keys, stacks.count);
    for (size_t i = 0; i < newcomers.count; i++) {
        const struct site_level *level = &newcomers.items[i];
        struct site_record traits = site_traits(image, &image->sites.items[level->site]);
        uint64_t *number =
            map_slot(&series->line_numbers, hash_step(hash_step(keys[i], traits.type), traits.space));
        if (!*number) {
            VECTOR_PUSH(&series->lines, (struct line){ .example = level->site });
            *number = series->lines.count;
        }
        VECTOR_PUSH(&series->members, (struct member){ (uint32_t)*number - 1, *level });
        *map_slot(&series->member_numbers, level->site) = series->members.count;
    }
}

/* The bytes that have been freed and allocated again. The ages of blocks are not known, but ones that are far
 * smaller than those that the site holds, or add up to more than it holds, only come and go. */
static uint64_t replaced_between(const struct site_level *before, const struct site_level *now)
{
    if (now->freed <= before->freed || now->frees <= before->frees || !now->live_blocks)
        return 0;
    uint64_t freed = now->freed - before->freed;
    uint64_t shrunk = before->live > now->live ? before->live - now->live : 0;
    if (freed <= shrunk || freed / (now->frees - before->frees) < now->live / now->live_blocks / 2)
        return 0;
    return freed - shrunk < now->live ? freed - shrunk : now->live;
}

static void add_level(struct line_series *series, struct member *member, const struct site_level *level)
{
    struct line *line = &series->lines.items[member->line];
    line->replaced += replaced_between(&member->last, level);
    member->last = *level;
    line->live += level->live;
    if (level->live > line->example_live) {
        line->example_live = level->live;
        line->example = level->site;
    }
}

void line_series_add(struct line_series *series, struct process_image *image, uint64_t time,
                     const struct site_level *levels, size_t count)
{
    if (!image->run->config->callbacks.find_lines)
        return;
    admit_new_sites(series, image, levels, count);
    VECTOR_EACH (line, &series->lines)
        line->live = line->example_live = 0;
    for (const struct site_level *level = levels; level < levels + count; level++) {
        uint64_t number = map_get(&series->member_numbers, level->site);
        if (number)
            add_level(series, &series->members.items[number - 1], level);
    }
    VECTOR_EACH (line, &series->lines) {
        struct point last =
            line->points.count ? line->points.items[line->points.count - 1] : (struct point){ 0 };
        if (last.live == line->live && last.replaced == line->replaced)
            continue;
        VECTOR_PUSH(&line->points, (struct point){ time, line->live, line->replaced });
        series->point_count++;
    }
    VECTOR_PUSH(&series->times, time);
}

/* Each point moves on to the next time that stays, where a later point may replace it. */
static void thin_line(struct line *line, const uint64_t *times, size_t count)
{
    struct point *points = line->points.items;
    size_t kept = 0;
    for (size_t i = 0, next = 0; i < line->points.count; i++) {
        while (next < count && times[next] < points[i].time)
            next++;
        struct point point = points[i];
        point.time = next < count ? times[next] : point.time;
        kept -= kept && points[kept - 1].time == point.time;
        points[kept++] = point;
    }
    line->points.count = kept;
}

void line_series_thin(struct line_series *series, const uint64_t *times, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0, next = 0; i < series->times.count; i++) {
        while (next < count && times[next] < series->times.items[i])
            next++;
        if (next < count && times[next] == series->times.items[i])
            series->times.items[kept++] = times[next];
    }
    series->times.count = kept;
    series->point_count = 0;
    VECTOR_EACH (line, &series->lines) {
        thin_line(line, series->times.items, kept);
        series->point_count += line->points.count;
    }
}

size_t line_series_size(const struct line_series *series)
{
    return series->point_count;
}

void line_series_write(const struct line_series *series, struct process_image *image)
{
    struct recording *recording = image->run->recording;
    VECTOR_EACH (time, &series->times)
        RECORDING_ADD(recording, &(struct sample_line_record){ .process = image->record.id, .time = *time });
    VECTOR_EACH (line, &series->lines) {
        struct site_record traits = site_traits(image, &image->sites.items[line->example]);
        struct sample_line_record record = {
            .process = image->record.id, .stack = traits.stack, .type = traits.type, .space = traits.space
        };
        VECTOR_EACH (point, &line->points) {
            record.time = point->time;
            record.live = point->live;
            record.replaced = point->replaced;
            RECORDING_ADD(recording, &record);
            record = (struct sample_line_record){ .process = image->record.id };
        }
    }
}
