#include "symbols/code/module_code.h"

#include "base/scoped.h"
#include "base/sort.h"

enum { LARGEST_FUNCTION = 1 << 20, MOST_RANGES = 64, MOST_KEPT_INSTRUCTIONS = 200000 };

/* In `came_from`, beside one more than an index. */
#define GUESSED UINT32_C(0x80000000)
#define FROM_NOWHERE UINT32_C(0x7fffffff)

void module_code_open(struct module_code *code, struct symbol_file *file)
{
    code->file = file;
    code->info = symbol_file_debug_info(file);
    code->linkage = file->module ? linkage_open(file->module) : NULL;
    code->convention = code->linkage ? convention_of(linkage_machine(code->linkage)) : NULL;
}

static void forget_routines(struct module_code *code)
{
    VECTOR_EACH (routine, &code->routines) {
        free((*routine)->listing.instructions.items);
        free((*routine)->listing.steps.items);
        free((*routine)->came_from);
        free((*routine)->variables.items);
        free(*routine);
    }
    code->routines.count = code->instruction_count = 0;
    map_clear(&code->routines_by_start);
}

void module_code_close(struct module_code *code)
{
    forget_routines(code);
    free(code->routines.items);
    linkage_close(code->linkage);
}

bool module_code_is_complete(const struct module_code *code)
{
    return code->linkage && code->info && !code->lacks_decoder && !debug_info_lacks_split_file(code->info);
}

Dwarf_Die module_code_function(struct module_code *code, uint64_t address)
{
    return code->info && address ? debug_info_function(code->info, address) : (Dwarf_Die){ 0 };
}

uint64_t module_code_function_start(struct module_code *code, uint64_t address)
{
    Dwarf_Die function = module_code_function(code, address);
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    /* A function with a cold part lists its entry's range first. */
    if (function.addr && dwarf_ranges(&function, 0, &base, &start, &end) > 0)
        return start;
    const struct symbol_names *names = symbol_file_symbol(code->file, SYMBOL_FUNCTION, address);
    return names ? names->start : 0;
}

const char *module_code_symbol(struct module_code *code, struct destination destination)
{
    if (destination.symbol || !destination.address)
        return destination.symbol;
    const struct symbol_names *names = symbol_file_symbol(code->file, SYMBOL_FUNCTION, destination.address);
    return names ? names->symbol : NULL;
}

static void decode_range(struct module_code *code, struct routine *routine, uint64_t start, uint64_t end)
{
    size_t size;
    const unsigned char *bytes = linkage_bytes(code->linkage, start, &size);
    if (bytes && end - start <= size && end - start <= LARGEST_FUNCTION &&
        routine->listing.instructions.count < MOST_KEPT_INSTRUCTIONS)
        code->lacks_decoder |=
            !listing_decode(&routine->listing, linkage_machine(code->linkage), bytes, end - start, start);
}

static int compare_addresses(const void *left, const void *right)
{
    return compare_numbers(((const struct instruction *)left)->address,
                           ((const struct instruction *)right)->address);
}

struct routine *module_code_routine(struct module_code *code, uint64_t address)
{
    uint64_t start = module_code_function_start(code, address);
    uint64_t known = map_get(&code->routines_by_start, start);
    if (known || !start)
        return (struct routine *)(uintptr_t)known;
    if (code->instruction_count > MOST_KEPT_INSTRUCTIONS)
        forget_routines(code);

    struct routine *routine = xcalloc(1, sizeof *routine);
    routine->start = start;
    routine->entry = module_code_function(code, address);
    Dwarf_Addr base;
    Dwarf_Addr low;
    Dwarf_Addr high;
    unsigned ranges = 0;
    for (ptrdiff_t next = 0; routine->entry.addr && ranges < MOST_RANGES &&
                             (next = dwarf_ranges(&routine->entry, next, &base, &low, &high)) > 0;
         ranges++)
        decode_range(code, routine, low, high);
    if (ranges > 1)
        VECTOR_SORT(&routine->listing.instructions, compare_addresses);
    const struct symbol_names *names =
        ranges ? NULL : symbol_file_symbol(code->file, SYMBOL_FUNCTION, address);
    if (names)
        decode_range(code, routine, names->start, names->end);
    code->instruction_count += routine->listing.instructions.count;
    VECTOR_PUSH(&code->routines, routine);
    *map_slot(&code->routines_by_start, start) = (uintptr_t)routine;
    return routine;
}

