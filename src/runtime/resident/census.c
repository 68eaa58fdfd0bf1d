#include "runtime/resident/census.h"

#include "freestanding/text.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/pages.h"
#include "runtime/core/procfs.h"
#include "runtime/core/tasks.h"
#include "runtime/libc/threads.h"
#include "runtime/loader/linking.h"
#include "runtime/memory/arenas.h"
#include "runtime/memory/guard.h"
#include "runtime/memory/mappings.h"
#include "runtime/memory/regions.h"
#include "runtime/resident/heap_pages.h"
#include "runtime/resident/tally.h"
#include "runtime/resident/untouched.h"

#include <limits.h>

struct claim {
    struct range range;
    enum ledger_share share;
    uint32_t context, totals_row;
    int tid;
};

/* Where claims overlap, the one of the earlier rank wins. */
enum { RANK_RUNTIME, RANK_STACK, RANK_PROGRAM, RANK_THREADS_ARENA, RANK_ALLOCATOR, RANK_MODULE, RANKS };

/* A mapping, as far as its lines in smaps have been read. */
struct area {
    struct range range;
    bool is_shared;
    uint64_t resident, shared_resident;
    char name[PATH_MAX];
    char module[PATH_MAX]; /* The name of the last file, for the zeroed data that follows a module's. */
};

static struct list claims[RANKS];

static void claim(unsigned rank, struct claim wanted)
{
    wanted.range =
        (struct range){ align_down(wanted.range.start, page_size), align_up(wanted.range.end, page_size) };
    if (wanted.range.start < wanted.range.end)
        list_push(&claims[rank], &wanted, sizeof wanted);
}

static void claim_arena(struct range range)
{
    claim(RANK_ALLOCATOR, (struct claim){ range, .share = SHARE_FREE });
}

static void claim_thread_heap(const struct thread_heap *heap)
{
    uintptr_t top = align_up(heap->top, page_size);
    claim(RANK_THREADS_ARENA, (struct claim){ { heap->range.start, top }, .share = SHARE_FREE_OF_THREADS });
    claim(RANK_THREADS_ARENA, (struct claim){ { top, heap->range.end }, .share = SHARE_FREE_AT_TOPS });
    tally_share((struct share_key){ .share = SHARE_FREE_OF_THREADS })->count += heap->starts_arena;
}

/* Afterwards they are in order and apart. */
static void settle_claims(struct list *list)
{
    list_sort(list, sizeof(struct claim));
    struct claim *items = list->items;
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        struct claim *last = kept ? &items[kept - 1] : NULL;
        if (last && last->range.end >= items[i].range.start && last->share == items[i].share &&
            last->context == items[i].context && last->tid == items[i].tid) {
            last->range.end = greater(last->range.end, items[i].range.end);
            continue;
        }
        items[i].range.start = last ? greater(items[i].range.start, last->range.end) : items[i].range.start;
        if (items[i].range.start < items[i].range.end)
            items[kept++] = items[i];
    }
    list->count = kept;
}

static void gather_claims(bool others_run)
{
    for (const struct thread *thread = threads_list(); thread; thread = thread->next) {
        const struct mapping *mapping = thread->is_main ? mapping_at(thread->stack.end) : NULL;
        /* Once a thread has ended, its stack's addresses may be anyone's. */
        if (!thread->ended || thread->is_main)
            claim(RANK_STACK, (struct claim){ mapping ? mapping->range : thread->stack, SHARE_STACK,
                                              .tid = thread->tid });
        else if (thread->owns_stack)
            claim(RANK_MODULE, (struct claim){ thread->stack, .share = SHARE_STACK });
    }
    for (const struct mapped_region *region = NULL; (region = regions_below(region));)
        claim(RANK_PROGRAM, (struct claim){ region->range, region->is_break ? SHARE_BRK : SHARE_MMAP,
                                            region->context, region->totals_row, 0 });
    arenas_each(claim_arena);
    arenas_each_thread_heap(claim_thread_heap);
    /* A thread that runs may unload a library. */
    for (const struct link_map *object = linking_program(); object;
         object = others_run ? NULL : object->l_next)
        claim(RANK_MODULE, (struct claim){ linking_extent(object), .share = SHARE_FILE });
    claim(RANK_RUNTIME, (struct claim){ linking_own_extent(), .share = SHARE_RUNTIME });
    const struct range *owned;
    for (size_t i = 0; i < pages_owned(&owned); i++)
        claim(RANK_RUNTIME, (struct claim){ owned[i], .share = SHARE_RUNTIME });
    for (unsigned rank = 0; rank < RANKS; rank++)
        settle_claims(&claims[rank]);
}

