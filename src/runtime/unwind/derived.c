#include "runtime/unwind/derived.h"

#include <string.h>

#include "arch/x86_code.h"
#include "runtime/core/pages.h"

enum { MOST_STEPS = 4000, MOST_FORKS = 24, MOST_SEEN = 128, WORD = 8, ALIGNMENT = 16, REGISTERS = 16 };
enum { DWARF_RBP = 6, DWARF_RSP = 7, DWARF_RETURN = 16 };

/* One way through the code. The stack pointer is `offset` from what `base` held at the start. */
struct path {
    uintptr_t at;
    uint8_t base;
    bool has_lost_rbp;
    int32_t offset;
    int32_t pushed_to;           /* Below this, the stack has nothing yet. */
    int32_t restored[REGISTERS]; /* 1 more than the offset that it is popped from. */
};

struct search {
    struct range code;
    uintptr_t readable_page;
    struct path forks[MOST_FORKS];
    uintptr_t seen[MOST_SEEN];
    size_t fork_count, seen_count, steps;
};

static void rebase(struct path *path, int32_t offset)
{
    path->base = path->has_lost_rbp ? X86_NO_REGISTER : X86_RBP;
    path->offset = offset;
    path->pushed_to = INT32_MIN;
}

static void pop(struct path *path, unsigned number)
{
    if (path->offset >= path->pushed_to)
        path->restored[number] = path->offset + 1;
    path->has_lost_rbp |= number == X86_RBP;
    path->offset += WORD;
}

static void change_stack_pointer(struct path *path, const struct x86_instruction *step)
{
    enum { LEA = 0x8d, STORE = 0x89, LOAD = 0x8b, ADD = 0, SUBTRACT = 5, COMPARE = 7 };
    bool is_arithmetic = step->opcode == 0x81 || step->opcode == 0x83;
    bool has_rsp_as_last = !step->uses_memory && step->base == X86_RSP;
    if (is_arithmetic && has_rsp_as_last && step->reg != COMPARE) {
        path->offset += step->reg == ADD ? step->immediate : -step->immediate;
        path->base = step->reg == ADD || step->reg == SUBTRACT ? path->base : X86_NO_REGISTER;
    } else if (step->opcode == LEA && step->reg == X86_RSP && step->base == X86_RSP) {
        path->offset += step->displacement;
    } else if ((step->opcode == LEA && step->reg == X86_RSP && step->base == X86_RBP) ||
               (step->opcode == STORE && has_rsp_as_last && step->reg == X86_RBP)) {
        rebase(path, step->displacement);
    } else if (step->opcode == STORE && !step->uses_memory && step->base == X86_RBP) {
        path->has_lost_rbp = true;
    } else if (((step->opcode == STORE || step->opcode == 0x01 || step->opcode == 0x29) && has_rsp_as_last) ||
               ((step->opcode == LOAD || step->opcode == LEA) && step->reg == X86_RSP)) {
        path->base = X86_NO_REGISTER;
    }
}

static void apply(struct path *path, const struct x86_instruction *step)
{
    enum { PUSH = 0x50, POP = 0x58, LEAVE = 0xc9 };
    unsigned opcode = step->opcode;
    if (step->map)
        return;
    if ((opcode & ~7U) == PUSH || opcode == 0x68 || opcode == 0x6a || (opcode == 0xff && step->reg == 6)) {
        path->pushed_to = path->pushed_to > path->offset ? path->pushed_to : path->offset;
        path->offset -= WORD;
    } else if ((opcode & ~7U) == POP) {
        pop(path, step->base);
    } else if (opcode == LEAVE) {
        rebase(path, 0);
        pop(path, X86_RBP);
    } else if (step->is_wide && step->modrm_at) {
        change_stack_pointer(path, step);
    }
}

static bool is_new(struct search *search, uintptr_t address)
{
    for (size_t i = 0; i < search->seen_count; i++)
        if (search->seen[i] == address)
            return false;
    if (search->seen_count == MOST_SEEN)
        return false;
    search->seen[search->seen_count++] = address;
    return true;
}

static bool fetch(struct search *search, uintptr_t at, struct x86_instruction *step)
{
    uintptr_t page = align_down(at, SMALLEST_PAGE);
    if (!range_has(search->code, at) || (page != search->readable_page && !address_is_readable(at)))
        return false;
    search->readable_page = page;
    size_t size = page + SMALLEST_PAGE - at;
    return x86_decode((const uint8_t *)at,
                      size < X86_LONGEST && address_is_readable(at + size) ? X86_LONGEST : size, step);
}

static bool follow_to_return(struct search *search, struct path *path)
{
    for (struct x86_instruction step; search->steps++ < MOST_STEPS && fetch(search, path->at, &step);) {
        uintptr_t target = x86_target(&step, path->at);
        path->at += step.length;
        if (step.flow == X86_RETURNS)
            return path->base != X86_NO_REGISTER;
        if (step.flow == X86_TRAPS || (step.flow == X86_JUMPS && !(step.is_direct && is_new(search, target))))
            return false;
        if (step.flow == X86_JUMPS) {
            path->at = target;
        } else if (step.flow == X86_BRANCHES && search->fork_count < MOST_FORKS && is_new(search, target)) {
            search->forks[search->fork_count] = *path;
            search->forks[search->fork_count++].at = target;
        }
        apply(path, &step);
    }
    return false;
}

static void fill_row(const struct path *path, struct cfi_row *row)
{
    static const uint8_t dwarf_numbers[REGISTERS] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };
    int32_t frame = path->offset + WORD;
    *row = (struct cfi_row){ .return_register = DWARF_RETURN };
    row->rules.cfa = (struct cfi_rule){ CFI_IS_OFFSET, path->base == X86_RBP ? DWARF_RBP : DWARF_RSP, frame };
    row->rules.registers[DWARF_RETURN] = (struct cfi_rule){ CFI_AT_OFFSET, 0, -WORD };
    for (size_t i = 0; i < REGISTERS; i++)
        if (path->restored[i] && i != X86_RSP)
            row->rules.registers[dwarf_numbers[i]] =
                (struct cfi_rule){ CFI_AT_OFFSET, 0, path->restored[i] - 1 - frame };
}

bool derived_find(struct range code, uintptr_t start, bool is_after_call, struct cfi_row *row)
{
    struct search search = { .code = code,
                             .forks = { { start, X86_RSP, .pushed_to = INT32_MIN } },
                             .fork_count = 1 };
    while (search.fork_count) {
        struct path path = search.forks[--search.fork_count];
        /* Past a call that never returns, the way runs into the next function. The stack of a call is
         * aligned, which that function's return then is not. */
        if (follow_to_return(&search, &path) && path.offset >= 0 &&
            (!is_after_call || (path.offset + WORD) % ALIGNMENT == 0)) {
            fill_row(&path, row);
            return true;
        }
    }
    return false;
}