const struct instruction *routine_instruction(const struct routine *routine, uint64_t address)
{
    const struct instruction *all = routine->listing.instructions.items;
    size_t low = 0;
    for (size_t high = routine->listing.instructions.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (all[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address - all[low - 1].address < all[low - 1].size ? &all[low - 1] : NULL;
}

const struct instruction *routine_target(const struct routine *routine, const struct instruction *jump)
{
    bool jumps = jump->control == CONTROL_JUMP || instruction_branches(jump);
    const struct instruction *target =
        jumps && !jump->target_is_slot ? routine_instruction(routine, jump->target) : NULL;
    return target && target->address == jump->target ? target : NULL;
}

const struct instruction *routine_next(const struct routine *routine, const struct instruction *instruction)
{
    const struct instruction *next = instruction + 1;
    bool goes_on = instruction->control <= CONTROL_CALL || instruction_branches(instruction);
    return goes_on && next < routine->listing.instructions.items + routine->listing.instructions.count &&
                   next->address == instruction->address + instruction->size
               ? next
               : NULL;
}

struct search {
    VECTOR(uint32_t) queue;
    uint32_t first_switch, first_call;
};

static void search_from(struct routine *routine, struct search *search, uint32_t first, uint32_t origin)
{
    const struct instruction *all = routine->listing.instructions.items;
    routine->came_from[first] = origin;
    search->queue.count = 0;
    VECTOR_PUSH(&search->queue, first);
    for (size_t done = 0; done < search->queue.count; done++) {
        uint32_t at = search->queue.items[done];
        if (all[at].control == CONTROL_SWITCH && !search->first_switch)
            search->first_switch = at + 1;
        if (all[at].control == CONTROL_CALL && !search->first_call)
            search->first_call = at + 1;
        const struct instruction *ways[] = { routine_next(routine, &all[at]),
                                             routine_target(routine, &all[at]) };
        for (size_t i = 0; i < COUNT_OF(ways); i++) {
            if (ways[i] && !routine->came_from[ways[i] - all]) {
                routine->came_from[ways[i] - all] = at + 1;
                VECTOR_PUSH(&search->queue, (uint32_t)(ways[i] - all));
            }
        }
    }
}

static void find_paths(struct routine *routine)
{
    const struct instruction *all = routine->listing.instructions.items;
    const struct instruction *entry = routine_instruction(routine, routine->start);
    routine->came_from = xcalloc(routine->listing.instructions.count + 1, sizeof *routine->came_from);
    SCOPED(drop_vector) struct search search = { 0 };
    if (entry)
        search_from(routine, &search, (uint32_t)(entry - all), FROM_NOWHERE);
    uint32_t anchor = search.first_switch ? search.first_switch : search.first_call;
    for (uint32_t i = 0; i < routine->listing.instructions.count; i++)
        if (!routine->came_from[i] && !all[i].is_padding)
            search_from(routine, &search, i, GUESSED | (anchor ? anchor : FROM_NOWHERE));
}

const struct instruction *routine_previous(struct routine *routine, const struct instruction *instruction,
                                           bool *is_guess)
{
    if (!routine->came_from)
        find_paths(routine);
    const struct instruction *all = routine->listing.instructions.items;
    uint32_t origin = routine->came_from[instruction - all];
    *is_guess = origin & GUESSED;
    origin &= ~GUESSED;
    return origin && origin != FROM_NOWHERE ? &all[origin - 1] : NULL;
}
