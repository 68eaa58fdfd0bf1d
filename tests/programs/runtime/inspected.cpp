// A server with a known heap in several arenas. It says "ready", and ends with its input.
// Lost: 400 Requests of 72 bytes with a body of 1,000 each, and one mapping of 300,000 bytes.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <pthread.h>
#include <sys/epoll.h>
#include <unistd.h>
#include <vector>

struct Request { virtual ~Request() = default; char *body = (char *)calloc(1, 1000); long fields[7] = {}; };
struct Session { long id = 0; std::vector<long> history = std::vector<long>(255); };
struct Order { Order *next; long fields[12]; };
struct { std::map<int, std::unique_ptr<Session>> sessions; Order *orders; void *aligned; uintptr_t tagged; } server;
static pthread_barrier_t settled;
static void *volatile sink;
static bool is_busy;

// Registers too: free() leaves a chunk's address in xmm0, and that is the last word of the block before it.
__attribute__((noinline)) static void scrub() {
    char frames[1 << 15];
    explicit_bzero(frames, sizeof frames);
    asm volatile(".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15; pxor %%xmm\\n, %%xmm\\n; .endr;"
                 ".irp r, rax,rcx,rdx,rsi,rdi,r8,r9,r10,r11; xor %%\\r, %%\\r; .endr"
                 ::: "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "memory");
}

__attribute__((noinline)) static void lose_and_free() {
    for (int i = 0; i < 100; i++)
        sink = new Request;
    // Else a thread that shares the arena could make its Requests of freed chunks, with their sizes and stale links.
    pthread_barrier_wait(&settled);
    // These end up in the thread's cache, the fast bins and the ordinary ones.
    void *freed[600];
    for (int i = 0; i < 600; i++)
        freed[i] = malloc(16 + i % 12 * 24), sink = freed[i];
    for (void *block : freed)
        free(block);
    sink = nullptr;
}

static void churn() {
    for (void *blocks[64] = {}; is_busy;)
        for (int i = 0; i < 64; i++)
            free(blocks[i]), blocks[i] = malloc(24 + rand() % 3000), sink = nullptr;
}

static void *work(void *) {
    pthread_barrier_wait(&settled);
    lose_and_free();
    scrub();
    pthread_barrier_wait(&settled);
    churn();
    for (;;)
        pause();
}

__attribute__((noinline)) static void fill() {
    for (int i = 0; i < 500; i++) {
        server.sessions[i] = std::make_unique<Session>();
        server.orders = new Order{server.orders, {}};
    }
    server.aligned = aligned_alloc(1 << 16, 1 << 20);
    server.tagged = (uintptr_t)malloc(5000) | (uintptr_t)0xbeef << 48;
    epoll_event event = {EPOLLIN, {malloc(6000)}};
    if (getenv("WITH_EPOLL"))
        epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, 0, &event);
    else
        free(event.data.ptr);
    sink = malloc(300000);
    sink = nullptr;
}

int main(int count, char **) {
    is_busy = count > 1;
    setvbuf(stdout, nullptr, _IONBF, 0); // Its buffer too would be made of freed chunks.
    pthread_barrier_init(&settled, nullptr, 5);
    pthread_t thread;
    for (int i = 0; i < 4; i++)
        pthread_create(&thread, nullptr, work, nullptr);
    std::vector<long> local(3001);
    fill();
    scrub();
    for (int stage = 0; stage < 3; stage++)
        pthread_barrier_wait(&settled);
    fputs("ready\n", stdout);
    char letter;
    ssize_t got = read(0, &letter, 1);
    printf("%zd %ld\n", got, local[count]);
    _exit(0);
}
