#include "supervisor/patches/patch_set.h"

#include "base/scoped.h"
#include "supervisor/patches/allocators.h"
#include "symbols/mapping.h"

static void propose_hook(struct draft *draft, const struct hook_spec *spec, size_t number)
{
    const struct code_symbol *function = code_file_function(draft->file, spec->name);
    if (!function)
        return;
    draft->head->hooks_found |= 1U << number;
    const struct code_symbol *variable = code_file_symbol(draft->file, spec->pool_variable);
    if (*spec->pool_variable && (!variable || variable->kind != CODE_VARIABLE)) {
        draft_refuse(draft, "%s cannot be hooked, since its file has no global variable %s", spec->name,
                     spec->pool_variable);
        return;
    }
    struct hook_shape shape = spec->shape;
    shape.pool_variable = *spec->pool_variable ? variable->address : 0;
    shape.is_leaf = true;
    draft_propose(draft, function, "", GROUP_ALONE, PATCH_BY_SHAPE, shape);
    /* The compiler has made copies for some callers, whose arguments may be others. */
    SCOPED(drop_memory)
    char *copies = xasprintf("%s.constprop.* %s.isra.* %s.part.*", spec->name, spec->name, spec->name);
    VECTOR_EACH (symbol, &draft->file->symbols) {
        if (symbol->kind == CODE_FUNCTION && name_is_among(symbol->name, copies) &&
            !strstr(symbol->name, ".cold")) {
            *map_slot(&draft->targets, symbol->address) = TRANSFERS_ALL;
            VECTOR_PUSH(&draft->copies, *symbol);
        }
    }
}

/* A part that only the function itself calls hides nothing. */
static void check_copies(struct draft *draft, const struct hook_specs *hooks)
{
    VECTOR_EACH (copy, &draft->copies) {
        bool is_named = false;
        VECTOR_EACH (spec, hooks)
            is_named |= strcmp(spec->name, copy->name) == 0;
        VECTOR_EACH (transfer, &draft->transfers) {
            const struct code_symbol *caller =
                transfer->to == copy->address ? code_file_function_at(draft->file, transfer->from) : NULL;
            if (!is_named && caller && caller->address != copy->address &&
                !draft_has_function_at(draft, caller->address)) {
                draft_refuse(draft, "the compiler's copy %s is not hooked; name it with --hook too",
                             copy->name);
                break;
            }
        }
    }
}

/* Go ends a process with its own system call, in a function that a stripped program has no symbol for: see
 * runtime·exit in Go's src/runtime/sys_linux_amd64.s. */
static void propose_go_exit(struct draft *draft)
{
    static const char code[] = "\x8b\x7c\x24\x08\xb8\xe7\x00\x00\x00\x0f\x05";
    VECTOR_EACH (segment, &draft->file->segments) {
        const uint8_t *found = memmem(segment->bytes, segment->size, code, sizeof code - 1);
        if (found)
            draft_propose(draft,
                          &(struct code_symbol){ "Go's runtime.exit",
                                                 segment->address + (uint64_t)(found - segment->bytes),
                                                 sizeof code - 1, CODE_FUNCTION, false },
                          "", GROUP_ALONE, PATCH_GO_EXIT, (struct hook_shape){ 0 });
    }
}

/* The hooks that an injected runtime exports; see runtime/injected/exports.map. */
static void propose_libc(struct draft *draft, bool is_static)
{
    const struct code_file *file = draft->file;
    if (code_file_function(file, "gnu_get_libc_version") || code_file_function(file, "__libc_setup_tls"))
        draft->head->libc = PATCHED_GLIBC;
    else if (code_file_function(file, "__dls3") || code_file_function(file, "__init_libc"))
        draft->head->libc = PATCHED_MUSL;
    else
        return;
    /* musl's exit calls the first. */
    const struct code_symbol *last = code_file_function(file, "_Exit");
    draft_propose(draft, last ? last : code_file_function(file, "_exit"), "_exit", GROUP_ALONE, PATCH_BY_NAME,
                  (struct hook_shape){ 0 });
    draft_propose_named(
        draft,
        "mmap munmap mremap mlockall setrlimit fork execve kill pthread_create sigaction sigaltstack sysconf",
        GROUP_ALONE, PATCH_BY_NAME);
    draft_propose_named(draft, draft->head->libc == PATCHED_MUSL ? "pthread_cancel" : "brk", GROUP_ALONE,
                        PATCH_BY_NAME);
    if (draft->head->primary == PATCHED_GLIBC)
        draft_propose_named(draft, "mallopt malloc_trim mallinfo mallinfo2", GROUP_ALONE, PATCH_BY_NAME);
    draft_propose_named(draft, "exit quick_exit syscall prctl", GROUP_ALONE, PATCH_BY_SHAPE);
    if (draft->head->libc == PATCHED_MUSL)
        draft_propose_named(draft, "abort", GROUP_ALONE, PATCH_BY_SHAPE);
    /* A thread may be cancelled there, for which a dynamic glibc loads an unwinder that we have not patched.
     */
    if (is_static || draft->head->libc == PATCHED_MUSL)
        draft_propose_named(draft, "pthread_join", GROUP_ALONE, PATCH_BY_NAME);
    struct code_segment frames = code_file_section(file, ".eh_frame");
    if (is_static && frames.size)
        VECTOR_PUSH(&draft->parts,
                    (struct patch_part){ frames.address, frames.address + frames.size, PART_FRAMES });
    draft_propose_named(draft, "abort makecontext __errno_location", GROUP_ALONE, PATCH_NONE);
}

static void describe(struct draft *draft, const struct patch_request *request)
{
    const struct code_file *file = draft->file;
    const struct code_symbol *malloc = code_file_function(file, "malloc");
    draft->head->defines_malloc = malloc && (malloc->is_exported || request->is_static);
    draft->head->defines_new = code_file_function(file, "_Znwm");
    draft->head->lacks_symbols = file->is_stripped;
    VECTOR_EACH (segment, &file->segments)
        draft->head->code_end = segment->address + segment->size;
}

static void fill(struct draft *draft, const struct patch_request *request)
{
    describe(draft, request);
    allocators_propose(draft, request);
    if (request->is_injected && !request->has_libc)
        propose_libc(draft, request->is_static);
    if (request->is_injected)
        draft_propose_named(draft, "_Unwind_Find_FDE", GROUP_ALONE, PATCH_BY_SHAPE);
    if (request->is_static)
        draft_propose_named(draft, "__register_frame __deregister_frame", GROUP_ALONE, PATCH_BY_NAME);
    VECTOR_EACH (spec, request->hooks)
        propose_hook(draft, spec, (size_t)(spec - request->hooks->items));
    if (request->is_program && code_file_section(draft->file, GO_SECTION).size)
        propose_go_exit(draft);
    draft_check(draft);
    allocators_check_inlining(draft);
    check_copies(draft, request->hooks);
}

struct patch_set *patch_set_make(const struct patch_request *request)
{
    mapping_guard_begin();
    SCOPED(drop_code_file)
    struct code_file *file = code_file_open(request->file, request->is_program || request->hooks->count);
    SCOPED(drop_draft) struct draft draft = { .file = file, .head = xcalloc(1, sizeof *draft.head) };
    if (file)
        fill(&draft, request);
    struct patch_set *set = draft_finish(&draft);
    if (!mapping_guard_end())
        *set = (struct patch_set){ .refusals = "a file changed while its functions were being hooked\n" };
    return set;
}