static enum ledger_share unclaimed_share(const struct area *area)
{
    if (text_starts_with(area->name, "/memfd:" LEDGER_FILE_PREFIX))
        return SHARE_RUNTIME;
    const struct mapping *mapping = mapping_at(area->range.start);
    if (area->is_shared && mapping && mapping->kind == MAPPING_SHARED)
        return SHARE_SHARED;
    return *area->name == '/' ? SHARE_FILE : SHARE_OTHER;
}

/* The winning claim at the start of the range, cut to where it stops winning. */
static struct claim first_claim(const struct area *area, struct range range)
{
    struct claim found = { range, .share = unclaimed_share(area) };
    for (unsigned rank = 0; rank < RANKS && found.share != SHARE_RUNTIME; rank++) {
        const struct claim *items = claims[rank].items;
        size_t next = list_rank(&claims[rank], sizeof *items, range.start);
        if (next && range_has(items[next - 1].range, range.start) &&
            (rank != RANK_MODULE || found.share == SHARE_OTHER)) {
            range.end = lesser(range.end, items[next - 1].range.end);
            found = items[next - 1];
            break;
        }
        if (next < claims[rank].count)
            range.end = lesser(range.end, items[next].range.start);
    }
    found.range = range;
    return found;
}

static void tally_claim(const struct area *area, const struct claim *part)
{
    struct rest_of_range rest = { part->range.end - part->range.start, area->resident };
    bool is_whole = rest.size == area->range.end - area->range.start;
    if ((!is_whole && area->resident) || (part->share != SHARE_RUNTIME && heap_pages_exist(part->range)))
        rest = heap_pages_tally(part->range, area->shared_resident);
    bool is_named = *area->name && part->share != SHARE_RUNTIME && part->share != SHARE_STACK &&
                    part->share != SHARE_FREE && part->share != SHARE_BRK;
    const char *name = is_named ? area->name : part->share == SHARE_FILE ? area->module : NULL;
    struct share *share = tally_share((struct share_key){ part->share, part->context, part->tid, name });
    share->size += rest.size;
    share->resident += rest.resident;
    /* An ancestor's rows are no longer mapped. */
    if (part->totals_row && part->totals_row >= ledger.first_context) {
        share->count = ledger_row_at(part->totals_row)->allocations;
        share->bytes = ledger_row_at(part->totals_row)->allocated;
    }
}

static void tally_area(struct area *area)
{
    tally_share((struct share_key){ .share = SHARE_TOTAL })->resident += area->resident;
    for (struct range rest = area->range; rest.start < rest.end;) {
        struct claim part = first_claim(area, rest);
        tally_claim(area, &part);
        rest.start = part.range.end;
    }
    if (*area->name == '/')
        text_put(area->module, area->name);
    area->range = (struct range){ 0 };
    area->resident = area->shared_resident = 0;
}

/* "START-END rwxp OFFSET DEVICE INODE NAME" starts a mapping; lines such as "Rss:  4 kB" follow. */
static void read_line(const char *line, void *context)
{
    struct area *area = context;
    if (*line >= 'A' && *line <= 'Z') {
        uint64_t *figure = text_starts_with(line, "Rss:")      ? &area->resident
                           : text_starts_with(line, "Shared_") ? &area->shared_resident
                                                               : NULL;
        line += figure ? strcspn(line, "0123456789") : 0;
        if (figure)
            *figure += text_take_number(&line, 10) << 10;
        return;
    }
    tally_area(area);
    area->range.start = text_take_number(&line, 16);
    area->range.end = text_take_number(&line, 16);
    area->is_shared = line[3] == 's';
    line = procfs_skip_fields(line, 4);
    *(char *)mempcpy(area->name, line, strnlen(line, sizeof area->name - 1)) = '\0';
}

static bool take_census(bool others_run)
{
    static struct area area;
    /* There the kernel's figures are the emulator's. */
    if (emulator_is_present())
        return false;
    gather_claims(others_run);
    heap_pages_start();
    area.range = (struct range){ 0 };
    area.resident = area.shared_resident = 0;
    bool was_read = procfs_each_line("/proc/thread-self/smaps", read_line, &area) == 0;
    if (was_read) {
        tally_area(&area);
        untouched_tally();
        tally_log();
    }
    tally_clear();
    for (unsigned rank = 0; rank < RANKS; rank++)
        list_clear(&claims[rank]);
    return was_read;
}

void census_log(void)
{
    take_census(false);
}

bool census_log_unparked(void)
{
    /* Under an emulator, mappings_open() would walk the loader's list. */
    bool has_logged = !emulator_is_present() && guard_begin_gently() && mappings_open() == 0 &&
                      take_census(threads_are_several());
    mappings_close();
    guard_end_gently();
    return has_logged;
}
