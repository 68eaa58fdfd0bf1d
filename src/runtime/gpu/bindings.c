#include "runtime/gpu/bindings.h"

#include "ledger/message.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/lock.h"
#include "runtime/gpu/cuda.h"
#include "runtime/gpu/opencl.h"
#include "runtime/gpu/timing.h"
#include "runtime/gpu/vendor.h"
#include "runtime/heap/sites.h"
#include "runtime/loader/linking.h"

#include <string.h>

/* Callbacks get the last thunks, so that they cannot crowd out a driver's functions. */
enum { CALLBACK_LIMIT = 256, FUNCTION_LIMIT = ARCH_THUNK_COUNT - CALLBACK_LIMIT };

struct binding {
    void *_Atomic real; /* NULL in an unused one. */
    const struct gpu_function *function;
    const struct driver *driver;
    bool per_thread;
};

typedef uintptr_t (*any_function)(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                                  uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                                  uintptr_t);
typedef uintptr_t (*any_callback)(uintptr_t, uintptr_t, uintptr_t, uintptr_t);

INTERNAL const char __start_to_driver[], __stop_to_driver[], __start_to_program[], __stop_to_program[];

static struct binding bindings[ARCH_THUNK_COUNT];
static THREAD_LOCAL bool in_driver;

const struct gpu_function *binding_function(size_t index)
{
    return &gpu_functions[index];
}

bool binding_calls_driver(uintptr_t address)
{
    return range_has((struct range){ (uintptr_t)__start_to_driver, (uintptr_t)__stop_to_driver }, address);
}

bool binding_calls_program(uintptr_t address)
{
    return range_has((struct range){ (uintptr_t)__start_to_program, (uintptr_t)__stop_to_program }, address);
}

/* Both calling conventions let a function be given more arguments than it takes. */
__attribute__((noinline, section("to_driver"))) static uintptr_t call_driver(void *real, const uintptr_t *a)
{
    bool was_in_driver = in_driver;
    in_driver = true;
    uintptr_t result = ((any_function)real)(a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10],
                                            a[11], a[12], a[13], a[14]);
    in_driver = was_in_driver;
    return result;
}

__attribute__((noinline, section("to_program"))) static uintptr_t call_program(void *real, const uintptr_t *a)
{
    bool was_in_driver = in_driver;
    in_driver = false;
    uintptr_t result = ((any_callback)real)(a[0], a[1], a[2], a[3]);
    in_driver = was_in_driver;
    return result;
}

void gpu_forward(struct gpu_call *call)
{
    bool is_timed = timing_wants(call);
    if (is_timed)
        call->began = ledger_now();
    call->result = call_driver(call->real, call->arguments);
    if (is_timed)
        call->ended = ledger_now();
}

uint64_t gpu_site(struct gpu_call *call)
{
    struct lane *lane = call->label ? NULL : lane_enter(call->call);
    if (lane) {
        enum ledger_function function = FUNCTION_GPU + (enum ledger_function)(call->function - gpu_functions);
        uint64_t label = site_of_call(lane, call->call, function).label;
        call->label = label ? label | lane->birth : 0;
        lane_leave(lane);
    }
    return call->label;
}

/* The callback's own data is passed on untouched, so it stays where the scan sees it. */
static uintptr_t wrap_callback(void *callback)
{
    for (size_t i = FUNCTION_LIMIT; callback && i < ARCH_THUNK_COUNT; i++) {
        void *seen = bindings[i].real;
        if ((!seen && atomic_compare_exchange_strong(&bindings[i].real, &seen, callback)) || seen == callback)
            return (uintptr_t)arch_thunk(i);
    }
    return (uintptr_t)callback;
}

/* A driver may call its own entry points, and one loader another's. */
static bool is_drivers_own(const struct gpu_call *call)
{
    uintptr_t caller = arch_code_address(call->call.record[1]);
    return range_has(call->driver->extent, caller) ||
           (in_driver && (linking_is_own(caller) || vendor_has_address(caller)));
}

static uintptr_t dispatch(size_t thunk, const uintptr_t *registers, const uintptr_t *record,
                          const uintptr_t *stack)
{
    const struct binding *binding = &bindings[thunk];
    if (thunk >= FUNCTION_LIMIT)
        return call_program(binding->real, registers);
    const struct gpu_function *function = binding->function;
    struct gpu_call call = { function, binding->driver, binding->real, binding->per_thread,
                             .call = { record, (uintptr_t)stack } };
    /* A later driver may take more arguments than the table knows, so all registers are passed on. */
    for (size_t i = 0; i < greater(function->argument_count, ARCH_ARGUMENT_REGISTERS); i++)
        call.arguments[1 + i] =
            i < ARCH_ARGUMENT_REGISTERS ? registers[i] : stack[i - ARCH_ARGUMENT_REGISTERS];
    if (unlikely(is_drivers_own(&call)))
        return call_driver(call.real, call.arguments);
    runtime_is_tracking();
    call.arguments[function->callback] = wrap_callback((void *)call.arguments[function->callback]);
    if (call.driver->api == GPU_API_CUDA)
        cuda_handle(&call);
    else
        opencl_handle(&call);
    if (function->action == GPU_INITIALISE && gpu_status(&call) == 0 && !vendor_is_probing(call.call))
        ledger.header->gpu_initialised |= 1U << call.driver->api;
    return call.result;
}

static bool matters_without_timing(const struct gpu_function *function)
{
    return function->object || function->callback || function->action == GPU_INITIALISE ||
           function->action == GPU_CL_LOOK_UP || function->action == GPU_CU_LOOK_UP ||
           (function->action >= GPU_CU_ALLOCATE_IN_GRAPH && function->action <= GPU_CU_DESTROY_CONTEXT);
}

void *binding_find(const char *name, bool per_thread, const void *real)
{
    for (size_t i = 0; real && i < FUNCTION_LIMIT; i++)
        if (bindings[i].real == real && strcmp(bindings[i].function->name, name) == 0 &&
            (bindings[i].per_thread == per_thread || !*bindings[i].function->per_thread))
            return arch_thunk(i);
    return NULL;
}

void *binding_wrap(const struct driver *driver, const struct gpu_function *function, bool per_thread,
                   void *real)
{
    if (!real || linking_is_own((uintptr_t)real) ||
        !(matters_without_timing(function) || session_has(SESSION_GPU_TIMING)))
        return real;
    KEEP_ERRNO;
    LOCK_TABLES;
    arch_thunk_handler = dispatch;
    void *known = binding_find(function->name, per_thread, real);
    for (size_t i = 0; !known && i < FUNCTION_LIMIT; i++) {
        if (bindings[i].real)
            continue;
        bindings[i].function = function;
        bindings[i].driver = driver;
        bindings[i].per_thread = per_thread && *function->per_thread;
        bindings[i].real = real;
        return arch_thunk(i);
    }
    return known ? known : real;
}

void bindings_forget(const struct driver *driver)
{
    for (size_t i = 0; i < FUNCTION_LIMIT; i++)
        if (bindings[i].driver == driver)
            bindings[i].real = NULL;
}
