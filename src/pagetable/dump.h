/* Physical memory, as far as raw and ELF files hold it. Only what is asked for is read. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

struct error;

struct dump_segment {
    uint64_t address, size, offset;
    int file;
    const char *path;
};

/* A zeroed one is empty. Works with SCOPED(drop_dump). */
struct dump {
    VECTOR(struct dump_segment) segments;
    VECTOR(int) files;
    VECTOR(char *) paths;
};

/* A raw file needs an `address`; an ELF file has its own. Where files overlap, the earlier one counts. */
struct error *dump_add_file(struct dump *dump, const char *path, const uint64_t *address);
void drop_dump(struct dump *dump);

/* Returns how many bytes in a row it has from `address` on, up to `size`. */
size_t dump_read(const struct dump *dump, uint64_t address, void *bytes, size_t size);
/* NULL if it has no byte there. */
const struct dump_segment *dump_segment_at(const struct dump *dump, uint64_t address);
/* "0x0-0x3fffff, 0x40000000-0x400fffff". The caller frees it. */
char *dump_extent(const struct dump *dump);
