#include "symbols/types/flow.h"

#include "base/scoped.h"
#include "base/text.h"
#include "symbols/code/rtti.h"
#include "symbols/demangle.h"
#include "symbols/types/places.h"
#include "symbols/types/spelling.h"

enum {
    LONGEST_APPROACH = 4096, /* All in instructions. */
    WATCHED_APPROACH = 160,
    LONGEST_WALK = 600,
    LARGEST_OFFSET = 1 << 20,
    MOST_EXTENSIONS = 256,
};

struct walk {
    struct module_code *code;
    struct describer *describer;
    struct routine *routine;
    struct machine machine;
    struct flow_facts *facts;
    size_t candidate_count;
    bool has_block;
};

struct branch {
    const struct instruction *at;
    struct state state;
};

static struct viewpoint viewpoint_of(struct walk *walk, const struct state *state, uint64_t address)
{
    return (struct viewpoint){ walk->code, walk->describer->index, walk->routine, &walk->machine, state,
                               address };
}

static bool is_block(struct value value)
{
    return value_is(value, SYMBOL_BLOCK) && value.offset < LARGEST_OFFSET;
}

/* Returns whether it is new. */
static bool keep_candidate(struct walk *walk, const struct shape *shape, struct candidate candidate)
{
    if (!shape || (!shape->size && candidate.offset))
        return false;
    candidate.shape = shape->key;
    for (size_t i = 0; i < walk->candidate_count; i++) {
        struct candidate *known = &walk->facts->candidates[i];
        if (known->shape == candidate.shape && known->offset == candidate.offset) {
            known->source = candidate.source < SOURCE_VARIABLE ? candidate.source : known->source;
            known->is_alternative &= candidate.is_alternative;
            known->in_wrapper &= candidate.in_wrapper;
            known->is_held |= candidate.is_held;
            return false;
        }
    }
    /* The members' constructors must not crowd out the class. */
    if (walk->candidate_count == MOST_CANDIDATES ||
        (candidate.offset && walk->candidate_count >= MOST_CANDIDATES / 3))
        return false;
    walk->facts->candidates[walk->candidate_count++] = candidate;
    return true;
}

static bool is_asked_for(const struct walk *walk, uint64_t size)
{
    for (size_t i = 0; i < MOST_ARGUMENTS; i++)
        if (!walk->facts->arguments[i].scale && walk->facts->arguments[i].addend == size)
            return true;
    return false;
}

static void add_candidate(struct walk *walk, Dwarf_Die type, struct candidate candidate)
{
    const struct shape *shape = describe_type(walk->describer, type);
    /* A class that only another module describes. */
    if (!shape && candidate.is_held && entry_has(type_bare(type), DW_AT_declaration)) {
        SCOPED(drop_memory) char *name = describe_name(walk->describer, type);
        shape = describe_named(walk->describer, name, walk->routine->entry);
    }
    if (!shape || !keep_candidate(walk, shape, candidate) || !shape->size || shape->kind != SHAPE_RECORD ||
        candidate.offset)
        return;
    struct type_index *index = walk->describer->index;
    Dwarf_Die extensions[MOST_EXTENSIONS];
    size_t count = type_index_extensions(index, type_index_complete(index, type), walk->routine->entry,
                                         extensions, MOST_EXTENSIONS);
    walk->facts->candidates[walk->candidate_count - 1].is_extended = count > 0;
    candidate.is_alternative = true;
    for (size_t i = 0; i < count && candidate.source >= SOURCE_VARIABLE; i++) {
        uint64_t size = type_index_size(index, extensions[i]);
        if (size > shape->size && is_asked_for(walk, size) && !is_asked_for(walk, shape->size))
            keep_candidate(walk, describe_type(walk->describer, extensions[i]), candidate);
    }
}

static void add_targets(struct walk *walk, const struct targets *targets, struct value block)
{
    for (size_t i = 0; i < targets->count; i++)
        add_candidate(
            walk, targets->items[i].type,
            (struct candidate){ .offset = (uint32_t)block.offset,
                                .source = targets->items[i].source,
                                .is_held = true,
                                .is_alternative = targets->items[i].is_alternative && targets->count > 1 });
}

