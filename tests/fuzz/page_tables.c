/* The input is TCR, TTBR0, TTBR1, MAIR, SCTLR and an address to walk, then a raw or ELF dump. */
#include "base/memory.h"
#include "pagetable/survey.h"
#include "pagetable/walk.h"
#include "target.h"

#include <sys/mman.h>
#include <unistd.h>

static void examine(const struct machine *machine, uint64_t address)
{
    struct regions regions = { 0 };
    struct mistakes mistakes = { 0 };
    error_free(survey_tables(machine, &regions, &mistakes));
    free(regions.items);
    drop_mistakes(&mistakes);
    struct walk walk = walk_address(machine, address);
    if (walk.outcome != WALK_MAPPED)
        free(walk_failure(machine, &walk));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint64_t words[6];
    if (size < sizeof words)
        return 0;
    memcpy(words, data, sizeof words);
    data += sizeof words;
    size -= sizeof words;
    bool is_elf = size >= 4 && memcmp(data, "\177ELF", 4) == 0;
    /* A raw dump is padded to whole tables. */
    int file = memfd_create("dump", 0);
    if (write(file, data, size) != (ssize_t)size || (!is_elf && ftruncate(file, 64 << 10) != 0))
        abort();

    char *path = xasprintf("/proc/self/fd/%d", file);
    struct dump dump = { 0 };
    struct machine machine = { .dump = &dump };
    struct mmu_registers registers = { 1, words[0], { words[1], words[2] }, words[3], words[4] };
    struct error *error = dump_add_file(&dump, path, is_elf ? NULL : &(uint64_t){ 0 });
    error = error ? error : regime_decode(&registers, &machine.regime);
    if (!error)
        examine(&machine, words[5]);
    error_free(error);
    drop_dump(&dump);
    free(path);
    close(file);
    return 0;
}
