/* `large_parent SCENARIO` builds a large heap and forks a child, which allocates one block of 1001 bytes. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

enum { NODES = 200000, TABLE_SLOTS = 1 << 20, SIZE = 1001 };

struct node {
    struct node *next;
    void *payload;
    char rest[32];
};

struct node *list;
struct server {
    void **table;
} *server;
void **shared, *volatile kept;
static long (*unhooked)(long, ...);
/* On a page that the child does not write. */
struct {
    _Alignas(65536) void *block;
} buffer;

KEEP static struct node *node_at(int position)
{
    struct node *node = list;
    while (position--)
        node = node->next;
    return node;
}

/* A grandchild that outlives its parent's scan. */
KEEP static void share_pages(int is_announced)
{
    int ends[2];
    char byte;
    if (pipe(ends) != 0 || (is_announced ? fork() : unhooked(SYS_clone, SIGCHLD, 0L, 0L, 0L, 0L)) != 0)
        return;
    unhooked(SYS_close, ends[1]);
    unhooked(SYS_read, ends[0], &byte, 1L);
    unhooked(SYS_exit_group, 0);
}

KEEP static void be_child(const char *scenario)
{
#define IS(name) !strcmp(scenario, name)
    void *block = IS("resized") ? realloc(buffer.block, SIZE) : malloc(SIZE);
    if (IS("global") || IS("grandchild") || IS("unannounced"))
        kept = block;
    if (IS("grandchild") || IS("unannounced"))
        share_pages(IS("grandchild"));
    if (IS("shared"))
        *shared = block;
    if (IS("table") || IS("lost_table"))
        server->table[TABLE_SLOTS / 2] = block;
    if (IS("lost_table"))
        server->table = NULL;
    if (IS("tagged"))
        list->payload = (void *)((uintptr_t)block | (uintptr_t)0x7ff << 48);
    if (IS("inner"))
        list->payload = (char *)block + 100;
    if (IS("far"))
        node_at(NODES / 2)->payload = block;
    if (IS("lost_node")) {
        list->payload = block;
        list = list->next;
    }
    if (IS("freed_node")) {
        struct node *node = list;
        list = node->next;
        *(void *volatile *)(node->rest + 8) = block;
        free(node);
    }
    if (IS("chain")) {
        kept = malloc(sizeof block);
        *(void *volatile *)kept = block;
        kept = NULL;
    }
}

KEEP static void build(void)
{
    unhooked = dlsym(dlopen("libc.so.6", RTLD_NOW), "syscall");
    buffer.block = malloc(2 * SIZE);
    for (int i = 0; i < NODES; i++) {
        struct node *node = calloc(1, sizeof *node);
        node->next = list;
        list = node;
    }
    server = malloc(sizeof *server);
    server->table = calloc(TABLE_SLOTS, sizeof *server->table);
    shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

int main(int argc, char **argv)
{
    build();
    pid_t parent = getpid();
    int is_orphan = !strcmp(argv[argc - 1], "orphan");
    if (fork() == 0) {
        while (is_orphan && getppid() == parent)
            usleep(1000);
        be_child(argv[argc - 1]);
    } else if (!is_orphan) {
        wait(NULL);
    }
}
