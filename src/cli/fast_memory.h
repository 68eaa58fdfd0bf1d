/* `run --place PLAN --fast-memory SPEC`. */
#pragma once

struct error;

/* Checks both, and puts them in the environment, where the placement library looks. */
struct error *fast_memory_prepare(const char *plan_path, const char *spec);
