#include "runtime/unwind/cursor.h"

#include "runtime/unwind/expression.h"
#include "runtime/unwind/frames.h"

enum { FEW_FRAMES = 14 };

static bool apply_rule(const struct cursor *cursor, const struct cfi_row *row, unsigned number, uintptr_t cfa,
                       uintptr_t *value)
{
    struct cfi_rule rule = row->rules.registers[number];
    switch (rule.kind) {
    case CFI_UNCHANGED:
        *value = number == ARCH_STACK_POINTER ? cfa : cursor->registers.value[number];
        return true;
    case CFI_IN_REGISTER:
        *value = (uint32_t)rule.value < ARCH_REGISTER_COUNT ? cursor->registers.value[rule.value] : 0;
        return true;
    case CFI_AT_OFFSET:
    case CFI_IS_OFFSET:
        *value = cfa + (uintptr_t)(intptr_t)rule.value;
        break;
    case CFI_AT_EXPRESSION:
    case CFI_IS_EXPRESSION:
        *value = cfa;
        if (!expression_evaluate(cfi_expression(row, rule), &cursor->registers, cursor->readable, value))
            return false;
        break;
    default:
        *value = 0;
        return true;
    }
    if (rule.kind == CFI_IS_OFFSET || rule.kind == CFI_IS_EXPRESSION)
        return true;
    if (!readable_word(cursor->readable, *value))
        return false;
    *value = word_at(*value);
    return true;
}

static bool cross_bare_trampoline(struct cursor *cursor)
{
    const ucontext_t *context = arch_trampoline_context(cursor_stack_pointer(cursor));
    if (!address_is_readable((uintptr_t)context) || !address_is_readable((uintptr_t)(context + 1) - 1))
        return false;
    arch_context_registers(context, &cursor->registers);
    cursor->interrupted = true;
    cursor->left_function = 0;
    return true;
}

static bool follow_frame_pointer(struct cursor *cursor)
{
    uintptr_t record = cursor->registers.value[ARCH_FRAME_POINTER];
    if (cursor->interrupted ||
        !frame_pointer_is_plausible(cursor->readable, cursor_stack_pointer(cursor), record))
        return false;
    cursor->registers.value[ARCH_FRAME_POINTER] = word_at(record);
    cursor->registers.value[ARCH_STACK_POINTER] = record + 2 * sizeof record;
    cursor->registers.pc = word_at(record + sizeof record);
    cursor->stack_pointer_is_low = !ARCH_RECORD_ENDS_FRAME;
    cursor->left_function = 0;
    return true;
}

static bool find_cfa(const struct cursor *cursor, const struct cfi_row *row, uintptr_t *cfa)
{
    struct cfi_rule rule = row->rules.cfa;
    if (rule.kind != CFI_IS_OFFSET)
        return expression_evaluate(cfi_expression(row, rule), &cursor->registers, cursor->readable, cfa);
    if (rule.base != ARCH_STACK_POINTER || !cursor->stack_pointer_is_low) {
        *cfa = cursor->registers.value[rule.base] + (uintptr_t)(intptr_t)rule.value;
        return true;
    }
    /* The frame pointer points at the place where its old value was saved. */
    struct cfi_rule saved = row->rules.registers[ARCH_FRAME_POINTER];
    *cfa = cursor->registers.value[ARCH_FRAME_POINTER] - (uintptr_t)(intptr_t)saved.value;
    return saved.kind == CFI_AT_OFFSET;
}

bool cursor_step(struct cursor *cursor)
{
    uintptr_t address = cursor_frame_address(cursor);
    const struct frame *frame = frame_search(address);
    if (frame->kind == FRAME_IRREGULAR && frame_is_bare_trampoline(address))
        return cross_bare_trampoline(cursor);
    if (frame->kind == FRAME_GUESSED)
        return follow_frame_pointer(cursor);
    cursor->is_outermost = frame->kind == FRAME_OUTERMOST;
    struct cfi_row row;
    uintptr_t cfa = 0;
    if (cursor->is_outermost || frame->kind == FRAME_DEAD_END || !frame_find_rules(frame, address, &row) ||
        !find_cfa(cursor, &row, &cfa))
        return false;

    struct registers caller;
    for (unsigned number = 0; number < ARCH_REGISTER_COUNT; number++)
        if (!apply_rule(cursor, &row, number, cfa, &caller.value[number]))
            return false;
    caller.pc = caller.value[row.return_register];
    bool stuck =
        caller.pc == cursor->registers.pc && caller.value[ARCH_STACK_POINTER] == cursor_stack_pointer(cursor);
    cursor->is_outermost = !caller.pc;
    if (!caller.pc || stuck)
        return false;
    cursor->stack_pointer_is_low = false;
    cursor->registers = caller;
    cursor->interrupted = row.is_signal_frame;
    cursor->left_function = row.function;
    return true;
}

static bool step_until(struct cursor *cursor, uintptr_t function, uintptr_t stack_pointer)
{
    struct cursor trial = *cursor;
    for (int i = 0; i < FEW_FRAMES && cursor_step(&trial); i++) {
        if (function ? trial.left_function == function : cursor_stack_pointer(&trial) == stack_pointer) {
            *cursor = trial;
            return true;
        }
    }
    return false;
}

bool cursor_leave_function(struct cursor *cursor, const void *function)
{
    return step_until(cursor, (uintptr_t)function, 0);
}

bool cursor_reach_stack_pointer(struct cursor *cursor, uintptr_t stack_pointer)
{
    return step_until(cursor, 0, stack_pointer);
}
