/* Ties a driver's function, or a program's callback, to a thunk through which its calls reach us. */
#pragma once

#include "ledger/functions.h"
#include "runtime/gpu/drivers.h"
#include "runtime/unwind/walker.h"

/* One call of the program's to a driver. */
struct gpu_call {
    const struct gpu_function *function;
    const struct driver *driver;
    void *real;
    bool per_thread;
    struct call call;
    uintptr_t arguments[1 + GPU_ARGUMENT_LIMIT]; /* From 1, so that a position of 0 reads as 0. */
    uintptr_t result;
    uint64_t began, ended; /* Only when calls are timed. */
    uint64_t label;        /* Of its site, once that is known. */
};

const struct gpu_function *binding_function(size_t index);

/* The thunk to call in place of `real`; or `real` itself, if its calls are of no interest. */
void *binding_wrap(const struct driver *driver, const struct gpu_function *function, bool per_thread,
                   void *real);
/* The thunk that a function of this name already has, or NULL. */
void *binding_find(const char *name, bool per_thread, const void *real);
void bindings_forget(const struct driver *driver);

/* Makes the call, with the arguments as they now are. */
void gpu_forward(struct gpu_call *call);
/* The label of the call's site; 0 once tracking has stopped. */
uint64_t gpu_site(struct gpu_call *call);

/* Whether the code is where a call crosses from us to a driver, or from a driver to the program. Their frames
 * tell whose a stack is even after a tail call. */
bool binding_calls_driver(uintptr_t address);
bool binding_calls_program(uintptr_t address);

static inline int gpu_status(const struct gpu_call *call)
{
    return (int)call->result;
}

/* What a call that succeeded has stored through an argument. */
static inline uintptr_t gpu_output(const struct gpu_call *call, size_t position)
{
    return call->arguments[position] ? word_at(call->arguments[position]) : 0;
}
