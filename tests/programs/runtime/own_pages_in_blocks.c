/* Correct programs that treat the pages of their blocks in unusual ways. The argument names one, and "busy"
 * after it first uses up the guarded blocks. Each prints what it would alone. */
#define _GNU_SOURCE
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIZE = 256 << 10, MIB = 1 << 20 };

static int protected_at_free(void)
{
    for (int i = 0; i < 40; i++) {
        void *stack = valloc(SIZE);
        mprotect(stack, 1, PROT_NONE);
        free(stack);
    }
    return 0;
}

static int file_mapped_over(void)
{
    int changed = 0;
    for (int i = 0; i < 100; i++) {
        int file = memfd_create("data", 0);
        char *block = valloc(SIZE);
        ftruncate(file, SIZE);
        mmap(block, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0);
        *block = 'x';
        free(block);
        char first = 0;
        pread(file, &first, 1, 0);
        changed += first != 'x';
        close(file);
    }
    return changed;
}

static int advice_at_free(void)
{
    for (int i = 0; i < 300; i++) {
        char *block = valloc(SIZE);
        *block = 1;
        int status = 0;
        if (i % 30 == 29 && fork() == 0)
            _exit(*block != 1);
        if (wait(&status) > 0 && status)
            return 1;
        madvise(block, SIZE, MADV_DONTFORK);
        free(block);
    }
    return 0;
}

static int limited_later(int resource)
{
    for (int i = 0; i < 20; i++)
        free(malloc(40 * MIB));
    setrlimit(resource, &(struct rlimit){ 400 * MIB, 400 * MIB });
    void *block = malloc(200 * MIB);
    free(block);
    return !block;
}

static int sparse_and_resized(void)
{
    char *block = calloc(400, MIB);
    block[MIB] = 1;
    block = realloc(block, 500 * MIB);
    long pages = 0;
    FILE *sizes = fopen("/proc/self/statm", "r");
    fscanf(sizes, "%*d %ld", &pages);
    fclose(sizes);
    int failed = block[MIB] != 1 || !pages || pages * getpagesize() > 300 * MIB;
    free(block);
    return failed;
}

int main(int count, char **words)
{
    mallopt(M_MMAP_THRESHOLD, SIZE / 2);
    for (int i = 0; strcmp(words[count - 1], "busy") == 0 && i < 30000; i++)
        free(malloc(8));
    const char *name = words[1];
    printf("%d\n", strcmp(name, "protected_at_free") == 0  ? protected_at_free()
                   : strcmp(name, "file_mapped_over") == 0 ? file_mapped_over()
                   : strcmp(name, "advice_at_free") == 0   ? advice_at_free()
                   : strcmp(name, "space_limited") == 0    ? limited_later(RLIMIT_AS)
                   : strcmp(name, "data_limited") == 0     ? limited_later(RLIMIT_DATA)
                                                           : sparse_and_resized());
}
