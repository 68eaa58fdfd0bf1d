/* A live process as a subject. */
#include "base/files.h"
#include "base/scoped.h"
#include "freestanding/kernel.h"
#include "supervisor/inspect/subject.h"
#include "supervisor/proc.h"

#include <elf.h>
#include <limits.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

static char *load(int tid, const char *name)
{
    SCOPED(drop_memory) char *path = xasprintf("/proc/%d/%s", tid, name);
    char *text = NULL;
    error_free(file_load_text(path, &text));
    return text;
}

/* Reading a device's memory can have effects, and the kernel's own pages hold no pointer of the program's. */
static bool is_memory(const char *path)
{
    static const char *const others[] = { "/dev/", "[v", "anon_inode:", NULL };
    static const char *const in_memory[] = { "/dev/zero", "/dev/shm/", "/dev/hugepages/", NULL };
    return !path || !text_starts_with_any(path, others) || text_starts_with_any(path, in_memory);
}

/* "7f0000000000-7f0000021000 rw-p 00000000 00:00 0    [heap]" */
static void add_region(struct subject *subject, char *line)
{
    struct subject_region region = { .start = strtoull(line, &line, 16) };
    region.end = strtoull(line + 1, &line, 16);
    if (strlen(line) < strlen(" rw-p "))
        return;
    region.is_writable = line[2] == 'w';
    region.is_executable = line[3] == 'x';
    region.is_shared = line[4] == 's';
    region.file_offset = strtoull(line + strlen(" rw-p "), &line, 16);
    for (int field = 0; field < 2; field++)
        line += strspn(line, " "), line += strcspn(line, " ");
    line += strspn(line, " ");
    region.path = *line && !text_starts_with(line, "[anon:") ? arena_text(&subject->texts, line) : NULL;
    VECTOR_PUSH(&subject->regions, region);
}

static void read_regions(struct subject *subject, char *text)
{
    for (char *line; (line = strsep(&text, "\n"));) {
        struct subject_region *region =
            subject->regions.count ? &subject->regions.items[subject->regions.count - 1] : NULL;
        size_t name_length = strcspn(line, ": ");
        if (line[name_length] != ':' && *line) {
            add_region(subject, line);
        } else if (region && *line) {
            uint64_t bytes = strtoull(line + name_length + 1, NULL, 10) << 10;
            bool is_huge = text_starts_with(line, "Private_Hugetlb:");
            bool is_resident = text_starts_with(line, "Rss:") || is_huge;
            bool is_changed = text_starts_with(line, "Anonymous:") || text_starts_with(line, "Swap:") ||
                              is_huge || (is_resident && region->is_shared && region->is_writable);
            region->resident += is_resident ? bytes : 0;
            region->may_have_pointers |= bytes && is_changed && is_memory(region->path);
        }
    }
}

/* An epoll set and a timer keep a word for the program, which may be its only pointer to a block. */
static void read_kernel_words(struct subject *subject, const char *file, const char *label, const char *mark)
{
    SCOPED(drop_memory) char *text = load(subject->tracee->living_tid, file);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        const char *value = text_starts_with(line, label) ? strstr(line, mark) : NULL;
        if (value)
            VECTOR_PUSH(&subject->loose_words,
                        (struct loose_word){ strtoull(value + strlen(mark), NULL, 16), 0 });
    }
}

static const char *read_link(struct subject *subject, const char *name)
{
    SCOPED(drop_memory) char *path = xasprintf("/proc/%d/%s", subject->tracee->living_tid, name);
    char target[PATH_MAX];
    kernel_read_link(path, target, sizeof target);
    return arena_text(&subject->texts, target);
}

static void read_epoll_sets(struct subject *subject)
{
    SCOPED(drop_memory) char *process = xasprintf("%d", subject->tracee->living_tid);
    SCOPED(drop_vector) struct number_list descriptors = proc_list_descriptors(process);
    VECTOR_EACH (descriptor, &descriptors) {
        SCOPED(drop_memory) char *link = xasprintf("fd/%d", *descriptor);
        SCOPED(drop_memory) char *details = xasprintf("fdinfo/%d", *descriptor);
        if (strcmp(read_link(subject, link), "anon_inode:[eventpoll]") == 0)
            read_kernel_words(subject, details, "tfd:", "data:");
    }
}

static void read_arguments(struct subject *subject)
{
    enum { LONGEST_COMMAND = 64 << 10 };
    SCOPED(drop_memory) char *path = xasprintf("/proc/%d/cmdline", subject->tracee->living_tid);
    SCOPED(close_descriptor) int file = open(path, O_RDONLY | O_CLOEXEC);
    SCOPED(drop_memory) char *bytes = xcalloc(LONGEST_COMMAND + 1, 1);
    ssize_t size = file_read_fully(file, bytes, LONGEST_COMMAND);
    /* A program that has set its title leaves NULs after it. */
    while (size > 0 && !bytes[size - 1])
        size--;
    text_add_bytes(&subject->arguments, bytes, size > 0 ? (size_t)size + 1 : 0);
}

struct error *subject_read_process(struct subject *subject, struct tracee *tracee)
{
    enum { VECTOR_STATE_SIZE = 4096 };
    drop_subject(subject);
    *subject = (struct subject){ .pid = tracee->pid, .tracee = tracee, .page_size = (size_t)getpagesize() };
    SCOPED(drop_memory) char *regions = load(tracee->living_tid, "smaps");
    if (!regions)
        return error_new("its mappings cannot be read from /proc");
    read_regions(subject, regions);
    subject->program = read_link(subject, "exe");
    read_arguments(subject);
    VECTOR_EACH (thread, &tracee->threads) {
        subject_add_thread(subject, thread->tid, &thread->registers);
        /* The compiler moves pointers through vector registers too. */
        uint64_t state[VECTOR_STATE_SIZE / sizeof(uint64_t)];
        struct iovec vectors = { state, sizeof state };
        if (ptrace(PTRACE_GETREGSET, thread->tid, NT_X86_XSTATE, &vectors) == 0)
            subject_add_words(subject, thread->tid, state, vectors.iov_len);
    }
    read_epoll_sets(subject);
    read_kernel_words(subject, "timers", "signal:", "/");
    return NULL;
}
