#include "runtime/libc/found_threads.h"

#include <sys/stat.h>

#include "freestanding/kernel.h"
#include "runtime/core/pages.h"
#include "runtime/libc/libc.h"
#include "runtime/loader/linking.h"

enum { LARGEST_END = 16 << 10, SMALLEST_STACK = 8 << 10 };

/* Both glibc and musl keep the start and the size of the stack's mapping side by side in the descriptor,
 * which lies at its end. */
void found_thread_locate(struct thread *thread)
{
    uintptr_t descriptor = thread->descriptor;
    /* Only where nothing else has that form, and well within the descriptor. */
    struct range members = libc_is_musl() ? (struct range){ 0x40, 0x78 } : (struct range){ 0x600, 0x800 };
    for (uintptr_t at = descriptor + members.start; at < descriptor + members.end; at += sizeof at) {
        uintptr_t start = word_at(at);
        size_t size = word_at(at + sizeof at);
        if (start && start < descriptor && size >= SMALLEST_STACK && size < start &&
            start + size - descriptor <= LARGEST_END) {
            thread->stack = (struct range){ start, start + size };
            /* One that the program has supplied has no guard page of libc's. */
            thread->owns_stack = !address_is_readable(start);
            return;
        }
        /* Where musl has made no mapping, the top and the size of the stack follow those two. */
        if (libc_is_musl() && descriptor - start <= LARGEST_END && size >= SMALLEST_STACK && size < start &&
            !word_at(at - 2 * sizeof at)) {
            thread->stack = (struct range){ start - size, start };
            return;
        }
    }
}

void found_threads_notice_ends(const struct thread *newcomer)
{
    enum { QUESTIONS_PER_NEWCOMER = 8 };
    static size_t credit;
    size_t living = 0;
    for (struct thread *thread = threads_list(); thread; thread = thread->next) {
        if (newcomer && thread != newcomer && thread->descriptor == newcomer->descriptor)
            thread->ended = true;
        living += !thread->ended;
    }
    credit += QUESTIONS_PER_NEWCOMER;
    if (newcomer && credit < living)
        return;
    credit = 0;
    int pid = kernel_pid();
    for (struct thread *thread = threads_list(); thread; thread = thread->next)
        if (!thread->ended && syscall(SYS_tgkill, pid, thread->tid, 0) != 0)
            thread->ended = true;
}

bool found_threads_are_several(void)
{
    enum { LINKS_WITH_ONE_THREAD = 3 };
    KEEP_ERRNO;
    struct stat status;
    return syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &status, 0) != 0 ||
           status.st_nlink != LINKS_WITH_ONE_THREAD;
}

size_t found_threads_storage_size(void)
{
    const Elf64_Phdr *segments = NULL;
    for (size_t i = linking_segments(linking_program(), &segments); i--;)
        if (segments[i].p_type == PT_TLS)
            return segments[i].p_memsz + segments[i].p_align;
    return 0;
}
