/* What is being inspected: a live process or a core file, as its mappings, its threads and its bytes. */
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "base/vector.h"
#include "supervisor/tracee/tracee.h"

enum { SUBJECT_REGISTERS = 32 };

struct subject_region {
    uint64_t start, end;
    const char *path; /* NULL for anonymous memory; "[stack]" and its like are kept. */
    uint64_t file_offset;
    bool is_writable, is_executable, is_shared;
    bool may_have_pointers;
    uint64_t resident;
    const unsigned char *bytes; /* In a core, as many as `dumped`. */
    uint64_t dumped;
    uint8_t *written; /* A bit for each page that holds anything; NULL until subject_find_written. */
};

struct subject_thread {
    int tid;
    uint64_t registers[SUBJECT_REGISTERS]; /* As DWARF numbers them. */
    uint64_t pc, thread_pointer;
    bool is_in_system_call;
};

/* A pointer that is in no memory. `tid` is 0 if the kernel keeps it. */
struct loose_word {
    uint64_t value;
    int tid;
};

/* Works with SCOPED(drop_subject). */
struct subject {
    int pid;
    int fatal_signal;
    const char *program;
    struct text arguments; /* Each ends in a NUL. */
    size_t page_size;
    VECTOR(struct subject_region) regions; /* In order. */
    VECTOR(struct subject_thread) threads;
    VECTOR(struct loose_word) loose_words;
    struct tracee *tracee; /* NULL for a core. */
    struct arena texts;
};

/* Replaces the description with that of a process which is paused. */
struct error *subject_read_process(struct subject *subject, struct tracee *tracee);
/* The bytes must outlive the subject. */
struct error *subject_read_core(struct subject *subject, const unsigned char *bytes, size_t size);
/* For both: takes the registers of a thread in the form that ptrace gives them. */
void subject_add_thread(struct subject *subject, int tid, const struct user_regs_struct *registers);
void subject_add_words(struct subject *subject, int tid, const void *bytes, size_t size);
void drop_subject(struct subject *subject);

/* NULL if nothing is mapped there. */
struct subject_region *subject_region_at(const struct subject *subject, uint64_t address);
/* All or nothing, within one region. */
bool subject_read(const struct subject *subject, uint64_t address, void *bytes, size_t size);
/* 0 if it cannot be read. */
uint64_t subject_word(const struct subject *subject, uint64_t address);
void subject_find_written(const struct subject *subject, struct subject_region *region);

static inline bool region_is_written(const struct subject *subject, const struct subject_region *region,
                                     uint64_t address)
{
    uint64_t page = (address - region->start) / subject->page_size;
    return region->written && region->written[page / 8] >> page % 8 & 1;
}

/* Reads a region in order, many pages at a time, and never those that were not written, which reading would
 * make resident. Set `subject`, and zero the rest. Works with SCOPED(drop_window). */
struct window {
    const struct subject *subject;
    uint64_t start, end;
    uint64_t *words;
};

/* Moves it to an address of the region. False, with `end` at the next page that has anything, if this one has
 * not. */
bool window_move(struct window *window, const struct subject_region *region, uint64_t address);
void drop_window(struct window *window);

static inline uint64_t window_word(struct window *window, const struct subject_region *region,
                                   uint64_t address)
{
    bool is_there =
        address - window->start < window->end - window->start || window_move(window, region, address);
    return is_there ? window->words[(address - window->start) / sizeof(uint64_t)] : 0;
}