static void note_inner_pointer(struct walk *walk, struct value value)
{
    uint32_t *known = walk->facts->inner_pointers;
    for (size_t i = 0; is_block(value) && i < MOST_INNER_POINTERS; i++) {
        if (!known[i] || known[i] == value.offset) {
            known[i] = (uint32_t)value.offset;
            return;
        }
    }
}

static bool is_void_pointer(Dwarf_Die type)
{
    type = type_bare(type);
    return type_is_pointer(type) && !type_bare(entry_type(type)).addr;
}

static bool is_untyped(struct walk *walk, Dwarf_Die target)
{
    const struct shape *shape = describe_type(walk->describer, target);
    return !shape || shape->kind == SHAPE_BYTE;
}

static bool constructs(Dwarf_Die function, Dwarf_Die record)
{
    const char *name = entry_name(function);
    const char *class_name = entry_name(type_bare(record));
    size_t length = name ? strcspn(name, "<") : 0;
    return name && class_name && strcspn(class_name, "<") == length && strncmp(name, class_name, length) == 0;
}

static void see_block_in(struct walk *walk, const struct variable *variable, struct value block)
{
    struct targets targets = { 0 };
    places_in_type(walk->describer->index, variable->type, variable->piece_offset, SOURCE_VARIABLE, &targets);
    if (!variable->is_pointer || !targets.count) {
        add_targets(walk, &targets, block);
        return;
    }
    Dwarf_Die target = targets.items[0].type;
    bool is_this = entry_number(variable->entry, DW_AT_artificial, 0) || !entry_name(variable->entry) ||
                   strcmp(entry_name(variable->entry), "this") == 0;
    if (is_untyped(walk, target))
        note_inner_pointer(walk, block);
    add_candidate(walk, target,
                  (struct candidate){ .offset = (uint32_t)block.offset,
                                      .source = is_this && constructs(variable->function, target)
                                                    ? SOURCE_CONSTRUCTOR
                                                    : SOURCE_VARIABLE,
                                      .is_held = variable->function.addr == walk->routine->entry.addr,
                                      .in_wrapper = variable->function.addr != walk->routine->entry.addr &&
                                                    is_void_pointer(entry_type(variable->function)) });
}

static void look_at_variables(struct walk *walk, struct state *state, uint64_t address)
{
    VECTOR_EACH (variable, &walk->routine->variables) {
        if (address - variable->start >= variable->end - variable->start ||
            (variable->in_memory && !variable->is_pointer && variable->piece_size != 8))
            continue;
        struct value value = machine_register(state, variable->base, variable->offset);
        struct value home = value;
        if (variable->in_memory && !machine_peek(state, home, &value))
            continue;
        if (is_block(value)) {
            see_block_in(walk, variable, value);
        } else if (variable->is_pointer) {
            /* NULL on the path that we took, but not on the one that matters. */
            if (!value.symbol && !value.offset && !walk->has_block) {
                value = machine_fresh(&walk->machine);
                if (variable->in_memory)
                    machine_store(&walk->machine, state, home, value);
                else if (variable->base < REGISTER_COUNT && !variable->offset)
                    state->registers[variable->base] = value;
            }
            machine_bind(&walk->machine, value, entry_type(type_bare(variable->type)));
        }
    }
}

static void add_class(struct walk *walk, const char *name, enum source source, struct value block)
{
    SCOPED(drop_memory) char *normal = spelling_normal(name);
    keep_candidate(walk, describe_named(walk->describer, normal, walk->routine->entry),
                   (struct candidate){ .offset = (uint32_t)block.offset, .source = source });
}

static void hand_over(struct walk *walk, struct handover handover, const struct targets *targets)
{
    if (walk->facts->handover.way == HANDED_AS_RESULT && !walk->facts->handover.offset_varies)
        return;
    walk->facts->handover.way = handover.way;
    walk->facts->handover.argument = handover.argument;
    walk->facts->handover.offset = handover.offset;
    walk->facts->handover.offset_varies = handover.offset_varies;
    const struct shape *shape =
        targets->count ? describe_type(walk->describer, targets->items[0].type) : NULL;
    walk->facts->hands_over_bytes = shape && shape->kind == SHAPE_BYTE;
    walk->facts->hands_over_untyped = !shape || walk->facts->hands_over_bytes;
}

