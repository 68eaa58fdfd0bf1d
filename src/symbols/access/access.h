/* Works out which address an interrupted thread was waiting for. An interrupt comes once the slow instruction
 * has finished, so that is the one before the program counter. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The instructions around one program counter. */
struct neighbourhood;

/* The code has `before` bytes up to `pc`, and `after` from there on. */
struct neighbourhood *neighbourhood_decode(unsigned machine, const unsigned char *code, size_t before,
                                           size_t after, uint64_t pc);
void neighbourhood_free(struct neighbourhood *around);

enum access_certainty {
    ACCESS_NONE, /* The instruction does not touch memory. */
    ACCESS_EXACT,
    ACCESS_NEAR,     /* It has overwritten its index, so the address is only the start of the object. */
    ACCESS_STAND_IN, /* It has overwritten its base; the address is the value loaded, as the next node of a
                        list. */
};

struct access {
    enum access_certainty certainty;
    uint64_t address;
    uint64_t other_address; /* Unless it is exact: another that may be the one in the object. */
    bool is_stream;         /* Its loop goes on in small, even steps, which a prefetcher follows. */
    bool is_wide;           /* A vector's. */
    bool follows_jump;      /* The program counter can only have been jumped to. */
};

/* `registers` has 32 values, by their DWARF numbers. */
struct access access_find(const struct neighbourhood *around, const uint64_t *registers);
