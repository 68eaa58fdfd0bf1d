/* Finds a plan's modules in the process, wherever the loader has put them. */
#pragma once

#include "placement/plan.h"

struct loaded_modules {
    uintptr_t biases[PLAN_MODULES];
    _Atomic bool is_loaded[PLAN_MODULES];
    _Atomic bool some_are_missing;
    const char *other_build; /* The name of one that is loaded, but is not the plan's build. */
    bool under_memloupe;
};

void modules_find(struct loaded_modules *loaded, const struct plan *plan);

/* Calls back for the executable's sections that the linker-script fragment has made. */
void modules_each_fast_section(void (*visit)(char *start, size_t size, int protection));
