#include "runtime/scan/mappings.h"

#include "launch/kernel.h"
#include "launch/text.h"
#include "ledger/ledger.h"
#include "runtime/core/pages.h"
#include "runtime/core/procfs.h"

enum { PAGES_AT_ONCE = 4096, FEW_PAGES = 16, MANY_PAGES = 4096 };

/* From Documentation/admin-guide/mm/pagemap.rst. */
#define PAGE_PRESENT ((uint64_t)1 << 63)
#define PAGE_SWAPPED ((uint64_t)1 << 62)
#define PAGE_OF_FILE ((uint64_t)1 << 61)

static struct list mappings;
static bool incomplete;
static int pagemap = -1;

static enum mapping_kind classify(const char *name, bool shared, bool writable)
{
    if (text_starts_with(name, "/memfd:" LEDGER_FILE_PREFIX))
        return MAPPING_OTHER;
    bool is_memory = text_starts_with(name, "/dev/zero") || text_starts_with(name, "/memfd:") ||
                     text_starts_with(name, "/SYSV") || text_starts_with(name, "/anon_hugepage") ||
                     text_starts_with(name, "[anon") || !*name;
    if (text_starts_with(name, "[heap]"))
        return MAPPING_BREAK;
    if (is_memory || text_starts_with(name, "[stack"))
        return shared ? MAPPING_SHARED : *name == '/' ? MAPPING_FILE : MAPPING_ANONYMOUS;
    if (*name != '/' || (text_starts_with(name, "/dev/") && !text_starts_with(name, "/dev/shm/")))
        return MAPPING_OTHER;
    return !shared ? MAPPING_FILE : writable ? MAPPING_SHARED : MAPPING_OTHER;
}

/* "START-END rwxp OFFSET DEVICE INODE NAME" */
static void add_mapping(const char *line, void *unused)
{
    (void)unused;
    struct mapping *mapping = list_add(&mappings, sizeof *mapping);
    incomplete |= !mapping;
    if (!mapping)
        return;
    mapping->range.start = text_take_number(&line, 16);
    mapping->range.end = text_take_number(&line, 16);
    const char *access = line;
    for (int field = 0; field < 4; field++) {
        line += strcspn(line, " ");
        line += strspn(line, " ");
    }
    mapping->readable = access[0] == 'r';
    mapping->writable = access[1] == 'w';
    mapping->executable = access[2] == 'x';
    mapping->kind = classify(line, access[3] == 's', mapping->writable);
}

static bool read_pagemap(uintptr_t page, uint64_t *entries, size_t count)
{
    size_t size = count * sizeof *entries;
    return kernel_read_at(pagemap, entries, size, page / page_size * sizeof *entries) == (long)size;
}

/* An emulator's pagemap may describe other addresses or another page size, so it is tried on two known pages.
 */
static void open_pagemap(void)
{
    static char *sample;
    if (!sample && (sample = pages_map(2 * page_size)))
        *sample = 1;
    pagemap = sample ? kernel_open("/proc/thread-self/pagemap", O_RDONLY) : -1;
    uint64_t entries[2];
    if (pagemap >= 0 &&
        !(read_pagemap((uintptr_t)sample, entries, 2) && (entries[0] & (PAGE_PRESENT | PAGE_SWAPPED)) &&
          !(entries[1] & (PAGE_PRESENT | PAGE_SWAPPED)))) {
        kernel_close(pagemap);
        pagemap = -1;
    }
}

int mappings_open(void)
{
    incomplete = false;
    int failure = procfs_each_line("/proc/self/maps", add_mapping, NULL);
    /* It is empty once the main thread has ended; but it is the one that emulators translate. */
    if (!mappings.count)
        failure = procfs_each_line("/proc/thread-self/maps", add_mapping, NULL);
    if (failure || incomplete || !mappings.count)
        return failure ? failure : incomplete ? ENOMEM : ENOENT;
    open_pagemap();
    return 0;
}

void mappings_close(void)
{
    kernel_close(pagemap);
    pagemap = -1;
    list_clear(&mappings);
}

size_t mappings_all(const struct mapping **all)
{
    *all = mappings.items;
    return mappings.count;
}

const struct mapping *mapping_at(uintptr_t address)
{
    size_t rank = list_rank(&mappings, sizeof(struct mapping), address);
    const struct mapping *mapping = rank ? (struct mapping *)mappings.items + rank - 1 : NULL;
    return mapping && range_has(mapping->range, address) ? mapping : NULL;
}

/* Sets the lowest bit for each page that may have been written. */
static void find_written(const struct mapping *mapping, uintptr_t page, size_t count, bool is_vast,
                         uint8_t *written)
{
    static uint64_t entries[PAGES_AT_ONCE];
    bool is_shared = mapping && mapping->kind == MAPPING_SHARED;
    bool is_file = mapping && mapping->kind == MAPPING_FILE;
    if (!is_shared && pagemap >= 0 && read_pagemap(page, entries, count)) {
        for (size_t i = 0; i < count; i++)
            written[i] =
                (entries[i] & (PAGE_PRESENT | PAGE_SWAPPED)) && !(is_file && (entries[i] & PAGE_OF_FILE));
    } else if (is_file && !mapping->writable) {
        memset(written, 0, count);
    } else if (!is_vast || syscall(SYS_mincore, page, count * page_size, written) != 0) {
        /* mincore misses what is swapped out, so it is kept for ranges that are too large to read. */
        memset(written, 1, count);
    }
}

void mappings_each_written(const struct mapping *mapping, struct range range,
                           void (*visit)(struct range, void *), void *context)
{
    size_t page_count = (range.end - range.start) / page_size;
    if (page_count < FEW_PAGES && (!mapping || mapping->writable)) {
        visit(range, context);
        return;
    }
    static uint8_t written[PAGES_AT_ONCE];
    for (uintptr_t base = align_down(range.start, page_size); base < range.end;
         base += PAGES_AT_ONCE * page_size) {
        size_t count = lesser(PAGES_AT_ONCE, (align_up(range.end, page_size) - base) / page_size);
        find_written(mapping, base, count, page_count > MANY_PAGES, written);
        for (size_t first = 0, end = 0; first < count; first = end + 1) {
            for (end = first; end < count && (written[end] & 1);)
                end++;
            if (end > first)
                visit((struct range){ greater(base + first * page_size, range.start),
                                      lesser(base + end * page_size, range.end) },
                      context);
        }
    }
}
