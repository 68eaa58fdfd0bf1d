#include "symbols/types/machine.h"

enum { MOST_CELLS_SEARCHED = 512 };

struct cell {
    struct value address, value;
    uint32_t calls; /* How many had been made when it was written. */
    const struct cell *older;
};

static struct value fresh_from(struct machine *machine, struct symbol symbol)
{
    VECTOR_PUSH(&machine->symbols, symbol);
    return (struct value){ (uint32_t)machine->symbols.count - 1, 1, 0 };
}

struct value machine_fresh(struct machine *machine)
{
    return fresh_from(machine, (struct symbol){ 0 });
}

void machine_start(struct machine *machine, struct state *state)
{
    const struct convention *convention = machine->convention;
    VECTOR_REACH(&machine->symbols, SYMBOL_BLOCK)->is_in_block = true;
    *state = (struct state){ 0 };
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        state->registers[i] = machine_fresh(machine);
    for (unsigned i = 0; i < convention->argument_count; i++)
        state->registers[convention->arguments[i]] =
            fresh_from(machine, (struct symbol){ .parameters = (uint8_t)(1 << i),
                                                 .origins = (uint8_t)(1 << i),
                                                 .is_parameter = true });
    state->registers[convention->stack_pointer] =
        (struct value){ SYMBOL_STACK, 1, -(uint64_t)convention->pushed_size };
}

void machine_clear(struct machine *machine)
{
    free(machine->symbols.items);
    arena_clear(&machine->cells);
}

struct value machine_register(const struct state *state, uint8_t number, uint64_t offset)
{
    struct value value = { 0 };
    if (number == REGISTER_FRAME_ADDRESS)
        value = (struct value){ SYMBOL_STACK, 1, 0 };
    else if (number < REGISTER_COUNT)
        value = state->registers[number];
    value.offset += offset;
    return value;
}

static struct value depending_on(struct machine *machine, struct value a, struct value b)
{
    const struct symbol *all = machine->symbols.items;
    return fresh_from(machine,
                      (struct symbol){ .parameters = all[a.symbol].parameters | all[b.symbol].parameters,
                                       .origins = all[a.symbol].origins | all[b.symbol].origins });
}

static struct value times(struct machine *machine, struct value value, int64_t factor)
{
    int32_t scale;
    if (__builtin_mul_overflow(value.scale, factor, &scale) || scale == INT32_MIN)
        return depending_on(machine, value, value);
    return (struct value){ scale ? value.symbol : SYMBOL_ZERO, scale, value.offset * (uint64_t)factor };
}

static int32_t common_divisor(int32_t a, int32_t b)
{
    return b ? common_divisor(b, a % b) : abs(a);
}

static struct value plus(struct machine *machine, struct value a, struct value b)
{
    struct value sum = { a.symbol ? a.symbol : b.symbol, 0, a.offset + b.offset };
    if ((!a.symbol || !b.symbol || a.symbol == b.symbol) &&
        !__builtin_add_overflow(a.scale, b.scale, &sum.scale) && sum.scale != INT32_MIN) {
        sum.symbol = sum.scale ? sum.symbol : SYMBOL_ZERO;
        return sum;
    }
    sum.symbol = depending_on(machine, a, b).symbol;
    sum.scale = common_divisor(a.scale, b.scale);
    struct symbol *all = machine->symbols.items;
    all[sum.symbol].terms[0] = a.scale == 1 ? a.symbol : SYMBOL_ZERO;
    all[sum.symbol].terms[1] = b.scale == 1 ? b.symbol : SYMBOL_ZERO;
    all[sum.symbol].is_in_block =
        all[a.symbol].is_in_block * (int64_t)a.scale + all[b.symbol].is_in_block * (int64_t)b.scale == 1;
    return sum;
}

struct value machine_sum(struct machine *machine, const struct state *state,
                         const struct instruction_step *step)
{
    return plus(machine, machine_register(state, step->base, step->offset),
                times(machine, machine_register(state, step->index, 0), step->scale));
}

bool machine_peek(const struct state *state, struct value address, struct value *value)
{
    const struct cell *cell = state->memory;
    for (int i = 0; cell && i < MOST_CELLS_SEARCHED; i++, cell = cell->older) {
        if (cell->address.offset == address.offset && cell->address.symbol == address.symbol &&
            cell->address.scale == address.scale) {
            *value = cell->value;
            return cell->calls == state->calls || address.symbol == SYMBOL_STACK ||
                   value->symbol == SYMBOL_BLOCK;
        }
    }
    return false;
}

void machine_store(struct machine *machine, struct state *state, struct value address, struct value value)
{
    struct cell *cell = arena_allocate(&machine->cells, sizeof *cell);
    *cell = (struct cell){ address, value, state->calls, state->memory };
    state->memory = cell;
    struct symbol *symbol = &machine->symbols.items[value.symbol];
    if (value.symbol >= FIRST_FRESH_SYMBOL && value.scale == 1 && !value.offset && !symbol->has_home &&
        address.symbol != SYMBOL_STACK) {
        symbol->has_home = true;
        symbol->home = address;
    }
}

