// what: Thread-locals, a function's static variable and the variables of frames are roots by name. A
// what: parameter only borrows what it points to.
// owns: scratch.buffer=33000, cache=12000, request.body=26000, config.text=14000, alone=15000
// nothing: borrowed
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
struct request { long id; char *body; };
struct config { char *text; };
__thread struct { int uses; char *buffer; } scratch;
static pthread_barrier_t ready;
__attribute__((noinline)) char *lookup(void) {
    static char *volatile cache;
    return cache ? cache : (cache = calloc(1, 12000));
}
__attribute__((noinline)) void keep(void *pointer) { __asm__ volatile("" : : "r"(pointer) : "memory"); }
static void *serve(void *unused) {
    struct request request = {1, calloc(1, 13000)};
    keep(&request);
    scratch.buffer = calloc(1, 11000);
    pthread_barrier_wait(&ready);
    pause();
    keep(&request);
    return unused;
}
static volatile int status;
__attribute__((noinline)) void finish(struct config *borrowed) {
    if (!status)
        exit(0);
    keep(borrowed);
}
int main(void) {
    pthread_barrier_init(&ready, NULL, 3);
    for (int i = 0; i < 2; i++)
        pthread_create(&(pthread_t){0}, NULL, serve, NULL);
    scratch.buffer = calloc(1, 11000);
    lookup();
    struct config *config = malloc(sizeof *config);
    config->text = calloc(1, 14000);
    char *alone = calloc(1, 15000);
    pthread_barrier_wait(&ready);
    finish(config);
    keep(config);
    keep(alone);
}
