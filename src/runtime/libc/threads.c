#include "runtime/libc/threads.h"

#include "freestanding/kernel.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/lock.h"
#include "runtime/core/pages.h"
#include "runtime/core/state.h"
#include "runtime/libc/allocator.h"
#include "runtime/libc/control_signal.h"
#include "runtime/libc/found_threads.h"
#include "runtime/libc/libc.h"
#include "runtime/libc/signal_stacks.h"
#include "runtime/loader/linking.h"

#include <sys/resource.h>

enum {
    /* The kernel leaves at least this much free below the main stack. */
    MAIN_STACK_GAP = 128 << 20,
    DESCRIPTOR_SEARCH = 1024,
    KEY_USES = 64,
};

static struct thread_listener above;
THREAD_LOCAL struct thread *this_thread;
static struct thread *listed;
static struct thread *spare;
static pthread_key_t ending_key;
static size_t storage_size;
static _Atomic bool has_supplied_stacks;
static struct range allocator_storage; /* As offsets from a descriptor. */

static struct thread *add_thread(void)
{
    struct thread *thread = spare;
    if (thread)
        spare = thread->next;
    else if (!(thread = pages_take(sizeof *thread)))
        return NULL;
    *thread = (struct thread){ .next = listed, .signal_stack = thread->signal_stack };
    listed = thread;
    return thread;
}

static void unlist(struct thread **link)
{
    struct thread *thread = *link;
    *link = thread->next;
    thread->next = spare;
    spare = thread;
}

static void scrub_stack(void *argument)
{
    const struct range *range = argument;
    /* The program may have made guard pages of its lowest ones. */
    uintptr_t start = align_up(range->start, sizeof(uintptr_t));
    while (start < range->end && !address_is_readable(start))
        start = align_down(start, page_size) + page_size;
    if (start < range->end)
        above.scrub((struct range){ start, range->end });
}

static void scrub_dead_frames(struct thread *thread)
{
    enum { OWN_FRAMES = 512, LAST_FRAMES = 4096 };
    uintptr_t end = (uintptr_t)__builtin_frame_address(0) - OWN_FRAMES;
    if (!range_has(thread->stack, end))
        return;
    call_with_tables(scrub_stack, &(struct range){ thread->stack.start, end });
    /* libc's last calls may yet save old registers further down. */
    thread->unscrubbed = (struct range){ greater(end - LAST_FRAMES, thread->stack.start), thread->stack.end };
}

static void note_ending(void *argument)
{
    struct thread *thread = argument;
    KEEP_ERRNO;
    if (!runtime_is_tracking() || !this_thread)
        return;
    if (thread->ended) {
        scrub_dead_frames(thread);
        return;
    }
    above.ending();
    thread->ended = true;
    /* Asks for a second call, after the program's destructors. */
    if (!thread->owns_stack && thread->stack.end)
        pthread_setspecific(ending_key, thread);
}

void thread_was_joined(pthread_t id)
{
    if (!has_supplied_stacks || !runtime_is_tracking())
        return;
    LOCK_TABLES;
    for (struct thread *thread = listed; thread; thread = thread->next) {
        if (MEMLOUPE_INJECTED && thread->descriptor == (uintptr_t)id && !thread->owns_stack) {
            scrub_stack(
                &(struct range){ thread->stack.start, lesser(thread->stack.end, thread->descriptor) });
            thread->stack = (struct range){ 0 };
        } else if (thread->descriptor == (uintptr_t)id && thread->unscrubbed.end) {
            scrub_stack(&thread->unscrubbed);
            thread->unscrubbed = (struct range){ 0 };
        }
    }
}

static void become(struct thread *thread)
{
    this_thread = thread;
    thread->tid = kernel_tid();
    thread->descriptor = (uintptr_t)pthread_self();
    /* A descriptor starts with its own address. */
    thread->witness = MEMLOUPE_INJECTED ? thread->descriptor : (uintptr_t)&this_thread;
    thread->testimony = MEMLOUPE_INJECTED ? thread->descriptor : (uintptr_t)thread;
    if (!MEMLOUPE_INJECTED)
        pthread_setspecific(ending_key, thread);
    else if (thread->tid == kernel_pid())
        return;
    const int *words = (const int *)thread->descriptor;
    for (size_t i = 0; !thread->joinable && i < DESCRIPTOR_SEARCH / sizeof *words; i++)
        if (words[i] == thread->tid)
            thread->joinable = &words[i];
}

/* Later destructors may allocate after ours has run, so a lane is taken back only once its thread is gone. */
static void collect_ended(struct range reused_stack)
{
    for (struct thread **link = &listed; *link;) {
        struct thread *thread = *link;
        bool replaced =
            thread->ended && thread->stack.start < reused_stack.end && reused_stack.start < thread->stack.end;
        if (thread->ended && thread->lane &&
            (replaced || syscall(SYS_tgkill, ledger.pid, thread->tid, 0) != 0)) {
            above.gone(thread->lane);
            thread->lane = NULL;
            replaced |= !thread->stack.end;
        }
        if (replaced && !thread->is_main)
            unlist(link);
        else
            link = &thread->next;
    }
}

static void become_main(struct thread *thread)
{
    struct rlimit limit = { 0 };
    getrlimit(RLIMIT_STACK, &limit);
    uintptr_t end = (uintptr_t)libc_initial_stack();
    thread->stack = (struct range){ end - lesser(limit.rlim_cur, MAIN_STACK_GAP), end };
    thread->is_main = thread->owns_stack = true;
}

