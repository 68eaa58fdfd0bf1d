/* `equal_blocks SIZE` fills 256 MiB with blocks of one size, and prints by how many bytes its resident memory grew. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HEAP = 256 << 20 };

void *volatile kept;

static long resident_bytes(void)
{
    long pages;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || fscanf(file, "%*d %ld", &pages) != 1)
        exit(1);
    fclose(file);
    return pages * sysconf(_SC_PAGESIZE);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    long size = atol(argv[1]), before = resident_bytes();
    for (long i = 0; i < HEAP / size; i++) {
        void **block = memset(malloc(size), 1, size);
        *block = kept;
        kept = block;
    }
    printf("%ld\n", resident_bytes() - before);
}
