/* Each scenario keeps the only pointer to 7001 bytes in one kind of place. With DROP in the environment it then
 * clears that pointer, so the block is lost. */
#include "scenario.h"

#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

enum { SIZE = 7001, LENGTH = 1 << 20, ACCESS = PROT_READ | PROT_WRITE };

static void *volatile global;
static sem_t ready;

KEEP static void store(void *place, size_t offset)
{
    *(char *volatile *)place = (char *)calloc(1, SIZE) + offset;
    if (getenv("DROP"))
        *(void *volatile *)place = NULL;
}

KEEP static void plant(volatile void *place)
{
    store((void *)place, 0);
    scrub();
}

static char *map(int flags, int file)
{
    char *start = (char *)syscall(SYS_mmap, NULL, LENGTH, ACCESS, flags, file, 0);
    CHECK(start != MAP_FAILED);
    return start + LENGTH / 2;
}

static int temporary_file(void)
{
    int file = open("mapped", O_RDWR | O_CREAT | O_TRUNC, 0600);
    CHECK(ftruncate(file, LENGTH) == 0);
    return file;
}

static void start_and_await(void *(*function)(void *))
{
    pthread_t thread;
    CHECK(sem_init(&ready, 0, 0) == 0 && pthread_create(&thread, NULL, function, NULL) == 0);
    sem_wait(&ready);
}

static void *stay(void)
{
    for (sem_post(&ready);;)
        pause();
}

static __thread void *volatile own;

SCENARIO(in_zeroed_global) { plant(&global); }
SCENARIO(in_thread_local) { plant(&own); }
SCENARIO(in_anonymous_mapping) { plant(map(MAP_PRIVATE | MAP_ANONYMOUS, -1)); }
SCENARIO(in_shared_mapping) { plant(map(MAP_SHARED | MAP_ANONYMOUS, -1)); }
SCENARIO(in_private_file) { plant(map(MAP_PRIVATE, temporary_file())); }
SCENARIO(in_shared_file) { plant(map(MAP_SHARED, temporary_file())); }
SCENARIO(in_own_break) { plant((void *)(((uintptr_t)sbrk(8192) + 4095) & ~(uintptr_t)4095)); }
SCENARIO(in_large_block) { plant((char *)(global = malloc(64 * LENGTH)) + 33 * LENGTH); }

static char *map_after_break(int access)
{
    char *end = (char *)(((uintptr_t)sbrk(0) + getpagesize() - 1) & -(uintptr_t)getpagesize());
    CHECK(mmap(end, getpagesize(), access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == end);
    return end;
}

SCENARIO(in_mapping_next_to_break)
{
    global = malloc(1);
    plant(map_after_break(ACCESS) + 64);
}

SCENARIO(in_initialized_global)
{
    static void *volatile data = &ready;
    plant(&data);
}

SCENARIO(in_read_only_mapping)
{
    char *page = map(MAP_PRIVATE | MAP_ANONYMOUS, -1);
    plant(page);
    CHECK(mprotect(page, getpagesize(), PROT_READ) == 0);
}

SCENARIO(in_system_v_memory)
{
    int id = shmget(IPC_PRIVATE, LENGTH, 0600);
    void *start = shmat(id, NULL, 0);
    CHECK(shmctl(id, IPC_RMID, NULL) == 0);
    plant(start);
}

SCENARIO(in_caller_of_exit)
{
    void *volatile local;
    plant(&local);
    exit(0);
}

static void *hold_in_frame(void *unused)
{
    void *volatile local = unused;
    plant(&local);
    return stay();
}

static void *hold_in_thread_local(void *unused)
{
    (void)unused;
    plant(&own);
    return stay();
}

static void hold_in_handler(int number)
{
    hold_in_frame((void *)(long)number);
}

static void *wait_in_handler(void *unused)
{
    sigaltstack(&(stack_t){ .ss_sp = malloc(LENGTH), .ss_size = LENGTH }, NULL);
    sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = hold_in_handler, .sa_flags = SA_ONSTACK }, NULL);
    raise(SIGUSR1);
    return unused;
}

static _Atomic int spinning;

static void *hold_in_register(void *unused)
{
    plant(&global);
    void *pointer = global;
    global = unused;
    for (spinning = 1;;)
        __asm__ volatile("" : "+r"(pointer));
}

static void *hold_as_result(void *unused)
{
    (void)unused;
    plant(&own);
    return own;
}

SCENARIO(in_other_stack) { start_and_await(hold_in_frame); }
SCENARIO(in_other_thread_local) { start_and_await(hold_in_thread_local); }
SCENARIO(in_signal_stack) { start_and_await(wait_in_handler); }

SCENARIO(in_register)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, hold_in_register, NULL) == 0);
    while (!spinning)
        usleep(100);
}

SCENARIO(in_unjoined_result)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, hold_as_result, NULL) == 0);
    for (clockid_t clock; pthread_getcpuclockid(thread, &clock) == 0;)
        usleep(100);
}

