/* Thread-local variables without a loader. The compiler finds them by calling __tls_get_addr, and ours looks
 * the thread up in the table of core/storage.h. */
#include <link.h>
#include <string.h>
#include <sys/mman.h>

#include "freestanding/kernel.h"
#include "runtime/core/lock.h"
#include "runtime/core/pages.h"
#include "runtime/core/state.h"
#include "runtime/core/storage.h"
#include "runtime/injected/injected.h"
#include "runtime/libc/libc.h"

enum { LONGEST_SEARCH = 256 };
/* Where struct pthread has the id on x86-64: see nptl/descr.h in glibc, and pthread_impl.h in musl. */
enum { GLIBC_TID = 0x2d0, MUSL_TID = 0x30 };

struct storage_entry storage_entries[STORAGE_ENTRIES + 1];
size_t storage_tid_offset;

struct variable {
    size_t module, offset;
};

void *__tls_get_addr(const struct variable *variable);

static void start_afresh(struct storage_entry *entry)
{
    extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));
    const char *image = (const char *)&__ehdr_start;
    const Elf64_Phdr *segments = (const Elf64_Phdr *)(image + __ehdr_start.e_phoff);
    memset(entry->variables, 0, sizeof entry->variables);
    for (size_t i = 0; i < __ehdr_start.e_phnum; i++)
        if (segments[i].p_type == PT_TLS)
            memcpy(entry->variables, image + segments[i].p_vaddr, segments[i].p_filesz);
}

/* It must not fail, since errno may be one of the variables. */
static bool has_ended(int tid)
{
    long result = SYS_tgkill;
    __asm__ volatile("syscall" : "+a"(result) : "D"(kernel_pid()), "S"(tid), "d"(0) : "rcx", "r11");
    return result == -ESRCH;
}

static struct storage_entry *claim_entry(uintptr_t pointer)
{
    for (int may_evict = 0; may_evict < 2; may_evict++) {
        for (size_t i = 0; i < LONGEST_SEARCH; i++) {
            struct storage_entry *entry = &storage_entries[(storage_home(pointer) + i) % STORAGE_ENTRIES];
            uintptr_t holder = entry->pointer;
            if ((!holder || (may_evict && has_ended(entry->tid))) &&
                atomic_compare_exchange_strong(&entry->pointer, &holder, pointer))
                return entry;
        }
    }
    if (atomic_exchange(&storage_entries[STORAGE_ENTRIES].pointer, 1))
        return NULL;
    start_afresh(&storage_entries[STORAGE_ENTRIES]);
    runtime_stop(TROUBLE_NO_MEMORY);
    return NULL;
}

__attribute__((noinline)) static void *find_slowly(uintptr_t pointer, size_t offset)
{
    struct storage_entry *entry = NULL;
    for (size_t i = 0; !entry && i < LONGEST_SEARCH; i++) {
        struct storage_entry *candidate = &storage_entries[(storage_home(pointer) + i) % STORAGE_ENTRIES];
        if (!candidate->pointer)
            break;
        entry = candidate->pointer == pointer ? candidate : NULL;
    }
    if (entry && entry->tid == storage_tid_at(pointer))
        return entry->variables + offset;
    uint64_t mask = signal_mask_set(UINT64_MAX);
    storage_tid_offset = libc_is_musl() ? MUSL_TID : GLIBC_TID;
    /* A thread that forks gets a new id, and stays who it was. */
    bool is_same =
        entry && (entry->tid == storage_tid_at(pointer) || storage_tid_at(pointer) == kernel_pid());
    entry = entry ? entry : claim_entry(pointer);
    if (entry && !is_same)
        start_afresh(entry);
    if (entry)
        entry->tid = storage_tid_at(pointer);
    signal_mask_set(mask);
    return (entry ? entry : &storage_entries[STORAGE_ENTRIES])->variables + offset;
}

void *__tls_get_addr(const struct variable *variable)
{
    char *variables = storage_at_home();
    return likely(variables) ? variables + variable->offset : find_slowly(thread_pointer(), variable->offset);
}

void storage_forget_threads(void)
{
    syscall(SYS_madvise, align_up((uintptr_t)storage_entries, page_size),
            sizeof storage_entries - 2 * page_size, MADV_DONTNEED);
    memset(storage_entries, 0, 2 * page_size);
    memset((char *)storage_entries + sizeof storage_entries - 2 * page_size, 0, 2 * page_size);
}