static void become_found(struct thread *thread)
{
    found_thread_locate(thread);
    if (!thread->stack.end && thread->tid == kernel_pid())
        become_main(thread);
    /* Nothing of ours runs when it ends, so all of it is scrubbed when it is joined. */
    if (thread->stack.end && !thread->owns_stack)
        has_supplied_stacks = true;
    found_threads_notice_ends(thread);
    collect_ended(thread->stack);
    thread_use_signal_stack();
}

struct thread *thread_current(void)
{
    if (!this_thread) {
        LOCK_TABLES;
        collect_ended((struct range){ 0 });
        struct thread *thread = add_thread();
        if (thread)
            become(thread);
        if (thread && MEMLOUPE_INJECTED)
            become_found(thread);
        /* If this is the first thread that libc has started, libc has just replaced our handler. */
        control_signal_listen();
    }
    return this_thread;
}

static int find_allocator_storage(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (module->dlpi_addr != allocator.own_library->l_addr || !module->dlpi_tls_data)
        return 0;
    uintptr_t offset = (uintptr_t)module->dlpi_tls_data - (uintptr_t)pthread_self();
    for (size_t i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_TLS)
            allocator_storage = (struct range){ offset, offset + module->dlpi_phdr[i].p_memsz };
    return 1;
}

struct range thread_allocator_storage(const struct thread *thread)
{
    return (struct range){ thread->descriptor + allocator_storage.start,
                           thread->descriptor + allocator_storage.end };
}

void threads_start(struct thread_listener listener)
{
    above = listener;
    /* This takes the loader's lock, but there is no other thread yet. */
    if (allocator.own_library && !MEMLOUPE_INJECTED)
        dl_iterate_phdr(find_allocator_storage, NULL);
    void (*storage_info)(size_t *, size_t *) = linking_next("_dl_get_tls_static_info").address;
    size_t alignment;
    if (storage_info)
        storage_info(&storage_size, &alignment);
    if (MEMLOUPE_INJECTED) {
        storage_size = storage_size ? storage_size : found_threads_storage_size();
        thread_current();
        return;
    }
    /* A copy of glibc from dlmopen hands out the same keys again, and tells its values from ours only by how
     * often a key has been used. */
    for (int use = 0; use < KEY_USES && pthread_key_create(&ending_key, NULL) == 0; use++)
        pthread_key_delete(ending_key);
    /* One of the first keys, whose values glibc stores without allocating. */
    if (pthread_key_create(&ending_key, note_ending) != 0 || !thread_current())
        return;
    become_main(this_thread);
    thread_use_signal_stack();
}

void threads_reset(void)
{
    /* The stacks of the threads that did not come along are now plain memory, and so roots. */
    listed = this_thread;
    spare = NULL;
    if (this_thread) {
        this_thread->next = NULL;
        this_thread->tid = kernel_tid();
        this_thread->lane = NULL;
    }
}

struct thread *threads_list(void)
{
    return listed;
}

bool threads_are_several(void)
{
    if (MEMLOUPE_INJECTED)
        return found_threads_are_several();
    LOCK_TABLES;
    for (const struct thread *thread = listed; thread; thread = thread->next)
        if (thread != this_thread && !thread->ended)
            return true;
    return false;
}

size_t threads_storage_size(void)
{
    return storage_size;
}

size_t thread_stack_size(const pthread_attr_t *attributes)
{
    pthread_attr_t defaults;
    pthread_attr_init(&defaults);
    size_t size = 0;
    pthread_attr_getstacksize(attributes ? attributes : &defaults, &size);
    return size;
}

struct thread *thread_prepare(void *(*start)(void *), void *argument, const pthread_attr_t *attributes)
{
    void *given = NULL;
    size_t size = 0;
    if (attributes)
        pthread_attr_getstack(attributes, &given, &size);
    bool owns_stack = (uintptr_t)given + size == 0;
    size = thread_stack_size(attributes);

    LOCK_TABLES;
    struct thread *thread = add_thread();
    if (thread) {
        thread->start = start;
        thread->argument = argument;
        thread->owns_stack = owns_stack;
        has_supplied_stacks |= !owns_stack;
        thread->stack.start = owns_stack ? 0 : (uintptr_t)given;
        thread->stack.end = thread->stack.start + size;
    }
    return thread;
}

/* pthread_getattr_np would tell, but it allocates, and so would give every thread an arena. glibc puts the
 * descriptor and static storage at the top of the mapping; the bounds here err inwards. */
static struct range locate_own_stack(uintptr_t descriptor, size_t size)
{
    bool storage_is_above = (uintptr_t)&this_thread > descriptor;
    uintptr_t end = align_up(descriptor + (storage_is_above ? storage_size : 1), page_size);
    return (struct range){ lesser(end + page_size - size, descriptor), end };
}

void *thread_main(void *prepared)
{
    struct thread *thread = prepared;
    {
        KEEP_ERRNO;
        LOCK_TABLES;
        become(thread);
        thread->frames_end = (uintptr_t)__builtin_dwarf_cfa();
        if (thread->owns_stack)
            thread->stack = locate_own_stack(thread->descriptor, thread->stack.end);
        collect_ended(thread->stack);
        thread_use_signal_stack();
    }
    above.started();
    return thread->start(thread->argument);
}

void thread_discard(struct thread *prepared)
{
    LOCK_TABLES;
    struct thread **link = &listed;
    while (*link && *link != prepared)
        link = &(*link)->next;
    if (*link)
        unlist(link);
}
