// Blocks of many kinds from one line, beside others from the same helper that are not planned.
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

static bool is_fast(const void *address)
{
    char line[4096];
    unsigned long start, end;
    bool found = false;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps))
        found |= sscanf(line, "%lx-%lx", &start, &end) == 2 && (unsigned long)address - start < end - start &&
                 strstr(line, "/sram");
    fclose(maps);
    return found;
}

__attribute__((noipa)) static std::vector<unsigned> make_table()
{
    return std::vector<unsigned>(1 << 15, 1);
}

__attribute__((noipa)) static unsigned char *resize(unsigned char *block, size_t size)
{
    void *volatile moved = realloc(block, size);
    return (unsigned char *)moved;
}

static void churn(unsigned seed)
{
    unsigned char *blocks[64] = {};
    size_t sizes[64] = {};
    for (int step = 0; step < 20000; step++) {
        int i = rand_r(&seed) % 64;
        size_t size = 1 + rand_r(&seed) % (step % 16 ? 3000 : 20000);
        blocks[i] = resize(blocks[i], size);
        for (size_t at = 0; at < size && at < sizes[i]; at += 61)
            if (blocks[i][at] != i)
                abort();
        if (malloc_usable_size(blocks[i]) < size || (size_t)blocks[i] % 16)
            abort();
        memset(blocks[i], i, sizes[i] = size);
    }
    for (unsigned char *block : blocks)
        free(block);
}

int main()
{
    std::vector<unsigned> hot = make_table();
    std::vector<unsigned> cold = make_table();
    unsigned key = 1;
    for (unsigned i = 0; i < 300000; i++)
        key = (key ^ key >> 15) * 0x2c1b3c6d + i + hot[(key >> 8) % hot.size()];
    std::thread first(churn, 1), second(churn, 2);
    first.join();
    second.join();

    pid_t child = fork();
    if (!child) {
        bool inherited = hot[5] == 1;
        hot[5] = 2;
        churn(3);
        _exit(!inherited);
    }
    int status;
    waitpid(child, &status, 0);
    printf("%u %u %d\nhot %d, cold %d\n", key, hot[5], status, is_fast(hot.data()), is_fast(cold.data()));
}
