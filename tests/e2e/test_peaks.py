"""The peak is right to 1% however many threads make it, and the sites' shares add up to it."""
import pytest

from scenarios import query

WORKERS = """#include <pthread.h>
#include <stdlib.h>
pthread_barrier_t all;
pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
void *work(void *unused) {
    void *volatile held[HELD];
    for (int i = 0; i < 5000; i++) {
        pthread_mutex_lock(&turn);
        free(held[0] = malloc(CHURNED));
        pthread_mutex_unlock(&turn);
    }
    pthread_barrier_wait(&all);
    for (int i = 0; i < HELD; i++) held[i] = malloc(SIZE);
    pthread_barrier_wait(&all);
    for (int i = 0; i < HELD; i++) free(held[i]);
    for (int i = 0; i < 5000; i++) free(held[0] = malloc(SIZE / 2));
    return unused;
}
int main(void) {
    pthread_t threads[THREADS];
    pthread_barrier_init(&all, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) pthread_create(threads + i, NULL, work, NULL);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}"""


@pytest.mark.parametrize("threads, held, size, churned", [
    (64, 1, 120 << 10, 200000), (2, 10, 5000, 20000), (200, 100, 100, 64), (8, 5000, 48, 1000000)])
def test_threads_that_all_hold_their_most_at_once(work, threads, held, size, churned):
    program = work.compile_text(WORKERS, f"-DTHREADS={threads}", f"-DHELD={held}", f"-DSIZE={size}",
                                f"-DCHURNED={churned}")
    work.record(program, check=True)
    (process,) = query(work, "SELECT * FROM processes")
    # glibc has a block of some 300 bytes for each thread.
    assert 0.99 * threads * held * size <= process["peak"] <= threads * (held * size + 400)
    assert process["peak_error"] <= process["peak"] / 100
    assert sum(row["peak"] for row in work.rows("top", "--limit", "0")) == process["peak"]
