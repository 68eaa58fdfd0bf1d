#include "runtime/memory/mappings.h"

#include "arch/arch.h"
#include "freestanding/kernel.h"
#include "freestanding/text.h"
#include "ledger/ledger.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/pages.h"
#include "runtime/core/procfs.h"
#include "runtime/core/tasks.h"
#include "runtime/loader/linking.h"

enum { PAGES_AT_ONCE = PAGE_STATES_AT_ONCE, FEW_PAGES = 16, MANY_PAGES = 4096 };

/* From Documentation/admin-guide/mm/pagemap.rst. */
#define PAGE_PRESENT ((uint64_t)1 << 63)
#define PAGE_SWAPPED ((uint64_t)1 << 62)
#define PAGE_OF_FILE ((uint64_t)1 << 61)
#define PAGE_EXCLUSIVE ((uint64_t)1 << 56)

static struct list mappings;
static bool incomplete;
static bool lists_host; /* No emulator has translated the list. */
static int pagemap = -1;
static size_t kernel_page;
static char *sample; /* Two pages, of which only the first has been written. */
static uint64_t page_entries[PAGES_AT_ONCE];

static enum mapping_kind classify(const char *name, bool shared, bool writable)
{
    /* A dma-buf is a device's memory, under a name that looks like a file's. */
    if (text_starts_with(name, "/memfd:" LEDGER_FILE_PREFIX) || text_starts_with(name, "/dmabuf"))
        return MAPPING_OTHER;
    if (text_starts_with(name, "anon_inode:[io_uring]"))
        return MAPPING_RING;
    bool is_memory = text_starts_with(name, "/dev/zero") || text_starts_with(name, "/memfd:") ||
                     text_starts_with(name, "/SYSV") || text_starts_with(name, "/anon_hugepage") ||
                     text_starts_with(name, "[anon") || !*name;
    if (text_starts_with(name, "[heap]"))
        return MAPPING_BREAK;
    if (is_memory || text_starts_with(name, "[stack"))
        return shared                                                      ? MAPPING_SHARED
               : *name == '/' && !text_starts_with(name, "/anon_hugepage") ? MAPPING_FILE
                                                                           : MAPPING_ANONYMOUS;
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
    line = procfs_skip_fields(line, 4);
    mapping->readable = access[0] == 'r';
    mapping->writable = access[1] == 'w';
    mapping->executable = access[2] == 'x';
    mapping->kind = classify(line, access[3] == 's', mapping->writable);
}

static bool read_pagemap(uintptr_t page, uint64_t *entries, size_t count)
{
    size_t size = count * sizeof *entries;
    return kernel_read_at(pagemap, entries, size, page / kernel_page * sizeof *entries) == (long)size;
}

/* Under an emulator the kernel's pages may be smaller than the program's. mincore writes a byte for each. */
static void measure_kernel_page(void)
{
    uint8_t residency[ARCH_LARGEST_PAGE / SMALLEST_PAGE];
    memset(residency, UINT8_MAX, sizeof residency);
    syscall(SYS_mincore, sample, page_size, residency);
    size_t count = 1;
    while (count < sizeof residency && residency[count] != UINT8_MAX)
        count++;
    kernel_page = page_size / count;
}

/* An emulator's pagemap may describe other addresses, so it is tried on two known pages. */
static void open_pagemap(void)
{
    kernel_page = page_size;
    if (!sample && (sample = pages_map(2 * page_size)))
        *sample = 1;
    if (!sample)
        return;
    if (emulator_is_present())
        measure_kernel_page();
    pagemap = kernel_open("/proc/thread-self/pagemap", O_RDONLY);
    uint64_t entries[2];
    if (pagemap >= 0 &&
        !(read_pagemap((uintptr_t)sample, entries, 2) && (entries[0] & (PAGE_PRESENT | PAGE_SWAPPED)) &&
          !(entries[1] & (PAGE_PRESENT | PAGE_SWAPPED)))) {
        kernel_close(pagemap);
        pagemap = -1;
    }
}

/* gVisor has no pagemap, and its mincore calls every page resident. */
static bool can_tell_written_pages(void)
{
    uint8_t residency[ARCH_LARGEST_PAGE / SMALLEST_PAGE] = { 0 };
    return pagemap >= 0 || !sample || syscall(SYS_mincore, sample + page_size, page_size, residency) != 0 ||
           !(*residency & 1);
}

static bool has_vast_mapping(void)
{
    const size_t vast = (size_t)4 << 30;
    const struct mapping *all = mappings.items;
    for (size_t i = 0; i < mappings.count; i++)
        if (all[i].writable && all[i].kind != MAPPING_OTHER && all[i].range.end - all[i].range.start > vast)
            return true;
    return false;
}

static int read_mappings(const char *path)
{
    incomplete = false;
    mappings.count = 0;
    int failure = procfs_each_line(path, add_mapping, NULL);
    if (failure || incomplete)
        return failure ? failure : ENOMEM;
    return mappings.count ? 0 : ENOENT;
}

