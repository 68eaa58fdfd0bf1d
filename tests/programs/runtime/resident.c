/* Resident memory of every kind, in amounts that are easy to tell apart. */
#include "scenario.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { MIB = 1 << 20, NODES = 64000 };

static void *kept[NODES];

KEEP static char *map_filled(size_t size)
{
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(start != MAP_FAILED);
    return memset(start, 1, size);
}

KEEP static void *filled(size_t size)
{
    return memset(malloc(size), 1, size);
}

SCENARIO(small_pages)
{
    CHECK(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0);
}

SCENARIO(holed)
{
    char *start = map_filled(8 * MIB);
    CHECK(munmap(start + 2 * MIB, 3 * MIB) == 0 && munmap(start, MIB) == 0);
    CHECK(munmap(start + 7 * MIB + 1, MIB) != 0);
}

SCENARIO(grown)
{
    CHECK(mremap(map_filled(MIB), MIB, 6 * MIB, MREMAP_MAYMOVE) != MAP_FAILED);
}

SCENARIO(returned)
{
    for (int i = 0; i < 10; i++)
        CHECK(munmap(map_filled(MIB), MIB) == 0);
}

SCENARIO(own_break)
{
    char *start = sbrk(3 * MIB);
    memset(start, 1, 3 * MIB);
    CHECK(brk(start + 2 * MIB) == 0);
}

SCENARIO(reserved)
{
    kept[0] = memset(malloc(50 * MIB), 1, 2 * MIB);
}

SCENARIO(reserved_and_freed)
{
    free(sink = calloc(30, MIB));
    free(filled(20 * MIB));
}

KEEP static void *survivor(void)
{
    return sink = filled(200);
}

SCENARIO(fragments)
{
    for (int i = 1; i < NODES; i++)
        kept[i] = i % 64 ? filled(200) : survivor();
    for (int i = 1; i < NODES; i++)
        if (i % 64)
            free(kept[i]);
}

static void *descend(void *barrier)
{
    volatile char frame[3 * MIB];
    for (size_t i = 0; i < sizeof frame; i += 1024)
        frame[i] = 1;
    pthread_barrier_wait(barrier);
    pause();
    return NULL;
}

SCENARIO(deep_thread)
{
    static pthread_barrier_t barrier;
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 8 * MIB);
    pthread_barrier_init(&barrier, NULL, 2);
    CHECK(pthread_create(&thread, &attributes, descend, &barrier) == 0);
    pthread_barrier_wait(&barrier);
}

SCENARIO(spike_in_one_block)
{
    free(sink = filled(60 * MIB));
}

SCENARIO(spike_in_a_mapping)
{
    CHECK(munmap(map_filled(60 * MIB), 60 * MIB) == 0);
}

SCENARIO(spike_in_small_blocks)
{
    for (int i = 0; i < NODES / 2; i++)
        kept[i] = filled(2000);
    for (int i = NODES / 2; i--;)
        free(kept[i]);
}

/* Nothing that memloupe sees gives this back. */
SCENARIO(spike_unseen)
{
    CHECK(madvise(map_filled(60 * MIB), 60 * MIB, MADV_DONTNEED) == 0);
}

static void leave_holes(void)
{
    void *blocks[400];
    for (int i = 0; i < 400; i++)
        blocks[i] = filled(50000);
    for (int i = 0; i < 399; i++)
        free(blocks[i]);
}

SCENARIO(holes)
{
    leave_holes();
}

static void leave_top(void)
{
    free(sink = filled(10 * MIB));
}

static pthread_barrier_t turn_is_over;

static void *take_turn(void *work)
{
    ((void (*)(void))work)();
    pthread_barrier_wait(&turn_is_over);
    pause();
    return NULL;
}

static void take_turns(void (*work)(void))
{
    pthread_barrier_init(&turn_is_over, NULL, 2);
    for (int i = 0; i < 4; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, take_turn, (void *)work) == 0);
        pthread_barrier_wait(&turn_is_over);
    }
}

SCENARIO(holes_of_threads)
{
    take_turns(leave_holes);
}

SCENARIO(tops_of_threads)
{
    /* This raises glibc's thresholds, so that smaller blocks come from the arenas and stay there. */
    free(sink = filled(12 * MIB));
    take_turns(leave_top);
}

static _Atomic int spikers;

static void *spike_higher_and_higher(void *unused)
{
    for (size_t size = 8 * MIB; size < 100 * MIB; size += size / 2) {
        void *blocks[2000];
        for (size_t i = 0; i < size / 50000; i++)
            blocks[i] = filled(50000);
        for (size_t i = 0; i < size / 50000; i++)
            free(blocks[i]);
    }
    spikers--;
    return unused;
}

static int open_descriptors(void)
{
    int count = 0;
    for (int number = 0; number < 32; number++)
        count += fcntl(number, F_GETFD) >= 0;
    return count;
}

/* Arenas come and go under the censuses, and no child may find a descriptor of theirs. */
SCENARIO(spikes_among_forks)
{
    int expected = open_descriptors();
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        spikers++;
        CHECK(pthread_create(&thread, NULL, spike_higher_and_higher, NULL) == 0);
    }
    for (int status; spikers;) {
        if (fork() == 0)
            _exit(open_descriptors() != expected);
        CHECK(wait(&status) > 0 && status == 0);
    }
}

/* glibc opens /proc/sys/vm/overcommit_memory once, when a thread's arena first shrinks. */
static void *shrink_arena(void *unused)
{
    void *blocks[20];
    for (int i = 0; i < 20; i++)
        blocks[i] = filled(50000);
    for (int i = 0; i < 20; i++)
        free(blocks[i]);
    return unused;
}

/* After that, no other thread opens anything, so the lowest free number is always the same. */
SCENARIO(spikes_among_opens)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, shrink_arena, NULL) == 0 && pthread_join(thread, NULL) == 0);
    int lowest = dup(0);
    close(lowest);
    spikers++;
    CHECK(pthread_create(&thread, NULL, spike_higher_and_higher, NULL) == 0);
    while (spikers)
        CHECK(dup(0) == lowest && close(lowest) == 0);
}

SCENARIO(clone_is_fatal)
{
    struct sock_filter steps[] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                   BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 2, 0),
                                   BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getrusage, 1, 0),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP) };
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 5, steps }) == 0);
}

/* 28 MiB, to which the block map adds a quarter. */
SCENARIO(spike_in_tiny_blocks)
{
    void **last = NULL;
    for (int i = 0; i < 28 * MIB / 32; i++) {
        void **block = sink = malloc(24);
        *block = last;
        last = block;
    }
    for (void **next; last; last = next) {
        next = *last;
        free(last);
    }
}

SCENARIO(trim)
{
    malloc_trim(0);
}

SCENARIO(own_count)
{
    char line[200];
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    while (fgets(line, sizeof line, file))
        if (strncmp(line, "Rss:", 4) == 0)
            printf("%ld\n", atol(line + 4) * 1024);
}

MAIN
