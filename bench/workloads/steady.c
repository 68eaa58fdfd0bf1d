/* Random reads of a table, beside an archive that is never read. It prints the time of the reads alone, and how
 * many KiB are in huge pages. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { WORDS = 32 << 20 };

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(void)
{
    uint64_t *volatile table = malloc(WORDS * sizeof *table);
    uint64_t *volatile archive = malloc(WORDS * sizeof *archive);
    memset(table, 1, WORDS * sizeof *table);
    memset(archive, 2, WORDS * sizeof *archive);
    const uint64_t *words = table;
    uint64_t key = 1;
    double start = now();
    for (uint32_t i = 0; i < 5000000; i++) {
        key = (key + i + words[key % WORDS]) * 0x9e3779b97f4a7c15u;
        key ^= key >> 29;
    }
    printf("%f %d ", now() - start, (int)(key & 1));
    char line[200];
    for (FILE *file = fopen("/proc/self/smaps_rollup", "r"); fgets(line, sizeof line, file);)
        if (strncmp(line, "AnonHugePages:", 14) == 0)
            printf("%ld\n", atol(line + 14));
    return 0;
}