static void note_fill(struct walk *walk, uint64_t address, uint64_t offset)
{
    struct fill *fills = walk->facts->fills;
    size_t i = 0;
    while (i < MOST_FILLS - 1 && fills[i].address && fills[i].address != address)
        i++;
    if (!fills[i].address || fills[i].offset < offset)
        fills[i] = (struct fill){ address, offset };
}

static void see_store(struct walk *walk, const struct state *state, uint64_t at, struct value address,
                      struct value value)
{
    if (is_block(address))
        note_fill(walk, at, address.offset);
    if (is_block(address) && !address.offset && !value.symbol && value.offset) {
        SCOPED(drop_memory) char *name = rtti_class_name(walk->code->linkage, value.offset);
        if (name)
            add_class(walk, name, SOURCE_VTABLE, address);
    }
    const struct symbol *holder = &walk->machine.symbols.items[address.symbol];
    if (!walk->machine.symbols.items[value.symbol].is_in_block)
        return;
    bool is_result = holder->is_parameter && address.scale == 1 && !address.offset;
    bool outlasts = address.symbol != SYMBOL_STACK && !holder->is_in_block && !is_result;
    walk->facts->keeps |= outlasts;
    walk->facts->carves |= outlasts && value.symbol != SYMBOL_BLOCK;
    if (!is_block(value))
        return;
    if (address.symbol != SYMBOL_STACK)
        note_inner_pointer(walk, value);
    struct targets targets = { 0 };
    struct viewpoint view = viewpoint_of(walk, state, at);
    places_at(&view, address, &targets);
    /* A plain variable is seen once it holds the block, together with its function. */
    bool is_plain_variable = false;
    VECTOR_EACH (variable, &walk->routine->variables)
        is_plain_variable |=
            address.symbol == SYMBOL_STACK && variable->is_pointer && variable->in_memory &&
            at - variable->start < variable->end - variable->start &&
            machine_register(state, variable->base, variable->offset).offset == address.offset;
    if (!is_plain_variable)
        add_targets(walk, &targets, value);
    bool is_field = holder->binding_count && type_is_record(type_bare(holder->bindings[0].target));
    if (is_result && !is_field)
        hand_over(walk,
                  (struct handover){ .way = HANDED_THROUGH_ARGUMENT,
                                     .argument = (uint8_t)__builtin_ctz(holder->parameters),
                                     .offset = (uint32_t)value.offset },
                  &targets);
}

static void see_result(struct walk *walk, struct value result)
{
    Dwarf_Die type = entry_type(walk->routine->entry);
    walk->facts->returns_through_call |= walk->machine.symbols.items[result.symbol].was_given_block;
    /* A function that returns nothing may leave anything in the register. */
    bool is_inside =
        !is_block(result) && result.scale == 1 && walk->machine.symbols.items[result.symbol].is_in_block;
    if ((!is_block(result) && !is_inside) || (walk->routine->entry.addr && !type_bare(type).addr))
        return;
    struct targets targets = { 0 };
    if (type.addr)
        places_in_type(walk->describer->index, type, 0, SOURCE_RETURN, &targets);
    if (type.addr && !targets.count && type_index_size(walk->describer->index, type) < 8)
        return;
    if (is_inside) {
        if (!walk->facts->handover.way)
            hand_over(walk, (struct handover){ .way = HANDED_AS_RESULT, .offset_varies = true }, &targets);
        return;
    }
    if (type_is_pointer(type_bare(type)) || type_index_size(walk->describer->index, type) <= 16)
        add_targets(walk, &targets, result);
    note_inner_pointer(walk, result);
    hand_over(walk, (struct handover){ .way = HANDED_AS_RESULT, .offset = (uint32_t)result.offset },
              &targets);
}

/* The second word of a record that is returned in two registers. */
static void see_second_result(struct walk *walk, struct value result)
{
    Dwarf_Die type = entry_type(walk->routine->entry);
    if (!is_block(result) || !type.addr || type_index_size(walk->describer->index, type) != 16)
        return;
    struct targets targets = { 0 };
    places_in_type(walk->describer->index, type, 8, SOURCE_RETURN, &targets);
    add_targets(walk, &targets, result);
}

