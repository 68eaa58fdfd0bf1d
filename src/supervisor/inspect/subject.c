#include "supervisor/inspect/subject.h"

#include "base/scoped.h"

#include <fcntl.h>
#include <sys/uio.h>

enum { WINDOW_SIZE = 256 << 10, PAGES_AT_ONCE = 4096 };

#if defined(__x86_64__)
static void take_registers(struct subject_thread *thread, const struct user_regs_struct *from)
{
    const uint64_t values[] = { from->rax, from->rdx, from->rcx, from->rbx, from->rsi, from->rdi,
                                from->rbp, from->rsp, from->r8,  from->r9,  from->r10, from->r11,
                                from->r12, from->r13, from->r14, from->r15 };
    memcpy(thread->registers, values, sizeof values);
    thread->pc = from->rip;
    thread->thread_pointer = from->fs_base;
    thread->is_in_system_call = (int64_t)from->orig_rax >= 0;
}
#else
/* AArch64 is refused before anything is read. */
static void take_registers(struct subject_thread *thread, const struct user_regs_struct *from)
{
    (void)thread, (void)from;
}
#endif

void subject_add_thread(struct subject *subject, int tid, const struct user_regs_struct *registers)
{
    struct subject_thread thread = { .tid = tid };
    take_registers(&thread, registers);
    VECTOR_PUSH(&subject->threads, thread);
    subject_add_words(subject, tid, thread.registers, sizeof thread.registers);
}

void subject_add_words(struct subject *subject, int tid, const void *bytes, size_t size)
{
    for (size_t at = 0; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
        struct loose_word word = { .tid = tid };
        memcpy(&word.value, (const char *)bytes + at, sizeof word.value);
        if (word.value)
            VECTOR_PUSH(&subject->loose_words, word);
    }
}

void drop_subject(struct subject *subject)
{
    VECTOR_EACH (region, &subject->regions)
        free(region->written);
    free(subject->regions.items);
    free(subject->threads.items);
    free(subject->loose_words.items);
    drop_text(&subject->arguments);
    arena_clear(&subject->texts);
    *subject = (struct subject){ 0 };
}

static int compare_with_region(const void *address, const void *item)
{
    const struct subject_region *region = item;
    return (*(const uint64_t *)address >= region->end) - (*(const uint64_t *)address < region->start);
}

struct subject_region *subject_region_at(const struct subject *subject, uint64_t address)
{
    return subject->regions.count ? bsearch(&address, subject->regions.items, subject->regions.count,
                                            sizeof *subject->regions.items, compare_with_region)
                                  : NULL;
}

bool subject_read(const struct subject *subject, uint64_t address, void *bytes, size_t size)
{
    if (subject->tracee)
        return process_vm_readv(subject->tracee->living_tid, &(struct iovec){ bytes, size }, 1,
                                &(struct iovec){ (void *)address, size }, 1, 0) == (ssize_t)size ||
               tracee_read(subject->tracee, address, bytes, size);
    const struct subject_region *region = subject_region_at(subject, address);
    bool is_dumped = region && size <= region->dumped && address - region->start <= region->dumped - size;
    if (is_dumped && size)
        memcpy(bytes, region->bytes + (address - region->start), size);
    return is_dumped;
}

uint64_t subject_word(const struct subject *subject, uint64_t address)
{
    uint64_t word;
    return subject_read(subject, address, &word, sizeof word) ? word : 0;
}

/* Where the kernel does not say, every page may have something. */
static void read_page_map(const struct subject *subject, struct subject_region *region, size_t pages)
{
    const uint64_t present_or_swapped = UINT64_C(3) << 62;
    SCOPED(drop_memory) char *path = xasprintf("/proc/%d/pagemap", subject->tracee->living_tid);
    SCOPED(close_descriptor) int file = open(path, O_RDONLY | O_CLOEXEC);
    uint64_t entries[PAGES_AT_ONCE];
    for (size_t first = 0; first < pages; first += PAGES_AT_ONCE) {
        size_t count = pages - first < PAGES_AT_ONCE ? pages - first : PAGES_AT_ONCE;
        bool is_known = pread(file, entries, count * sizeof *entries,
                              (off_t)((region->start / subject->page_size + first) * sizeof *entries)) ==
                        (ssize_t)(count * sizeof *entries);
        for (size_t i = 0; i < count; i++)
            if (!is_known || entries[i] & present_or_swapped)
                region->written[(first + i) / 8] |= (uint8_t)(1 << (first + i) % 8);
    }
}

void subject_find_written(const struct subject *subject, struct subject_region *region)
{
    size_t size = subject->page_size;
    size_t pages = (region->end - region->start) / size;
    if (region->written || !region->may_have_pointers)
        return;
    region->written = xcalloc(pages / 8 + 1, 1);
    if (subject->tracee) {
        read_page_map(subject, region, pages);
        return;
    }
    /* A core has zeros for the pages that were never touched. */
    for (size_t page = 0; page < region->dumped / size; page++) {
        const unsigned char *bytes = region->bytes + page * size;
        if (*bytes || memcmp(bytes, bytes + 1, size - 1) != 0) {
            region->written[page / 8] |= (uint8_t)(1 << page % 8);
            region->resident += size;
        }
    }
}

bool window_move(struct window *window, const struct subject_region *region, uint64_t address)
{
    const struct subject *subject = window->subject;
    uint64_t start = address / subject->page_size * subject->page_size;
    uint64_t end = start + subject->page_size;
    bool is_inside = start >= region->start && start < region->end;
    bool is_written = is_inside && region_is_written(subject, region, start);
    while (is_inside && end < region->end && region_is_written(subject, region, end) == is_written &&
           (!is_written || end - start < WINDOW_SIZE))
        end += subject->page_size;
    if (!window->words)
        window->words = xmalloc(WINDOW_SIZE);
    if (is_written && !subject_read(subject, start, window->words, end - start)) {
        end = start + subject->page_size;
        is_written = subject_read(subject, start, window->words, end - start);
    }
    window->start = is_written ? start : end;
    window->end = end;
    return is_written;
}

void drop_window(struct window *window)
{
    free(window->words);
}