static bool lists_every_module(void)
{
    for (const struct link_map *object = linking_program(); object; object = object->l_next) {
        const Elf64_Phdr *segments = NULL;
        for (size_t i = linking_segments(object, &segments); i--;) {
            uintptr_t start = object->l_addr + segments[i].p_vaddr;
            for (uintptr_t page = align_down(start, page_size);
                 segments[i].p_type == PT_LOAD && page < start + segments[i].p_memsz; page += page_size)
                if (!mapping_at(page))
                    return false;
        }
    }
    return true;
}

int mappings_open(void)
{
    /* The first is the one that emulators translate. But it is empty once the main thread has ended, which
     * crashes qemu 10, and qemu's has gaps when the guest's pages are larger than the host's. */
    int failure = emulator_is_present() && task_status_of(ledger.pid).runs_no_code
                      ? ENOENT
                      : read_mappings("/proc/self/maps");
    lists_host = failure || (emulator_is_present() && !lists_every_module());
    if (lists_host)
        failure = read_mappings("/proc/thread-self/maps");
    if (!failure)
        open_pagemap();
    /* Reading all of such a mapping would take minutes, and its size in memory. */
    return !failure && has_vast_mapping() && !can_tell_written_pages() ? EFBIG : failure;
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
    uint64_t *entries = page_entries;
    bool is_shared = mapping && mapping->kind == MAPPING_SHARED;
    bool is_file = mapping && mapping->kind == MAPPING_FILE;
    if (!is_shared && pagemap >= 0 && read_pagemap(page, entries, count)) {
        for (size_t i = 0; i < count; i++)
            written[i] =
                (entries[i] & (PAGE_PRESENT | PAGE_SWAPPED)) && !(is_file && (entries[i] & PAGE_OF_FILE));
    } else if (is_file && !mapping->writable) {
        memset(written, 0, count);
    } else if (!is_vast || syscall(SYS_mincore, page, count * kernel_page, written) != 0) {
        /* mincore misses what is swapped out, so it is kept for ranges that are too large to read. */
        memset(written, 1, count);
    }
}

void mappings_each_written(const struct mapping *mapping, struct range range,
                           void (*visit)(struct range, void *), void *context)
{
    size_t page_count = (range.end - range.start) / kernel_page;
    bool may_be_emulators = mapping && lists_host && emulator_is_present();
    if (page_count < FEW_PAGES && (!mapping || mapping->writable) && !may_be_emulators) {
        visit(range, context);
        return;
    }
    static uint8_t written[PAGES_AT_ONCE];
    for (uintptr_t base = align_down(range.start, kernel_page); base < range.end;
         base += PAGES_AT_ONCE * kernel_page) {
        size_t count = lesser(PAGES_AT_ONCE, (align_up(range.end, kernel_page) - base) / kernel_page);
        find_written(mapping, base, count, page_count > MANY_PAGES, written);
        /* An emulator does not let the program's system calls read its own memory. */
        for (size_t i = 0; may_be_emulators && i < count; i++)
            written[i] = (written[i] & 1) && address_is_readable(base + i * kernel_page);
        for (size_t first = 0, end = 0; first < count; first = end + 1) {
            for (end = first; end < count && (written[end] & 1);)
                end++;
            if (end > first)
                visit((struct range){ greater(base + first * kernel_page, range.start),
                                      lesser(base + end * kernel_page, range.end) },
                      context);
        }
    }
}

size_t mappings_each_unshared(struct range range, void (*visit)(struct range, void *), void *context)
{
    size_t shared = 0;
    for (uintptr_t base = range.start; base < range.end; base += PAGES_AT_ONCE * kernel_page) {
        size_t count = lesser(PAGES_AT_ONCE, (range.end - base) / kernel_page);
        if (pagemap < 0 || !read_pagemap(base, page_entries, count)) {
            visit((struct range){ base, base + count * kernel_page }, context);
            continue;
        }
        for (size_t i = 0; i < count; i++) {
            uint64_t entry = page_entries[i];
            if (!(entry & (PAGE_PRESENT | PAGE_SWAPPED)) || (entry & PAGE_OF_FILE))
                continue;
            if (entry & (PAGE_SWAPPED | PAGE_EXCLUSIVE))
                visit((struct range){ base + i * kernel_page, base + (i + 1) * kernel_page }, context);
            else
                shared += kernel_page;
        }
    }
    return shared;
}

void mappings_page_states(uintptr_t page, size_t count, bool shares_pages, uint8_t *states)
{
    if (pagemap < 0 || !read_pagemap(page, page_entries, count)) {
        bool is_known = syscall(SYS_mincore, page, count * kernel_page, states) == 0;
        for (size_t i = 0; i < count; i++)
            states[i] = !is_known || (states[i] & 1) ? PAGE_RESIDENT : PAGE_UNTOUCHED;
        return;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t entry = page_entries[i];
        bool is_resident =
            (entry & PAGE_PRESENT) && (shares_pages || (entry & (PAGE_EXCLUSIVE | PAGE_OF_FILE)));
        states[i] = is_resident ? PAGE_RESIDENT : entry & PAGE_SWAPPED ? PAGE_IN_SWAP : PAGE_UNTOUCHED;
    }
}