/* By its symbol, since the constructor may be in another module. */
static void see_constructor(struct walk *walk, const char *symbol, struct value block)
{
    SCOPED(drop_memory) char *name = readable_name(symbol);
    name[spelling_span(name, "(")] = '\0';
    char *function = (char *)spelling_last_part(name);
    if (function - name < 3)
        return;
    function[-2] = '\0';
    const char *class_name = spelling_last_part(name);
    size_t length = strcspn(function, "<[");
    if (length == strcspn(class_name, "<[") && strncmp(function, class_name, length) == 0)
        add_class(walk, name, SOURCE_CONSTRUCTOR, block);
}

static void see_arguments(struct walk *walk, const struct state *state, struct destination destination,
                          const char *symbol, Dwarf_Die callee)
{
    const struct convention *convention = walk->code->convention;
    Dwarf_Die types[MOST_ARGUMENTS];
    bool types_read = false;
    for (unsigned i = 0; i < convention->argument_count; i++) {
        struct value value = machine_argument(&walk->machine, state, i);
        if (!is_block(value))
            continue;
        bool is_clone = symbol && strchr(symbol, '.');
        if (i == 0)
            note_inner_pointer(walk, value);
        if (i == 0 && symbol && !is_clone && text_starts_with(symbol, "_ZN"))
            see_constructor(walk, symbol, value);
        if (!types_read)
            variables_of_arguments(callee, destination.address, !is_clone, convention, types);
        types_read = true;
        Dwarf_Die pointer = type_bare(types[i]);
        if (type_is_pointer(pointer))
            add_candidate(walk, entry_type(pointer),
                          (struct candidate){ .offset = (uint32_t)value.offset,
                                              .source = i == 0 && constructs(callee, entry_type(pointer))
                                                            ? SOURCE_CONSTRUCTOR
                                                            : SOURCE_PARAMETER });
    }
}

static bool is_one_of(const char *symbol, const char *const *names)
{
    return symbol && text_index(symbol, strcspn(symbol, "@"), names) >= 0;
}

static bool never_returns(const char *symbol, Dwarf_Die callee)
{
    static const char *const names[] = { "abort",          "exit",
                                         "_exit",          "err",
                                         "errx",           "longjmp",
                                         "siglongjmp",     "__longjmp_chk",
                                         "__assert_fail",  "__cxa_throw",
                                         "__cxa_rethrow",  "__stack_chk_fail",
                                         "_Unwind_Resume", "_ZSt9terminatev",
                                         "pthread_exit",   NULL };
    return is_one_of(symbol, names) ||
           (symbol && text_starts_with(symbol, "_ZSt") && strstr(symbol, "__throw_")) ||
           entry_inherits(callee, DW_AT_noreturn);
}

/* What a call's result may owe to its arguments. Only the first counts, since a register that the callee does
 * not read may still hold one of the function's own. vsnprintf measures what its later arguments give. */
static struct symbol traits_of_result(const struct walk *walk, const struct state *state, const char *symbol)
{
    unsigned count = symbol && strstr(symbol, "vsnprintf") ? walk->code->convention->argument_count : 1;
    struct symbol traits = { 0 };
    for (unsigned i = 0; i < count; i++)
        traits.origins |=
            walk->machine.symbols.items[machine_argument(&walk->machine, state, i).symbol].origins;
    for (unsigned i = 0; i < walk->code->convention->argument_count; i++)
        traits.was_given_block |= is_block(machine_argument(&walk->machine, state, i));
    return traits;
}

static bool fills_buffer(const char *symbol)
{
    static const char *const names[] = { "read",          "pread",          "pread64",      "fread",
                                         "fgets",         "recv",           "recvfrom",     "readlink",
                                         "getcwd",        "sprintf",        "snprintf",     "strcat",
                                         "strftime",      "__read_chk",     "__fread_chk",  "__fgets_chk",
                                         "__sprintf_chk", "__snprintf_chk", "__strcat_chk", NULL };
    return is_one_of(symbol, names);
}

