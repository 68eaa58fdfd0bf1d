/* The program and libraries of a subject, as their headers in its memory describe them. */
#pragma once

#include "supervisor/inspect/subject.h"

struct catalog;

struct subject_module {
    uint64_t start, end, bias;
    const char *path;
    uint32_t id; /* In the catalog. */
    bool is_program;
    uint64_t
        storage_size; /* Of its thread-local variables, which for the program end at the thread pointer. */
};

typedef VECTOR(struct subject_module) module_list;

/* In order of address. */
module_list modules_find(const struct subject *subject, struct catalog *catalog);
/* Its position from 1, or 0. */
uint32_t modules_number_at(const module_list *modules, uint64_t address);
