#include "runtime/unwind/expression.h"

enum { STACK_LIMIT = 16 };

enum operation {
    OP_CONST1U = 0x08,
    OP_CONST8S = 0x0f,
    OP_CONSTU = 0x10,
    OP_CONSTS = 0x11,
    OP_DUP = 0x12,
    OP_DROP = 0x13,
    OP_OVER = 0x14,
    OP_SWAP = 0x16,
    OP_AND = 0x1a,
    OP_MINUS = 0x1c,
    OP_MUL = 0x1e,
    OP_OR = 0x21,
    OP_PLUS = 0x22,
    OP_PLUS_UCONST = 0x23,
    OP_SHL = 0x24,
    OP_SHR = 0x25,
    OP_GE = 0x2a,
    OP_LIT0 = 0x30,
    OP_LIT31 = 0x4f,
    OP_NOP = 0x96,
};

struct machine {
    struct reader code;
    uintptr_t stack[STACK_LIMIT];
    size_t depth;
};

static void push(struct machine *machine, uintptr_t value)
{
    machine->code.failed |= machine->depth == STACK_LIMIT;
    if (!machine->code.failed)
        machine->stack[machine->depth++] = value;
}

static uintptr_t pop(struct machine *machine)
{
    machine->code.failed |= machine->depth == 0;
    return machine->code.failed ? 0 : machine->stack[--machine->depth];
}

static uintptr_t combine(struct machine *machine, unsigned operation, uintptr_t left, uintptr_t right)
{
    switch (operation) {
    case OP_AND:
        return left & right;
    case OP_OR:
        return left | right;
    case OP_PLUS:
        return left + right;
    case OP_MINUS:
        return left - right;
    case OP_MUL:
        return left * right;
    case OP_SHL:
        return left << (right % 64);
    case OP_SHR:
        return left >> (right % 64);
    case OP_GE:
        return (intptr_t)left >= (intptr_t)right;
    case OP_SWAP:
        push(machine, right);
        return left;
    case OP_OVER:
        push(machine, left);
        push(machine, right);
        return left;
    default:
        machine->code.failed = true;
        return 0;
    }
}

static void execute_one(struct machine *machine, const struct registers *registers, struct readable *readable)
{
    struct reader *code = &machine->code;
    unsigned operation = (unsigned)read_unsigned(code, 1);
    if (operation >= OP_BREG0 && operation < OP_BREG0 + ARCH_REGISTER_COUNT) {
        push(machine, registers->value[operation - OP_BREG0] + (uintptr_t)read_sleb(code));
    } else if (operation >= OP_LIT0 && operation <= OP_LIT31) {
        push(machine, operation - OP_LIT0);
    } else if (operation >= OP_CONST1U && operation <= OP_CONST8S) {
        size_t size = (size_t)1 << ((operation - OP_CONST1U) / 2);
        push(machine, operation % 2 ? (uintptr_t)read_signed(code, size) : read_unsigned(code, size));
    } else if (operation == OP_CONSTU || operation == OP_CONSTS) {
        push(machine, operation == OP_CONSTU ? read_uleb(code) : (uintptr_t)read_sleb(code));
    } else if (operation == OP_PLUS_UCONST) {
        push(machine, pop(machine) + read_uleb(code));
    } else if (operation == OP_DEREF) {
        uintptr_t address = pop(machine);
        code->failed |= !readable_word(readable, address);
        push(machine, code->failed ? 0 : word_at(address));
    } else if (operation == OP_DUP) {
        uintptr_t top = pop(machine);
        push(machine, top);
        push(machine, top);
    } else if (operation == OP_DROP) {
        pop(machine);
    } else if (operation != OP_NOP) {
        uintptr_t right = pop(machine);
        uintptr_t left = pop(machine);
        push(machine, combine(machine, operation, left, right));
    }
}

bool expression_evaluate(struct reader code, const struct registers *registers, struct readable *readable,
                         uintptr_t *value)
{
    struct machine machine = { .code = code, .stack = { *value }, .depth = 1 };
    while (reader_has_more(&machine.code))
        execute_one(&machine, registers, readable);
    *value = pop(&machine);
    return !machine.code.failed;
}