/* Returns whether the callee returns. */
static bool make_call(struct walk *walk, struct state *state, const struct instruction *call)
{
    static const char *const returning_first[] = { "memset",       "memcpy",        "memmove",
                                                   "strcpy",       "strncpy",       "strcat",
                                                   "__memset_chk", "__memcpy_chk",  "__memmove_chk",
                                                   "__strcpy_chk", "__strncpy_chk", NULL };
    const struct convention *convention = walk->code->convention;
    struct destination destination = linkage_follow(walk->code->linkage, call->target, call->target_is_slot);
    const char *symbol = module_code_symbol(walk->code, destination);
    struct value first = state->registers[convention->arguments[0]];
    struct value second = state->registers[convention->arguments[1]];
    if (walk->has_block) {
        struct viewpoint view = viewpoint_of(walk, state, call->address);
        Dwarf_Die callee = places_callee(&view, destination);
        if (never_returns(symbol, callee))
            return false;
        see_arguments(walk, state, destination, symbol, callee);
    }
    struct symbol traits = traits_of_result(walk, state, symbol);
    if (traits.was_given_block && fills_buffer(symbol))
        note_fill(walk, call->address, UINT64_MAX);
    machine_call(&walk->machine, state, call->address);
    struct symbol *result = &walk->machine.symbols.items[state->registers[convention->result].symbol];
    result->origins = traits.origins;
    result->was_given_block = traits.was_given_block;
    if (is_one_of(symbol, returning_first))
        state->registers[convention->result] = first;
    if (symbol && strcmp(symbol, "_ZnwmPv") == 0) /* Placement new. */
        state->registers[convention->result] = second;
    return true;
}

static void run_steps(struct walk *walk, struct state *state, const struct instruction *instruction)
{
    state->tested_block &= !instruction->sets_flags;
    for (size_t i = 0; i < instruction->step_count; i++) {
        const struct instruction_step *step =
            &walk->routine->listing.steps.items[instruction->first_step + i];
        if (step->operation != OPERATION_STORE) {
            machine_step(&walk->machine, state, step);
            continue;
        }
        struct value address = machine_sum(&walk->machine, state, step);
        struct value value = machine_register(state, step->subject, 0);
        if (walk->has_block)
            see_store(walk, state, instruction->address, address, value);
        machine_store(&walk->machine, state, address, value);
    }
}

/* Runs one path from the function's entry, to learn what the registers hold at the call. */
static void approach(struct walk *walk, struct state *state, const struct instruction *call)
{
    SCOPED(drop_vector) VECTOR(const struct instruction *) path = { 0 };
    const struct instruction *after_gap = NULL;
    for (const struct instruction *at = call; at;) {
        bool is_guess;
        VECTOR_PUSH(&path, at);
        const struct instruction *previous = routine_previous(walk->routine, at, &is_guess);
        if (is_guess || path.count == LONGEST_APPROACH)
            after_gap = at;
        at = path.count < LONGEST_APPROACH ? previous : NULL;
    }
    if (after_gap == path.items[path.count - 1])
        state->registers[walk->code->convention->stack_pointer] = machine_fresh(&walk->machine);
    for (size_t i = path.count; i-- > 0;) {
        const struct instruction *at = path.items[i];
        if (at == after_gap)
            machine_forget(&walk->machine, state);
        if (i < WATCHED_APPROACH || i == path.count - 1)
            look_at_variables(walk, state, at->address);
        if (i > 0)
            run_steps(walk, state, at);
        if (i > 0 && at->control == CONTROL_CALL)
            make_call(walk, state, at);
    }
}

