#include "views/profile/maps_advice.h"

#include "base/scoped.h"
#include "base/vector.h"
#include "views/format/units.h"

#include <stdarg.h>
#include <string.h>

enum { LEAST_WASTE = 4 << 20, WASTE_SHARE = 10, BLOCK_OVERHEAD = 16 };

struct waste {
    uint64_t program; /* All that is not memloupe's. */
    uint64_t heap, pinned, free;
    uint64_t in_threads_arenas, at_their_tops; /* Parts of `free`; the first includes the second. */
    uint64_t threads_arenas;
};

static bool is_named(const struct region_record *region, const char *name)
{
    return region->name && strcmp(region->name, name) == 0;
}

static struct waste add_up(const struct region_record *regions, size_t count)
{
    struct waste waste = { 0 };
    for (const struct region_record *region = regions; region < regions + count; region++) {
        uint64_t resident = region->resident > 0 ? (uint64_t)region->resident : 0;
        waste.program += region->kind == REGION_MEMLOUPE ? 0 : resident;
        waste.heap += region->kind <= REGION_FREE ? resident : 0;
        waste.pinned += region->kind == REGION_PINNED ? resident : 0;
        if (region->kind != REGION_FREE)
            continue;
        bool is_top = is_named(region, FREE_AT_THREADS_TOPS);
        waste.free += resident;
        waste.at_their_tops += is_top ? resident : 0;
        waste.in_threads_arenas += is_top || is_named(region, FREE_IN_THREADS_ARENAS) ? resident : 0;
        waste.threads_arenas += region->count;
    }
    return waste;
}

static bool matters(const struct waste *waste, uint64_t size)
{
    return size >= LEAST_WASTE && size >= waste->program / WASTE_SHARE;
}

/* One arena would need room for the heap's peak too, so only what is beyond that can be saved. */
static uint64_t cost_of_arenas(const struct waste *waste, const struct process_record *process)
{
    uint64_t mean_size = process->allocations ? process->allocated / process->allocations : 0;
    uint64_t needed = process->peak + process->peak / (mean_size + 1) * BLOCK_OVERHEAD;
    uint64_t beyond = waste->heap > needed ? waste->heap - needed : 0;
    return beyond < waste->in_threads_arenas ? beyond : waste->in_threads_arenas;
}

PRINTF_LIKE(4)
static void advise(struct remedies *remedies, enum region_kind kind, uint64_t gain, const char *format, ...)
{
    VECTOR_PUSH(remedies, (struct remedy){ kind, gain, FORMAT_ARGUMENTS(format) });
}

/* malloc_trim drops the pages of free chunks in every arena, but shortens only the first arena's top. */
static void advise_on_glibc(struct remedies *remedies, const struct process_record *process,
                            const struct waste *waste)
{
    uint64_t trimmable = waste->free - waste->at_their_tops;
    if (matters(waste, trimmable))
        advise(remedies, REGION_FREE, trimmable,
               "A call of malloc_trim(0) at this point would give up to %s of free pages back to the "
               "kernel. That helps a program that goes on, but lowers no earlier peak.",
               format_size(trimmable).text);
    if (matters(waste, waste->at_their_tops))
        advise(remedies, REGION_FREE, waste->at_their_tops,
               "MALLOC_TRIM_THRESHOLD_=131072 in the environment would have free give back up to %s at "
               "the tops of threads' arenas, which malloc_trim leaves. Large blocks then cost more "
               "system calls.",
               format_size(waste->at_their_tops).text);
    if (matters(waste, cost_of_arenas(waste, process)))
        advise(remedies, REGION_FREE, cost_of_arenas(waste, process),
               "MALLOC_ARENA_MAX=1 in the environment would save up to %s: each of %s keeps free "
               "memory that the others cannot use. Threads that allocate at the same time then wait "
               "for each other.",
               format_size(cost_of_arenas(waste, process)).text,
               format_counted(waste->threads_arenas + 1, "arena").text);
}

static const char *releasing_setting(const char *allocator)
{
    return text_starts_with(allocator, "libjemalloc")   ? "MALLOC_CONF=dirty_decay_ms:0"
           : text_starts_with(allocator, "libtcmalloc") ? "TCMALLOC_AGGRESSIVE_DECOMMIT=true"
                                                        : NULL;
}

struct remedies remedies_find(const struct process_record *process, const struct region_record *regions,
                              size_t count)
{
    struct waste waste = add_up(regions, count);
    const char *allocator = process->allocator ? process->allocator : "";
    struct remedies remedies = { 0 };
    if (strcmp(allocator, "glibc") == 0)
        advise_on_glibc(&remedies, process, &waste);
    else if (releasing_setting(allocator) && matters(&waste, waste.free))
        advise(&remedies, REGION_FREE, waste.free,
               "%s in the environment would have the allocator give back up to %s of free pages at "
               "once, for more system calls.",
               releasing_setting(allocator), format_size(waste.free).text);
    if (matters(&waste, waste.pinned))
        advise(&remedies, REGION_PINNED, waste.pinned,
               "No trimming can give back the %s that a few blocks pin. Allocate those blocks together, "
               "apart from the short-lived ones around them.",
               format_size(waste.pinned).text);
    return remedies;
}

void drop_remedies(struct remedies *remedies)
{
    VECTOR_EACH (remedy, remedies)
        free(remedy->text);
    free(remedies->items);
}

void print_maps_advice(struct printer *printer, const struct process_record *process,
                       const struct region_record *regions, size_t count)
{
    SCOPED(drop_remedies) struct remedies remedies = remedies_find(process, regions, count);
    if (remedies.count)
        print_line(printer, STYLE_STRONG, "What would help");
    VECTOR_EACH (remedy, &remedies) {
        print(printer, STYLE_PLAIN, "  - ");
        print_wrapped(printer, STYLE_PLAIN, "%s", remedy->text);
    }
}
