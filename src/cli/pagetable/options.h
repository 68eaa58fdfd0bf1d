/* The options of `memloupe pagetable`, and their parsers. */
#pragma once

#include "base/text.h"
#include "base/vector.h"
#include "pagetable/boards.h"

struct given_number {
    uint64_t value;
    bool is_given;
};

enum pagetable_part { PART_ALL, PART_REGISTERS, PART_MAP, PART_WALK, PART_SYNDROME, PART_FINDINGS };

struct pagetable_options {
    struct words dumps;
    const char *registers;
    struct given_number tcr, ttbr0, ttbr1, mair, sctlr, pc, sp, vbar, esr, far;
    int level; /* 0 if not given. */
    VECTOR(uint64_t) walks;
    const struct board *board;
    VECTOR(struct physical_range) devices;
    enum pagetable_part part;
};

void drop_pagetable_options(struct pagetable_options *options);

/* struct given_number: decimal, or after 0x or 0b, with underscores anywhere. */
struct error *parse_register(const char *text, void *field);
/* int. */
struct error *parse_exception_level(const char *text, void *field);
/* struct pagetable_options. */
struct error *parse_walk(const char *text, void *field);
struct error *parse_board(const char *text, void *field);
struct error *parse_device(const char *text, void *field);
/* enum pagetable_part. */
struct error *parse_pagetable_part(const char *text, void *field);
