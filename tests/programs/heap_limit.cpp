// Prints what each way to allocate does under a heap limit of 1 MiB.
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <malloc.h>
#include <new>
#include <thread>
#include <vector>

enum { KIB = 1 << 10, TOO_MUCH = 2048 * KIB };

static void *volatile block;

static void expect(const char *name, bool holds)
{
    if (!holds)
        printf("wrong: %s\n", name);
}

static bool refused(void *result)
{
    block = result;
    bool was = !result && errno == ENOMEM;
    errno = 0;
    return was;
}

__attribute__((noinline)) static void ask_too_much()
{
    expect("malloc", refused(malloc(TOO_MUCH)));
}

// How many blocks of 1 KiB these threads can hold together.
static int fill_up(int threads)
{
    static void *blocks[2048];
    static std::atomic<int> count, phase;
    count = phase = 0;
    std::vector<std::thread> workers;
    for (int i = 0; i < threads; i++)
        workers.emplace_back([] {
            while (!phase)
                std::this_thread::yield();
            for (void *next; count < 2000 && (next = malloc(KIB));)
                blocks[count++] = next;
        });
    phase = 1;
    for (auto &worker : workers)
        worker.join();
    for (int i = 0; i < count; i++)
        free(blocks[i]);
    return count;
}

int main()
{
    ask_too_much();
    expect("calloc", refused(calloc(2, TOO_MUCH / 2)));
    expect("aligned_alloc", refused(aligned_alloc(64, TOO_MUCH)));
    expect("memalign", refused(memalign(64, TOO_MUCH)));
    expect("valloc", refused(valloc(TOO_MUCH)));
    void *aligned;
    expect("posix_memalign", posix_memalign(&aligned, 64, TOO_MUCH) == ENOMEM);
    expect("nothrow new", !(block = new (std::nothrow) char[TOO_MUCH]));
    try {
        block = new char[TOO_MUCH];
        expect("new", false);
    } catch (const std::bad_alloc &) {
    }

    char *volatile text = static_cast<char *>(malloc(600 * KIB));
    strcpy(text, "intact");
    expect("a second block", refused(malloc(600 * KIB)));
    expect("realloc", refused(realloc(text, TOO_MUCH)) && !strcmp(text, "intact"));
    expect("the old block still counts", refused(malloc(600 * KIB)));
    expect("growth counts the block once", (text = static_cast<char *>(realloc(text, 800 * KIB))));
    free(text);

    int first = fill_up(4);
    expect("threads share the limit", first > 800 && first <= 1024);
    expect("frees make room again", abs(fill_up(4) - first) <= 8);
    puts("done");
}
