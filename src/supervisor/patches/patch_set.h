/* Decides which functions of an ELF file to patch, and how; ledger/patches.h has the model. */
#pragma once

#include "ledger/patches.h"
#include "supervisor/patches/hook_spec.h"

struct patch_request {
    int file; /* A descriptor. */
    const struct hook_specs *hooks;
    bool is_program;
    bool is_static;
    bool is_injected;     /* So libc's functions need patches too, */
    bool has_libc;        /* unless a module before it was libc. */
    bool may_be_malloc;   /* No module before it has the process's malloc. */
    bool wants_operators; /* Nor new and delete. */
};

/* Never NULL; the caller frees it. */
struct patch_set *patch_set_make(const struct patch_request *request);
