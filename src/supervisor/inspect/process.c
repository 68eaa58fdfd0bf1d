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

static void add_region(struct subject *subject, const struct proc_mapping *mapping)
{
    bool is_named = *mapping->name && !text_starts_with(mapping->name, "[anon:");
    const char *path = is_named ? arena_text(&subject->texts, mapping->name) : NULL;
    bool is_changed = mapping->anonymous || mapping->swapped ||
                      (mapping->resident && mapping->is_shared && mapping->is_writable);
    VECTOR_PUSH(&subject->regions,
                (struct subject_region){ .start = mapping->start,
                                         .end = mapping->end,
                                         .path = path,
                                         .file_offset = mapping->file_offset,
                                         .is_writable = mapping->is_writable,
                                         .is_executable = mapping->is_executable,
                                         .is_shared = mapping->is_shared,
                                         .may_have_pointers = is_changed && is_memory(path),
                                         .resident = mapping->resident });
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
    SCOPED(drop_proc_mappings)
    struct proc_mappings mappings = proc_read_mappings(tracee->living_tid, "smaps");
    if (!mappings.count)
        return error_new("its mappings cannot be read from /proc");
    VECTOR_EACH (mapping, &mappings)
        add_region(subject, mapping);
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