static struct value load(struct machine *machine, struct state *state, struct value address)
{
    struct value value;
    if (machine_peek(state, address, &value))
        return value;
    if (!address.symbol && address.offset == THREAD_POINTER) /* On x86-64 it points to itself. */
        return address;
    if (!address.symbol && linkage_is_offset_table(machine->linkage, address.offset)) {
        value = (struct value){ .offset = linkage_pointer(machine->linkage, address.offset).address };
        if (value.offset)
            return value;
    }
    value = fresh_from(machine, (struct symbol){ .has_home = true, .home = address });
    machine_store(machine, state, address, value);
    return value;
}

static struct value product(struct machine *machine, struct value a, struct value b)
{
    if (!a.symbol || !b.symbol)
        return a.symbol ? times(machine, a, (int64_t)b.offset) : times(machine, b, (int64_t)a.offset);
    struct value result = depending_on(machine, a, b);
    struct symbol *all = machine->symbols.items;
    all[result.symbol].is_product = all[a.symbol].is_parameter && all[b.symbol].is_parameter &&
                                    a.symbol != b.symbol && !a.offset && !b.offset;
    result = times(machine, result, a.offset % (uint64_t)abs(a.scale) ? 1 : a.scale);
    return times(machine, result, b.offset % (uint64_t)abs(b.scale) ? 1 : b.scale);
}

/* A small constant stands for the rare case: a null pointer, the least size, or the size after an overflow.
 */
static struct value either(struct machine *machine, struct value a, struct value b)
{
    if (a.symbol == SYMBOL_BLOCK || (a.symbol && !b.symbol))
        return a;
    if (b.symbol == SYMBOL_BLOCK || (b.symbol && !a.symbol))
        return b;
    return depending_on(machine, a, b);
}

void machine_step(struct machine *machine, struct state *state, const struct instruction_step *step)
{
    struct value base = machine_register(state, step->base, 0);
    struct value index = machine_register(state, step->index, 0);
    struct value subject = machine_register(state, step->subject, 0);
    switch (step->operation) {
    case OPERATION_STORE:
        machine_store(machine, state, machine_sum(machine, state, step), subject);
        return;
    case OPERATION_TEST:
        state->tested_block = subject.symbol == SYMBOL_BLOCK;
        return;
    case OPERATION_SET:
        subject = machine_sum(machine, state, step);
        break;
    case OPERATION_LOAD:
        subject = load(machine, state, machine_sum(machine, state, step));
        break;
    case OPERATION_MULTIPLY:
        subject = product(machine, base, index);
        break;
    case OPERATION_EITHER:
        subject = either(machine, base, index);
        break;
    default:
        subject = depending_on(machine, base, index);
        machine->symbols.items[subject.symbol].is_in_block = machine->symbols.items[base.symbol].is_in_block;
    }
    state->registers[step->subject] = subject;
    state->doubtful &= step->subject < 32 ? ~(UINT32_C(1) << step->subject) : UINT32_MAX;
}

struct value machine_argument(const struct machine *machine, const struct state *state, unsigned position)
{
    uint8_t number = machine->convention->arguments[position];
    return state->doubtful >> number & 1 ? (struct value){ 0 } : state->registers[number];
}

void machine_call(struct machine *machine, struct state *state, uint64_t address)
{
    const struct convention *convention = machine->convention;
    for (unsigned i = 0; i < convention->argument_count; i++) {
        struct value argument = machine_argument(machine, state, i);
        struct value held;
        if (value_is(argument, SYMBOL_STACK) && machine_peek(state, argument, &held) &&
            held.symbol != SYMBOL_BLOCK)
            machine_store(machine, state, argument,
                          fresh_from(machine, (struct symbol){ .has_home = true, .home = argument }));
    }
    state->doubtful = ~convention->preserved & ~(UINT32_C(1) << convention->result);
    state->registers[convention->second_result] = machine_fresh(machine);
    state->registers[REGISTER_FIRST_LANE] = machine_fresh(machine);
    state->registers[convention->result] = fresh_from(machine, (struct symbol){ .callee = address });
    state->calls++;
    state->tested_block = false;
}

void machine_forget(struct machine *machine, struct state *state)
{
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        if (state->registers[i].symbol != SYMBOL_STACK ||
            (i != machine->convention->stack_pointer && i != machine->convention->frame_pointer))
            state->registers[i] = machine_fresh(machine);
    state->memory = NULL;
}

void machine_bind(struct machine *machine, struct value pointer, Dwarf_Die target)
{
    struct symbol *symbol = &machine->symbols.items[pointer.symbol];
    if (pointer.symbol < FIRST_FRESH_SYMBOL || pointer.scale != 1 || !target.addr)
        return;
    for (size_t i = 0; i < symbol->binding_count; i++)
        if (symbol->bindings[i].target.addr == target.addr && symbol->bindings[i].offset == pointer.offset)
            return;
    if (symbol->binding_count == MOST_BINDINGS)
        memmove(symbol->bindings, symbol->bindings + 1, --symbol->binding_count * sizeof *symbol->bindings);
    symbol->bindings[symbol->binding_count++] = (struct binding){ target, pointer.offset };
}
