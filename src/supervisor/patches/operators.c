/* The runtime serves a hooked new from malloc, and calls the function itself only when that fails. So a form
 * may be hooked only if it does nothing else: if it is the C++ library's, or the allocator's. What the
 * program has replaced is left alone, and the malloc beneath it is seen. */
#include "ledger/functions.h"
#include "supervisor/patches/allocators.h"

#define PLAIN_CALLEES                                                                          \
    "malloc free _Znwm* _Znam* _ZdlPv* _ZdaPv* _ZSt15get_new_handlerv __cxa_* _Unwind_Resume " \
    "__stack_chk_fail _ZSt9terminatev __clang_call_terminate _ZNSt9bad_allocC* _ZSt17__throw_bad_allocv"

/* Through the procedure linkage table too. */
static bool leads_to(const struct code_file *file, const struct x86_instruction *instruction,
                     uint64_t address, const char *patterns)
{
    uint64_t target = x86_target(instruction, address);
    struct x86_instruction stub;
    if (instruction->is_direct) {
        VECTOR_EACH (symbol, &file->symbols)
            if (symbol->address == target && name_is_among(symbol->name, patterns))
                return true;
        target = code_file_skip_landing(file, target);
        if (!code_file_decode(file, target, &stub) || stub.flow != X86_JUMPS || stub.is_direct ||
            !stub.relative_at)
            return false;
        target = x86_target(&stub, target);
    }
    const char *name = code_file_import_in(file, target);
    return name && name_is_among(name, patterns);
}

static bool is_plain_step(const struct code_file *file, const struct x86_instruction *instruction,
                          uint64_t address, bool is_aligned)
{
    enum { LEA = 0x8d, ARITHMETIC = 0x81, SHORT_ARITHMETIC = 0x83, ADD = 0, STACK_GUARD = 0x28 };
    bool is_lea = !instruction->map && instruction->opcode == LEA;
    if (instruction->relative_at && instruction->flow != X86_GOES_ON)
        return leads_to(file, instruction, address, PLAIN_CALLEES) ||
               (is_aligned && leads_to(file, instruction, address, "aligned_alloc posix_memalign memalign"));
    /* It has no variable of its own. */
    if (instruction->relative_at) {
        struct code_segment slots = code_file_section(file, ".got");
        return is_lea || x86_target(instruction, address) - slots.address < slots.size;
    }
    if (instruction->uses_memory && instruction->base == X86_NO_REGISTER)
        return instruction->has_segment && instruction->displacement == STACK_GUARD;
    /* Nor does it add a header to the size. */
    bool adds = !instruction->map && instruction->reg == ADD &&
                (instruction->opcode == ARITHMETIC || instruction->opcode == SHORT_ARITHMETIC);
    return is_aligned || !(is_lea || adds) || instruction->base == X86_RSP;
}

static bool is_plain(const struct code_file *file, const struct code_symbol *function)
{
    struct x86_instruction instruction;
    for (uint64_t at = function->address; at < function->address + function->size; at += instruction.length) {
        if (!code_file_decode(file, at, &instruction))
            return false;
        bool stays =
            instruction.is_direct && x86_target(&instruction, at) - function->address < function->size;
        if (!stays && !is_plain_step(file, &instruction, at, strstr(function->name, "align_val_t")))
            return false;
    }
    return function->size;
}

static bool are_of_library(const struct code_file *file)
{
    bool are = code_file_function(file, "_ZSt15get_new_handlerv");
    for (enum ledger_function form = FUNCTION_NEW; are && form < FUNCTION_COUNT; form++) {
        const struct code_symbol *function = code_file_function(file, ledger_function_symbol(form));
        are = !function || is_plain(file, function);
    }
    return are;
}

static bool are_of_allocator(const struct code_file *file, uint64_t address_of_new)
{
    VECTOR_EACH (symbol, &file->symbols)
        if (symbol->address == address_of_new ? name_is_among(symbol->name, "tc_new* mi_new*")
                                              : name_is_among(symbol->name, "_ZL9handleOOM*"))
            return true;
    return false;
}

void operators_propose(struct draft *draft, const struct patch_request *request, bool has_allocator)
{
    const struct code_file *file = draft->file;
    const struct code_symbol *plain_new = code_file_function(file, ledger_function_symbol(FUNCTION_NEW));
    if (!plain_new ||
        !((has_allocator && (!request->is_program || are_of_allocator(file, plain_new->address))) ||
          are_of_library(file)))
        return;
    for (enum ledger_function form = FUNCTION_NEW; form < FUNCTION_COUNT; form++)
        draft_propose_named(draft, ledger_function_symbol(form), GROUP_OPERATORS, PATCH_BY_NAME);
}
