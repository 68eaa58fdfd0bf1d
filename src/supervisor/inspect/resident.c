#include "supervisor/inspect/resident.h"

#include "base/scoped.h"
#include "recording/writer.h"

/* A page with less than one part in this many in use is pinned. */
enum { PINNED_SHARE = 4 };

struct account {
    const struct capture *capture;
    struct recording *recording;
    uint32_t scan;
    struct region_record heap[REGION_FREE + 1];
    struct region_record free_of_threads, free_at_tops, untouched;
    size_t next_block;
};

static void count_page(struct account *account, const struct subject_region *region, uint64_t page,
                       const struct arena_heap *heap)
{
    const struct capture *capture = account->capture;
    uint64_t size = capture->subject->page_size;
    const struct captured_block *blocks = capture->blocks.items;
    while (account->next_block < capture->blocks.count &&
           blocks[account->next_block].start + blocks[account->next_block].size <= page)
        account->next_block++;
    uint64_t live = 0;
    for (size_t i = account->next_block; i < capture->blocks.count && blocks[i].start < page + size; i++)
        live += (blocks[i].start + blocks[i].size < page + size ? blocks[i].start + blocks[i].size
                                                                : page + size) -
                (blocks[i].start > page ? blocks[i].start : page);
    bool is_resident = region_is_written(capture->subject, region, page);
    struct region_record *rest = live >= size / PINNED_SHARE || !heap ? &account->heap[REGION_BETWEEN]
                                 : live                               ? &account->heap[REGION_PINNED]
                                 : heap->is_main                      ? &account->heap[REGION_FREE]
                                 : heap->top && page >= heap->top     ? &account->free_at_tops
                                                                      : &account->free_of_threads;
    account->heap[REGION_LIVE].size += live;
    rest->size += size - live;
    if (is_resident) {
        account->heap[REGION_LIVE].resident += (int64_t)live;
        rest->resident += (int64_t)(size - live);
    } else if (live == size && capture->subject->tracee) {
        account->untouched.size += live;
    }
}

/* Takes the heap's pages off the region's size and resident bytes. */
static void count_heap_pages(struct account *account, const struct subject_region *region,
                             struct region_record *rest)
{
    const struct capture *capture = account->capture;
    uint64_t size = capture->subject->page_size;
    for (uint64_t page = region->start; region->written && page < region->end; page += size) {
        const struct arena_heap *heap = arenas_heap_at(&capture->arenas, page + size - 1);
        if (!heap && capture_block_at(capture, page + size - 1, account->next_block) == SIZE_MAX)
            continue;
        count_page(account, region, page, heap);
        rest->size -= size;
        rest->resident -= region_is_written(capture->subject, region, page) ? (int64_t)size : 0;
    }
}

static int thread_on(const struct subject *subject, const struct subject_region *region)
{
    VECTOR_EACH (thread, &subject->threads)
        if (thread_stack_start(thread) - region->start < region->end - region->start)
            return thread->tid;
    return 0;
}

static void write_region(struct account *account, const struct subject_region *region)
{
    const struct subject *subject = account->capture->subject;
    const struct subject_region *before = region > subject->regions.items ? region - 1 : NULL;
    struct region_record record = { account->scan, REGION_MMAP, region->end - region->start,
                                    (int64_t)region->resident, .name = region->path };
    count_heap_pages(account, region, &record);
    int tid = thread_on(subject, region);
    SCOPED(drop_memory) char *thread = xasprintf("thread %d", tid);
    /* What a file's data leaves zero follows it without a name. */
    bool follows_data = !region->path && before && before->end == region->start && before->is_writable &&
                        before->path && *before->path == '/';
    if (tid) {
        record.kind = REGION_STACK;
        record.name = thread;
    } else if (region->is_shared && region->is_writable) {
        record.kind = REGION_SHARED;
    } else if (follows_data || (region->path && *region->path == '/')) {
        record.kind = REGION_FILE;
        record.name = follows_data ? before->path : region->path;
    } else if (region->path) {
        record.kind = REGION_OTHER;
    }
    if (record.size && (record.resident || record.kind == REGION_FILE))
        RECORDING_ADD(account->recording, &record);
    else if (record.resident)
        RECORDING_ADD(account->recording, &(struct region_record){ account->scan, REGION_UNEXPLAINED,
                                                                   .resident = record.resident });
}

uint64_t resident_write(const struct capture *capture, struct recording *recording, uint32_t scan)
{
    struct account account = { capture,
                               recording,
                               scan,
                               .free_of_threads = { scan, REGION_FREE, .name = FREE_IN_THREADS_ARENAS },
                               .free_at_tops = { scan, REGION_FREE, .name = FREE_AT_THREADS_TOPS },
                               .untouched = { .scan = scan, .kind = REGION_UNTOUCHED } };
    for (enum region_kind kind = REGION_LIVE; kind <= REGION_FREE; kind++)
        account.heap[kind] = (struct region_record){ .scan = scan, .kind = kind };
    uint64_t total = 0;
    VECTOR_EACH (region, &capture->subject->regions) {
        total += region->resident;
        write_region(&account, region);
    }
    account.heap[REGION_LIVE].count = capture->blocks.count;
    account.heap[REGION_LIVE].bytes = account.heap[REGION_LIVE].size;
    VECTOR_EACH (heap, &capture->arenas.heaps)
        account.free_of_threads.count += heap->top && !heap->is_main;
    const struct region_record *records[] = {
        &account.heap[REGION_LIVE], &account.heap[REGION_BETWEEN], &account.heap[REGION_PINNED],
        &account.heap[REGION_FREE], &account.free_of_threads,      &account.free_at_tops,
        &account.untouched
    };
    for (size_t i = 0; i < COUNT_OF(records); i++)
        if (records[i]->size || records[i]->count)
            RECORDING_ADD(recording, records[i]);
    return total;
}
