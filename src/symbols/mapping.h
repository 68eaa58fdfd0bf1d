/* A whole file in memory, safe against someone truncating or rewriting it meanwhile.
 * Touch mapped bytes only between mapping_guard_begin() and mapping_guard_end(), from one thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct mapping {
    unsigned char *bytes; /* Private and writable: libelf updates the headers of sections that it inflates. */
    size_t size;
    uint64_t modified; /* The file's time, in nanoseconds. */
    /* As first seen. An ELF file has its headers and its build id here. */
    unsigned char first_bytes[1024];
};

/* Neither keeps the descriptor. False for anything but a regular file with contents. */
bool mapping_from_descriptor(struct mapping *mapping, int descriptor);
bool mapping_from_path(struct mapping *mapping, const char *path);
void mapping_close(struct mapping *mapping);
/* False once the file is seen to be shorter, or to have other contents. Makes no system call. */
bool mapping_is_intact(const struct mapping *mapping);

/* In between, a page that has left its file reads as zeros and does not raise SIGBUS. That covers the
 * split DWARF files that libdw maps itself. */
void mapping_guard_begin(void);
/* False if a page was missing, so that what was read since mapping_guard_begin() is worthless. */
bool mapping_guard_end(void);