SCENARIO(in_slack)
{
    char *block = global = malloc(9);
    CHECK(malloc_usable_size(block) >= 16);
    plant(block + malloc_usable_size(block) - sizeof(void *));
}

SCENARIO(in_slack_before_realloc)
{
    in_slack();
    void **last = (void **)((char *)global + malloc_usable_size(global)) - 1;
    size_t index = last - (void **)global;
    uintptr_t hidden = ~(uintptr_t)*last;
    global = realloc(global, 100);
    CHECK(~(uintptr_t)((void **)global)[index] == hidden);
    scrub();
}

KEEP static void disguise(void *place, uintptr_t tag, int shift)
{
    uintptr_t word = (uintptr_t)calloc(1, SIZE) << shift | tag;
    if (!getenv("DROP"))
        memcpy(place, &word, sizeof word);
}

SCENARIO(in_tagged_word) { disguise((void *)&global, (uintptr_t)0x1234 << 48, 0), scrub(); }
SCENARIO(in_nan) { disguise((void *)&global, (uintptr_t)0xfffa8 << 44 | 2, 0), scrub(); }
SCENARIO(in_shifted_word) { disguise((void *)&global, 0x4321, 16), scrub(); }
SCENARIO(in_end_of_packed_block) { disguise((char *)(global = calloc(1, 11)) + 3, 0, 0), scrub(); }

SCENARIO(in_block_behind_tagged_word)
{
    global = calloc(1, 100);
    disguise((char *)global + 21, 0, 0);
    global = (void *)((uintptr_t)global | (uintptr_t)7 << 56);
    scrub();
}

KEEP static void give_to_kernel(char receiver)
{
    void *volatile block = calloc(1, SIZE);
    int ends[2];
    timer_t timer;
    if (getenv("DROP"))
        block = NULL;
    if (receiver == 'e')
        CHECK(!pipe(ends) && !epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, *ends,
                                        &(struct epoll_event){ EPOLLIN, { .ptr = block } }));
    if (receiver == 't')
        CHECK(!timer_create(CLOCK_MONOTONIC,
                            &(struct sigevent){ .sigev_signo = SIGUSR1, .sigev_value.sival_ptr = block }, &timer));
    if (receiver == 's' && block)
        CHECK(!syscall(SYS_sigaltstack, &(stack_t){ .ss_sp = block, .ss_size = 1 << 16 }, NULL));
}

static void *give_signal_stack(void *unused)
{
    give_to_kernel('s');
    scrub();
    return unused ? unused : stay();
}

SCENARIO(in_epoll_data) { give_to_kernel('e'), scrub(); }
SCENARIO(in_timer_value) { give_to_kernel('t'), scrub(); }
SCENARIO(in_own_sigaltstack) { give_to_kernel('s'), scrub(); }
SCENARIO(in_other_threads_sigaltstack) { start_and_await(give_signal_stack); }

static pthread_t start_on(void *stack, void *(*function)(void *), int detachment)
{
    pthread_t thread;
    pthread_attr_t attributes;
    CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstack(&attributes, stack, LENGTH / 2) &&
          !pthread_attr_setdetachstate(&attributes, detachment) &&
          !pthread_create(&thread, &attributes, function, NULL));
    return thread;
}

static void *do_nothing(void *unused) { return unused; }

SCENARIO(in_reused_supplied_stack)
{
    char *stack = global = malloc(LENGTH / 2);
    pthread_join(start_on(stack, do_nothing, PTHREAD_CREATE_JOINABLE), NULL);
    plant(stack + LENGTH / 2 - 5000);
}

/* The rest leave pointers where they must not count, or where they count only as interior ones. */

static void *use_and_end(void *unused)
{
    void *volatile local = malloc(SIZE);
    own = local;
    return unused;
}

SCENARIO(stale_in_dead_thread)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, use_and_end, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

KEEP static void free_holder(size_t size)
{
    void *volatile *holder = malloc(size);
    holder[4] = malloc(SIZE);
    free((void *)holder);
}

SCENARIO(stale_in_freed_block)
{
    free_holder(64);
    scrub();
}

SCENARIO(stale_beyond_blocked_break)
{
    map_after_break(PROT_NONE);
    static void *volatile fillers[4];
    for (int i = 0; i < 4; i++)
        fillers[i] = calloc(1, 100000);
    free_holder(100000);
    scrub();
}

SCENARIO(stale_in_recycled_block)
{
    free_holder(64);
    global = malloc(64);
    scrub();
}

/* The holder's site is busy by then, and its last block is kept without being written. */
KEEP static void renew_holder(size_t size, int rounds)
{
    for (int round = 0; round <= rounds; round++) {
        void *volatile *holder = global = malloc(size);
        if (round == rounds - 1)
            holder[size / sizeof *holder - 3] = malloc(SIZE);
        if (round < rounds)
            free((void *)holder);
    }
}

