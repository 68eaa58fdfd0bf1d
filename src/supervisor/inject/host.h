/* What has to be known of a process before the runtime can be put into it. All of it is read while the
 * process runs, so that the pause is short. */
#pragma once

#include "base/text.h"
#include "ledger/injection.h"
#include "supervisor/patches/hook_spec.h"
#include "supervisor/proc.h"
#include "supervisor/tracee/tracee.h"

struct host_module {
    struct patch_set *set;
    uint64_t object, bias;
};

struct host {
    struct proc_mappings mappings;
    VECTOR(struct host_module) modules;                   /* Those with something to patch or to report. */
    struct text auxiliary_vector, arguments, environment; /* As /proc has them. */
    struct injection facts;
};

/* `programs_set`, which may be NULL, is taken over. error_number() is EAGAIN if it may work a moment later.
 */
struct error *host_read(const struct tracee *tracee, const struct hook_specs *hooks,
                        struct patch_set *programs_set, struct host *host);
void drop_host(struct host *host);

/* The set of a static program, if that can be tracked; the error says why not. */
struct error *host_plan_static(int file, const struct hook_specs *hooks, struct patch_set **set);

/* A file of the process's in /proc; empty if it cannot be read. */
struct text host_read_file(int tid, const char *name);
uint64_t host_auxiliary_value(const struct text *vector, uint64_t type);
