/* Makes records of many kinds, and prints its own ledger for the fuzzer to start from. */
#include "ledger/ledger.h"
#include "scenario.h"

#include <memloupe.h>

int main(void)
{
    lose(40);
    memloupe_mark("later");
    sink = realloc(calloc(3, 8), 100);
    execl("/", "/", NULL);
    memloupe_check_leaks();

    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[512]; fgets(line, sizeof line, maps);) {
        const struct ledger_header *header = (const void *)strtoul(line, NULL, 16);
        if (strstr(line, LEDGER_FILE_PREFIX) && header->magic == LEDGER_MAGIC)
            return fwrite(header, header->used, 1, stdout) != 1;
    }
    return 1;
}
