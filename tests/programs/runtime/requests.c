/* Programs that talk to the leak checker, through memloupe.h or LeakSanitizer's interface. */
#include "scenario.h"

#include <memloupe.h>
#include <pthread.h>
#include <sys/mman.h>

#define OPTIONAL __attribute__((weak))
OPTIONAL void __lsan_ignore_object(const void *), __lsan_disable(void), __lsan_enable(void);
OPTIONAL void __lsan_register_root_region(const void *, size_t), __lsan_unregister_root_region(const void *, size_t);
OPTIONAL int __lsan_do_recoverable_leak_check(void);

static void *volatile kept;

const char *__lsan_default_suppressions(void) { return "leak:known_leak\n"; }
int __lsan_is_turned_off(void) { return getenv("TURN_OFF") != NULL; }

SCENARIO(leak) { lose(1001); }
SCENARIO(known_leak) { lose(2002), sink = NULL; }

KEEP static void drop_ignored(void (*ignore)(const void *))
{
    void **parent = malloc(3003);
    *parent = malloc(4004);
    ignore(parent + 100);
    /* An ignored block can still be freed. */
    ignore(sink = malloc(10));
    free(sink);
    sink = NULL;
}

static void ignore_by_header(const void *pointer) { memloupe_ignore(pointer); }

SCENARIO(ignored) { drop_ignored(ignore_by_header), scrub(); }
SCENARIO(ignored_by_lsan) { drop_ignored(__lsan_ignore_object), scrub(); }

static void *leak_in_thread(void *unused)
{
    lose(2002);
    return unused;
}

SCENARIO(disabled)
{
    __lsan_disable();
    __lsan_disable();
    __lsan_enable();
    lose(3003);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, leak_in_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
    __lsan_enable();
}

/* The region is a block that is lost itself, and so no root otherwise. */
KEEP static void make_region(int unregister)
{
    void **region = calloc(1, 64);
    region[3] = malloc(3003);
    __lsan_register_root_region(region + 2, 16);
    if (unregister)
        __lsan_unregister_root_region(region + 2, 16);
}

SCENARIO(root_region) { make_region(0), scrub(); }
SCENARIO(former_root_region) { make_region(1), scrub(); }

SCENARIO(die) { abort(); }
SCENARIO(check) { printf("%d\n", memloupe_check_leaks()); }
SCENARIO(check_by_lsan) { printf("%d\n", __lsan_do_recoverable_leak_check()); }

static void *check_often(void *unused)
{
    for (int i = 0; i < 10; i++) {
        void *volatile block = malloc(100);
        CHECK(memloupe_check_leaks() == 0);
        free(block);
    }
    return unused;
}

SCENARIO(checks_in_threads)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, check_often, NULL) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

static char *volatile arena;
static size_t used = 64;

KEEP static void *take_from_pool(size_t size)
{
    char *block = arena + used;
    used += 1024;
    memloupe_pool_alloc(arena, block, size);
    return block;
}

/* Of a pool's blocks, one is held, one freed and one lost; the first and the last point to heap blocks. */
KEEP static void use_pool(void)
{
    *(void **)(kept = take_from_pool(101)) = malloc(5005);
    memloupe_pool_free(arena, take_from_pool(202));
    *(void **)take_from_pool(303) = malloc(6006);
}

SCENARIO(pool_in_heap) { arena = calloc(1, 65536), use_pool(), scrub(); }

SCENARIO(pool_in_mapping)
{
    arena = mmap(NULL, 65536, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    use_pool();
    scrub();
}

SCENARIO(free_whole_pool) { memloupe_pool_free_all(arena); }
SCENARIO(free_in_pool_twice) { memloupe_pool_free(arena, kept), memloupe_pool_free(arena, kept); }

MAIN