SCENARIO(stale_late_in_small_block) { renew_holder(200, 3000), scrub(); }
SCENARIO(stale_late_in_medium_block) { renew_holder(3000, 3000), scrub(); }
SCENARIO(stale_late_far_into_block) { renew_holder(300000, 300), scrub(); }
SCENARIO(behind_grown_buffer) { renew_holder(100000, 4010), global = realloc(global, 110000), scrub(); }
SCENARIO(behind_trusted_buffer) { renew_holder(100000, 4010), scrub(); }

KEEP static void recycle_disguised(size_t offset, uintptr_t tag)
{
    for (int round = 0; round <= 100; round++) {
        char *holder = global = malloc(4000);
        if (round == 99)
            disguise(holder + offset, tag, 0);
        if (round < 100)
            free(holder);
    }
}

SCENARIO(stale_and_tagged) { recycle_disguised(800, (uintptr_t)5 << 48), scrub(); }
SCENARIO(stale_and_unaligned) { recycle_disguised(803, 0), scrub(); }

SCENARIO(stale_dangling_at_aligned_block)
{
    free(global = aligned_alloc(64, SIZE));
    sink = aligned_alloc(64, SIZE);
    sink = NULL;
    scrub();
}

SCENARIO(tagged_into_middle) { disguise((void *)&global, (uintptr_t)5 << 48, 0), global += 48, scrub(); }

SCENARIO(stale_in_grown_block)
{
    global = malloc(2000);
    free_holder(5000);
    global = realloc(global, 6000);
    scrub();
}

SCENARIO(stale_dangling_from_busy_site)
{
    for (int round = 0; round < 1000; round++)
        free(global = malloc(SIZE));
    lose(SIZE);
}

static void *use_deep_and_end(void *unused)
{
    void *volatile slots[1000];
    own = slots[0] = slots[999] = malloc(SIZE);
    return unused;
}

SCENARIO(stale_in_supplied_block)
{
    pthread_join(start_on(global = malloc(LENGTH / 2), use_deep_and_end, PTHREAD_CREATE_JOINABLE), NULL);
    scrub();
}

SCENARIO(stale_in_supplied_mapping_of_detached_thread)
{
    start_on(map(MAP_PRIVATE | MAP_ANONYMOUS, -1), use_deep_and_end, PTHREAD_CREATE_DETACHED);
    for (struct stat tasks; !stat("/proc/self/task", &tasks) && tasks.st_nlink > 3;)
        usleep(100);
    scrub();
}

static void *free_holder_and_stay(void *unused)
{
    (void)unused;
    stale_in_freed_block();
    return stay();
}

SCENARIO(stale_in_other_arena) { start_and_await(free_holder_and_stay); }

/* jemalloc remembers the gigabytes that it has looked up, by their first address. */
SCENARIO(at_start_of_gigabyte)
{
    global = memalign(1 << 30, SIZE);
    CHECK(global);
    global = NULL;
    scrub();
}

/* With this size, the header of the next chunk starts inside the block. */
SCENARIO(before_top) { lose(7000); }

SCENARIO(before_binned_chunk)
{
    void *volatile block = malloc(7000), *volatile next = malloc(5000);
    global = malloc(100);
    free(next);
    block = next = NULL;
    (void)block;
    scrub();
}

SCENARIO(behind_length)
{
    store((void *)&global, sizeof(uint64_t));
    ((uint64_t *)global)[-1] = SIZE - sizeof(uint64_t);
    scrub();
}

SCENARIO(aligned_by_hand)
{
    store((void *)&global, 0);
    void **aligned = (void **)(((uintptr_t)global + 128) & -(uintptr_t)64);
    aligned[-1] = global;
    global = aligned;
    scrub();
}

SCENARIO(by_embedded_link)
{
    static void *volatile head[2];
    store((void *)&global, 40);
    void *volatile *link = head[0] = head[1] = global;
    link[0] = link[1] = (void *)head;
    global = NULL;
    scrub();
}

/* The busy site hands out the address of the rare one's block again, unless that is held back. */
SCENARIO(dangling_from_rare_site)
{
    for (int round = 0; round < 1000; round++) {
        if (round == 999)
            free(global = malloc(100));
        sink = malloc(100);
        if (round < 999)
            free(sink);
    }
    sink = NULL;
    scrub();
}

/* Prints whether a new block still has what its last owner left in it. */
SCENARIO(peek_at_recycled_block)
{
    for (int round = 0; round < 100; round++) {
        volatile unsigned char *block = malloc(getenv("LARGE") ? 2000 : 100);
        if (round == 99)
            printf("%d\n", block[50]);
        block[50] = 77;
        free((void *)block);
    }
}

SCENARIO(into_middle)
{
    store((void *)&global, 1234);
    scrub();
}

MAIN
