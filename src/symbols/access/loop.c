/* Tells a stream from its code, by running its loop a few times. Whatever is not modelled, memory included,
 * gives a hash of its inputs: so what does not change stays put, and what depends on data jumps about. */
#include "symbols/access/neighbourhood.h"

#include "base/map.h"

enum { ROUNDS = 5, LONGEST_STRIDE = 512, SHORTEST_RUN = 512 };

struct machine {
    uint64_t registers[32];
    struct map stored; /* By address, one more than the value. */
    uint64_t calls;
    uint64_t compared;
    uint32_t preserved;
};

static uint64_t load(struct machine *machine, uint64_t address)
{
    uint64_t stored = map_get(&machine->stored, address);
    return stored ? stored - 1 : hash_step(0, address);
}

static void store(struct machine *machine, uint64_t address, uint64_t value)
{
    *map_slot(&machine->stored, address) = value + 1 ? value + 1 : 1;
}

static void execute(struct machine *machine, const struct effect *effect)
{
    uint64_t *registers = machine->registers;
    uint64_t address = sum_value(effect->memory, registers);
    uint64_t loaded = effect->has_memory ? load(machine, address) : 0;
    uint64_t value = sum_value(effect->value, registers);
    uint64_t mixed = effect->kind == EFFECT_CALL ? ++machine->calls : loaded;
    uint32_t written = effect->kind == EFFECT_CALL ? ~machine->preserved : effect->written;
    for (uint8_t number = 0; number < 32; number++)
        mixed = effect->read & register_bit(number) ? hash_step(mixed, registers[number]) : mixed;
    for (uint8_t number = 0; number < 32; number++)
        registers[number] = written & register_bit(number) ? hash_step(mixed, number) : registers[number];
    if (effect->base_change && effect->memory.base < 32 && !(written & register_bit(effect->memory.base)))
        registers[effect->memory.base] += (uint64_t)effect->base_change;

    if ((effect->kind == EFFECT_SUM || effect->kind == EFFECT_LOAD) && effect->subject < 32)
        registers[effect->subject] = effect->kind == EFFECT_SUM ? value : loaded + value;
    else if (effect->kind == EFFECT_STORE || effect->kind == EFFECT_ADD_TO)
        store(machine, address, effect->kind == EFFECT_STORE ? value : loaded + value);
    if (effect->kind == EFFECT_COMPARE || effect->sets_flags) {
        uint64_t difference = effect->kind == EFFECT_OTHER ? hash_step(mixed, 0) : value - loaded;
        machine->compared = effect->is_narrow ? (uint64_t)(int32_t)difference : difference;
    }
}

/* The innermost loop around the access, if it has one way out, as a counted loop has and a search has not. */
static bool find_loop(const struct neighbourhood *around, const struct effect **top,
                      const struct effect **bottom)
{
    const struct effect *first = around->effects.items;
    const struct effect *access = first + around->next - 1;
    for (*bottom = access; ++*bottom < first + around->effects.count;)
        if (((*bottom)->kind == EFFECT_BRANCH || (*bottom)->kind == EFFECT_LEAVE) &&
            (*bottom)->target <= access->address)
            break;
    if (*bottom == first + around->effects.count)
        return false;
    for (*top = access; *top > first && (*top)->address > (*bottom)->target;)
        --*top;
    size_t exits = (*bottom)->kind == EFFECT_BRANCH;
    for (const struct effect *effect = *top; effect < *bottom; effect++)
        exits += (effect->kind == EFFECT_BRANCH || effect->kind == EFFECT_LEAVE) &&
                 (effect->target < (*top)->address || effect->target > (*bottom)->address);
    return (*top)->address == (*bottom)->target && exits == 1;
}

static uint64_t distance(uint64_t difference)
{
    return (int64_t)difference < 0 ? -difference : difference;
}

static bool is_even(const uint64_t *values)
{
    for (size_t round = 3; round < ROUNDS; round++)
        if ((uint32_t)(values[round] - values[round - 1]) != (uint32_t)(values[2] - values[1]))
            return false;
    return values[2] != values[1];
}

bool loop_is_stream(const struct neighbourhood *around, const uint64_t *registers)
{
    const struct effect *top;
    const struct effect *bottom;
    if (!find_loop(around, &top, &bottom))
        return false;
    const struct effect *access = &around->effects.items[around->next - 1];
    struct machine machine = { .preserved = convention_of(around->machine)->preserved };
    memcpy(machine.registers, registers, sizeof machine.registers);
    uint64_t addresses[ROUNDS] = { 0 };
    uint64_t counts[ROUNDS] = { 0 };
    for (size_t round = 0; round < ROUNDS; round++) {
        for (const struct effect *effect = round ? top : access + 1; effect <= bottom; effect++) {
            if (effect == access)
                addresses[round] = sum_value(effect->memory, machine.registers);
            if (effect->kind == EFFECT_BRANCH &&
                (effect == bottom || effect->target < top->address || effect->target > bottom->address))
                counts[round] = machine.compared;
            execute(&machine, effect);
        }
    }
    map_clear(&machine.stored);
    uint64_t stride = distance(addresses[2] - addresses[1]);
    if (!is_even(addresses) || !is_even(counts) || stride > LONGEST_STRIDE)
        return false;
    /* The first access to each short row of a large table is a miss like any other. */
    return distance(counts[1]) / distance(counts[2] - counts[1]) >= SHORTEST_RUN / stride;
}
