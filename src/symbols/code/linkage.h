/* A module as the loader would leave it: its bytes by address, its pointers, and where its calls lead.
 * Use it under mapping_guard_begin(). */
#pragma once

#include "symbols/elf_image.h"

struct linkage;

/* At least one is known, unless it is nowhere. */
struct destination {
    uint64_t address;   /* In this module. */
    const char *symbol; /* If the loader looks it up. */
};

/* NULL unless it is a little-endian file for x86-64 or AArch64. The image must outlive the result. */
struct linkage *linkage_open(const struct elf_image *image);
void linkage_close(struct linkage *linkage);
unsigned linkage_machine(const struct linkage *linkage);

/* `size` is how many bytes follow in the same section. NULL if the file has none there. */
const unsigned char *linkage_bytes(const struct linkage *linkage, uint64_t address, size_t *size);
/* What the word at an address points to before the program starts. */
struct destination linkage_pointer(struct linkage *linkage, uint64_t address);
bool linkage_is_offset_table(const struct linkage *linkage, uint64_t address);
/* How far into a program's own thread-local variables it is, at this distance from the thread pointer. */
bool linkage_thread_local(const struct linkage *linkage, uint64_t distance, uint64_t *offset);
/* Sees through the stubs of the procedure linkage table. */
struct destination linkage_follow(struct linkage *linkage, uint64_t target, bool target_is_slot);
/* Where the call that returns to an address went, unless that was computed. Needs no decoder. */
struct destination linkage_callee(struct linkage *linkage, uint64_t return_address);