static void receive_block(struct walk *walk, struct state *state, const struct instruction *call,
                          struct handover arrival)
{
    const struct convention *convention = walk->code->convention;
    for (unsigned i = 0; i < convention->argument_count; i++) {
        struct value value = state->registers[convention->arguments[i]];
        const struct symbol *symbol = &walk->machine.symbols.items[value.symbol];
        struct size_form *form = &walk->facts->arguments[i];
        form->addend = value.offset;
        form->scale = (uint32_t)abs(value.scale);
        form->parameters = symbol->parameters;
        form->origins = symbol->origins;
        form->is_linear = (symbol->is_parameter || symbol->is_product) && value.scale > 0;
    }
    struct value block = { SYMBOL_BLOCK, 1, 0 };
    struct value holder = state->registers[convention->arguments[arrival.argument % MOST_ARGUMENTS]];
    machine_call(&walk->machine, state, call->address);
    walk->has_block = true;
    if (arrival.way == HANDED_AS_RESULT) {
        state->registers[convention->result] = block;
    } else {
        see_store(walk, state, call->address, holder, block);
        machine_store(&walk->machine, state, holder, block);
    }
}

/* Paths that meet are followed apart if they hold the block in different registers. */
static uint64_t visit_key(const struct state *state, uint64_t address)
{
    uint64_t holders = 0;
    for (unsigned i = 0; i < REGISTER_FIRST_LANE; i++)
        holders |= (uint64_t)(state->registers[i].symbol == SYMBOL_BLOCK && !(state->doubtful >> i & 1)) << i;
    return hash_step(hash_step(0, holders), address);
}

/* Breadth first, and only where the allocation has succeeded. */
static void follow_block(struct walk *walk, const struct state *start, const struct instruction *call)
{
    const struct routine *routine = walk->routine;
    uint8_t result = walk->code->convention->result;
    SCOPED(drop_vector) VECTOR(struct branch) queue = { 0 };
    SCOPED(map_clear) struct map visited = { 0 };

    VECTOR_PUSH(&queue, (struct branch){ routine_next(routine, call), *start });
    for (size_t done = 0; done < queue.count && visited.count < LONGEST_WALK; done++) {
        struct branch branch = queue.items[done];
        struct state *state = &branch.state;
        for (const struct instruction *at = branch.at; at && visited.count < LONGEST_WALK;) {
            if (at == call || (*map_slot(&visited, visit_key(state, at->address)))++)
                break;
            look_at_variables(walk, state, at->address);
            run_steps(walk, state, at);
            const struct instruction *next = routine_next(routine, at);
            const struct instruction *target = routine_target(routine, at);
            if (at->control == CONTROL_CALL && !make_call(walk, state, at))
                break;
            if (at->control == CONTROL_RETURN)
                see_second_result(walk, state->registers[walk->code->convention->second_result]);
            if (at->control == CONTROL_RETURN ||
                (at->control == CONTROL_JUMP && !target && make_call(walk, state, at)))
                see_result(walk, state->registers[result]);
            if (state->tested_block && at->control == CONTROL_BRANCH_IF_ZERO)
                target = NULL;
            if (state->tested_block && at->control == CONTROL_BRANCH_UNLESS_ZERO)
                next = NULL;
            if (next && target) {
                VECTOR_PUSH(&queue, (struct branch){ next, *state });
                VECTOR_PUSH(&queue, (struct branch){ target, *state });
                break;
            }
            at = next ? next : target;
        }
    }
    walk->facts->is_cut_short = visited.count >= LONGEST_WALK;
}

void flow_examine(struct module_code *code, struct describer *describer, uint64_t offset,
                  struct handover arrival, struct flow_facts *facts)
{
    struct routine *routine = module_code_routine(code, offset - 1);
    const struct instruction *call = routine ? routine_instruction(routine, offset - 1) : NULL;
    if (!call || call->address + call->size != offset ||
        (call->control != CONTROL_CALL && call->control != CONTROL_JUMP && !instruction_branches(call)))
        return;
    if (!routine->variables_read)
        variables_read(routine->entry, &routine->variables);
    routine->variables_read = facts->is_read = true;

    struct walk walk = { .code = code,
                         .describer = describer,
                         .routine = routine,
                         .machine = { .convention = code->convention, .linkage = code->linkage },
                         .facts = facts };
    struct state state;
    machine_start(&walk.machine, &state);
    approach(&walk, &state, call);
    receive_block(&walk, &state, call, arrival);
    if (call->control == CONTROL_CALL)
        follow_block(&walk, &state, call);
    else
        see_result(&walk, state.registers[code->convention->result]);
    machine_clear(&walk.machine);
}
