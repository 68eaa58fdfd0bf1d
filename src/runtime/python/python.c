#include "runtime/python/python.h"

#include "freestanding/kernel.h"
#include "freestanding/text.h"
#include "ledger/message.h"
#include "runtime/core/debug.h"
#include "runtime/core/lock.h"
#include "runtime/loader/linking.h"
#include "runtime/loader/loads.h"
#include "runtime/python/allocators.h"
#include "runtime/python/code.h"
#include "runtime/python/free_lists.h"
#include "runtime/python/shutdown.h"
#include "runtime/python/stacks.h"
#include "runtime/python/traits.h"
#include "runtime/python/types.h"
#include "runtime/unwind/frames.h"

#include <limits.h>

/* A library is noticed before it is linked, and must not be called until it has called us. */
static _Atomic bool is_linked;
static bool has_unknown_version;
static bool has_own_file;  /* So all code in that file is the interpreter's. */
static bool is_standalone; /* A program that embeds Python may go on after it has shut Python down. */

static void notice_shutdown(struct lane *lane)
{
    if (is_standalone && !ledger.header->exit_began)
        ledger.header->exit_began = ledger_now();
    shutdown_watch_frees(lane);
}

static void notice_linking(void)
{
    KEEP_ERRNO;
    LOCK_TABLES;
    if (is_linked)
        return;
    is_linked = identities_start();
    if (!is_linked)
        runtime_stop(TROUBLE_NO_MEMORY);
    else if (!session.sample_interval && !python.is_initialized())
        free_lists_bypass();
}

static uint64_t read_frames(struct lane *lane, struct call call, enum ledger_function function)
{
    struct python_stack *stack = &joined_stack_of(lane)->python;
    bool is_caller = range_has(python.extent, arch_code_address(call.record[1]));
    if (unlikely(!is_linked) && is_caller)
        notice_linking();
    if (unlikely(!is_linked)) {
        stack->depth = 0;
        stack->is_cut = false;
        return 0;
    }
    bool is_attached = ledger_function_is_pythons(function) || python_call.function;
    uint64_t hash = python_frames_read(stack, is_attached);
    /* Once it has chosen its allocators, it calls malloc many times before it makes an object. */
    if (unlikely(!stack->depth) && is_caller && !is_attached && function == FUNCTION_MALLOC)
        allocators_wrap();
    if (unlikely(!stack->depth) && is_attached && python.is_finalizing())
        notice_shutdown(lane);
    return hash_mix(hash, python_call.function);
}

static struct site_stack describe_site(struct lane *lane, uint32_t context, enum ledger_function function)
{
    bool starts_natively;
    struct site_stack site = stacks_join(lane, &starts_natively);
    site.function = python_call.function && function < FUNCTION_FREE ? python_call.function : function;
    const struct python_stack *stack = &joined_stack_of(lane)->python;
    bool is_caller = has_own_file && function < FUNCTION_FREE && stacks_start_in_interpreter(&lane->walker);
    if (ledger_function_is_pythons(site.function) || is_caller)
        python_traits_set(context,
                          TRAIT_PYTHONS | (starts_natively ? TRAIT_OF_EXTENSION : 0) |
                              (stack->depth && !stack->imports && !stack->is_cut ? TRAIT_ANSWERABLE : 0));
    return site;
}

static void derive(uint32_t base, uint32_t variant)
{
    python_traits_set(variant, python_traits(base));
}

static const struct site_interpreter interpreter = { read_frames, describe_site, derive };

static bool is_program_python(void)
{
    static char path[PATH_MAX];
    return kernel_read_link("/proc/self/exe", path, sizeof path) >= 0 &&
           text_starts_with(text_file_name(path), "python");
}

static void notice_library(const struct link_map *object)
{
    enum python_presence presence = python.object ? PYTHON_ABSENT : interpreter_find(object);
    ledger.header->has_unknown_python = has_unknown_version |= presence == PYTHON_UNKNOWN;
    if (presence != PYTHON_KNOWN)
        return;
    DEBUG_LOG("found Python 3.%d", python.layout.minor);
    is_standalone = is_program_python();
    /* A program that has the interpreter linked in has frames of its own in the same file. */
    has_own_file = object == linking_program() ? is_standalone : linking_is_named(object, "libpython");
    if (has_own_file && !session_has(SESSION_PYTHON_C_FRAMES))
        frames_fold(python.extent);
    site_interpreter = &interpreter;
}

static void notice_load(const struct load *load)
{
    if (!load->namespace)
        notice_library(load->object);
}

static void notice_unload(uintptr_t object)
{
    if (object != (uintptr_t)python.object)
        return;
    is_linked = false;
    python.object = NULL;
    python.extent = (struct range){ 0 };
    frames_fold(python.extent);
}

void python_start(void)
{
    if (session_has(SESSION_PYTHON_OFF))
        return;
    for (const struct link_map *object = linking_program(); object; object = object->l_next)
        notice_library(object);
    if (python.object)
        notice_linking();
    if (is_linked)
        allocators_wrap();
    loads_add_listener((struct load_listener){ notice_load, notice_unload });
}

void python_reset(void)
{
    ledger.header->has_unknown_python = has_unknown_version;
    ledger.header->exit_began = 0;
    identities_reset();
    code_reset();
    python_frames_reset();
    types_reset();
}
