#include "supervisor/image/ledger_view.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

bool ledger_view_open(struct ledger_view *view, int descriptor)
{
    /* The seal keeps the file from shrinking under the mapping. */
    struct stat status;
    int seals = fcntl(descriptor, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(descriptor, &status) != 0 ||
        status.st_size < LEDGER_LOG_START)
        return false;
    size_t file_size = smaller((size_t)status.st_size, (size_t)LEDGER_SEGMENT_LIMIT * LEDGER_SEGMENT_SIZE);
    size_t size = smaller(file_size, LEDGER_SEGMENT_SIZE);
    struct ledger_header *header = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (header == MAP_FAILED)
        return false;
    *view = (struct ledger_view){ .header = header,
                                  .mapped = size,
                                  .file_size = file_size,
                                  .position = LEDGER_LOG_START,
                                  .first_context = header->first_context };
    return true;
}

void ledger_view_close(struct ledger_view *view)
{
    if (view->header)
        munmap(view->header, view->mapped);
    free(view->copy.items);
    *view = (struct ledger_view){ .first_context = view->first_context, .damaged = view->damaged };
}

/* Records never cross a segment's end, so the segment of the next one is all that is needed. A ledger that
 * has grown this far will grow further, so its next pages are allocated here, while the program has other
 * work. */
static bool map_next_record(struct ledger_view *view)
{
    enum { AHEAD = 2 * LEDGER_SEGMENT_SIZE, GROWING = 4 * LEDGER_SEGMENT_SIZE };
    size_t ahead = view->position >= GROWING ? AHEAD : 0;
    if (view->position + ahead < view->mapped || view->mapped == view->file_size)
        return view->position < view->mapped;
    size_t size = smaller(view->mapped + LEDGER_SEGMENT_SIZE, view->file_size);
    char *moved = mremap(view->header, view->mapped, size, MREMAP_MAYMOVE);
    if (moved == MAP_FAILED)
        return view->position < view->mapped;
    if (ahead)
        madvise(moved + view->mapped, size - view->mapped, LEDGER_POPULATE);
    view->header = (struct ledger_header *)moved;
    view->mapped = size;
    return view->position < size;
}

static bool give_up(struct ledger_view *view)
{
    view->damaged = true;
    return false;
}

bool ledger_view_next(struct ledger_view *view, bool stopped, struct record_copy *record)
{
    if (view->damaged || view->header->magic != LEDGER_MAGIC)
        return give_up(view);
    for (size_t blank = 0; view->position < view->header->used;) {
        if (!map_next_record(view) || blank > LEDGER_SEGMENT_SIZE)
            return give_up(view);
        struct ledger_record *head = (struct ledger_record *)((char *)view->header + view->position);
        /* Pairs with the release with which the runtime commits a record. */
        uint32_t type = atomic_load_explicit(&head->type, memory_order_acquire);
        size_t size = atomic_load_explicit(&head->size, memory_order_relaxed);
        if (type == RECORD_UNFINISHED && !stopped)
            return false;
        if (type == RECORD_UNFINISHED && !size) {
            view->position += sizeof *head;
            blank += sizeof *head;
            continue;
        }
        if (size < sizeof *head || size % sizeof *head || size > view->mapped - view->position ||
            type > RECORD_SCAN)
            return give_up(view);
        view->position += size;
        if (type == RECORD_UNFINISHED || type == RECORD_SPACE)
            continue;
        VECTOR_RESERVE(&view->copy, size + 1);
        memcpy(view->copy.items, head, size);
        view->copy.items[size] = '\0';
        *record = (struct record_copy){ type, size, view->copy.items };
        return true;
    }
    return false;
}
