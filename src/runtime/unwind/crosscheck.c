#include "runtime/unwind/crosscheck.h"

#include "runtime/unwind/frames.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <unwind.h>

struct reference {
    uintptr_t first_stack_pointer;
    size_t count;
    uintptr_t *addresses;
};

static _Atomic uint64_t comparisons;
static THREAD_LOCAL uintptr_t *addresses;

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *argument)
{
    struct reference *reference = argument;
    int interrupted = 0;
    uintptr_t pc = _Unwind_GetIPInfo(context, &interrupted);
    /* What libgcc calls the CFA here is the one of the frame just left. */
    bool begun = reference->count || _Unwind_GetCFA(context) == reference->first_stack_pointer;
    if (begun && pc)
        reference->addresses[reference->count++] = pc + (interrupted != 0);
    return reference->count < LEDGER_DEPTH_LIMIT ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static struct reference ask_libgcc(struct call call)
{
    if (!addresses)
        addresses = pages_take(LEDGER_DEPTH_LIMIT * sizeof *addresses);
    struct reference reference = { .first_stack_pointer = call.stack_pointer, .addresses = addresses };
    if (addresses)
        _Unwind_Backtrace(note_frame, &reference);
    return reference;
}

bool crosscheck_hash(struct call call, uint64_t *hash)
{
    struct reference reference = ask_libgcc(call);
    if (reference.count == LEDGER_DEPTH_LIMIT)
        return false;
    if (reference.count && frame_search(reference.addresses[reference.count - 1])->is_unindexed)
        return false;
    for (*hash = 0; reference.count--;) {
        uint32_t id = frame_search(reference.addresses[reference.count])->id;
        *hash = id ? hash_mix(*hash, id) : *hash;
    }
    return true;
}

void crosscheck_report(struct call call, bool agreed)
{
    atomic_fetch_add_explicit(&comparisons, 1, memory_order_relaxed);
    if (agreed)
        return;
    struct reference reference = ask_libgcc(call);
    dprintf(STDERR_FILENO, "memloupe: a stack differs from libgcc's, which is:\n");
    for (size_t i = 0; i < reference.count; i++)
        dprintf(STDERR_FILENO, "  %#lx\n", reference.addresses[i]);
    abort();
}

void crosscheck_finish(void)
{
    const char *path = getenv("MEMLOUPE_CROSSCHECK_LOG");
    int log = path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600) : -1;
    if (log < 0)
        return;
    char line[24];
    (void)!write(log, line, (size_t)snprintf(line, sizeof line, "%lu\n", comparisons));
    close(log);
}
