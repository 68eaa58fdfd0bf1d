#include "symbols/types/conduct.h"

#include "symbols/types/flow.h"

enum { SMALLEST_HEADER = 8, LARGEST_HEADER = 64 };

/* In bytes. Wrappers are short, and without DWARF nothing else would have a long function decoded. */
enum { LONGEST_BARE_WRAPPER = 512 };

enum verdict { UNDECIDED, NO_WRAPPER, WRAPPER };

struct examination {
    uint64_t call; /* An address within the instruction. */
    uint8_t size_arguments;
    bool is_doubtful; /* As in a request. */
    struct flow_facts flow;
};

/* void *, or a pointer to characters. */
static bool is_untyped_pointer(Dwarf_Die type)
{
    type = type_bare(type);
    Dwarf_Die target = type_bare(entry_type(type));
    return type_is_pointer(type) && (!target.addr || (entry_tag(target) == DW_TAG_base_type &&
                                                      entry_number(target, DW_AT_byte_size, 0) == 1));
}

static bool has_parameter(Dwarf_Die function, bool (*is_wanted)(Dwarf_Die parameter))
{
    EACH_CHILD (parameter, function)
        if (entry_tag(parameter) == DW_TAG_formal_parameter && is_wanted(parameter))
            return true;
    return false;
}

static bool receives_block(Dwarf_Die parameter)
{
    Dwarf_Die type = type_bare(entry_type(parameter));
    return type_is_pointer(type) && type_is_pointer(type_bare(entry_type(type)));
}

static bool is_number(Dwarf_Die parameter)
{
    return entry_tag(type_bare(entry_type(parameter))) == DW_TAG_base_type;
}

static bool may_give_size(Dwarf_Die parameter)
{
    return is_number(parameter) || is_untyped_pointer(entry_type(parameter));
}

static bool is_size_type(Dwarf_Die type)
{
    for (int i = 0; type.addr && i < LONGEST_TYPE_CHAIN; i++, type = entry_type(type))
        if (entry_name(type) && strcmp(entry_name(type), "size_t") == 0)
            return true;
    return false;
}

/* The value that the compiler has put in a parameter's place, or 0. */
static uint64_t constant_of(Dwarf_Die parameter, uint64_t address)
{
    Dwarf_Attribute location;
    Dwarf_Op *operations;
    size_t count;
    if (!dwarf_attr(&parameter, DW_AT_location, &location))
        return entry_number(parameter, DW_AT_const_value, 0);
    if (dwarf_getlocation_addr(&location, address, &operations, &count, 1) != 1 || count != 2 ||
        operations[1].atom != DW_OP_stack_value)
        return 0;
    unsigned atom = operations->atom;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        return atom - DW_OP_lit0;
    return atom >= DW_OP_const1u && atom <= DW_OP_consts ? operations->number : 0;
}

/* For a size that the compiler has worked out: whether it came from the function's caller, and how many bytes
 * the function added. */
static bool is_callers_constant(const struct examination *exam, Dwarf_Die function, uint64_t size,
                                uint64_t *added)
{
    EACH_CHILD (parameter, function) {
        if (entry_tag(parameter) != DW_TAG_formal_parameter || !is_number(parameter))
            continue;
        uint64_t value = constant_of(parameter, exam->call);
        *added = value ? size - value : 0;
        bool is_size = is_size_type(entry_type(parameter));
        if (value ? value == size || (is_size && *added <= LARGEST_HEADER)
                  : is_size && entry_tag(function) == DW_TAG_inlined_subroutine)
            return true;
    }
    return false;
}

/* For where the code no longer shows the function's parameters. `added` is as above. */
static bool has_callers_size(const struct examination *exam, Dwarf_Die function, uint64_t *added)
{
    for (size_t i = 0; i < MOST_ARGUMENTS; i++) {
        const struct size_form *form = &exam->flow.arguments[i];
        if (!(exam->size_arguments >> i & 1))
            continue;
        *added = form->addend;
        if (form->scale
                ? entry_tag(function) == DW_TAG_inlined_subroutine && has_parameter(function, may_give_size)
                : is_callers_constant(exam, function, form->addend, added))
            return true;
    }
    return false;
}

/* Whether a function writes past the block's header. With no function, all of the frame's code counts. */
static bool fills(const struct examination *exam, Dwarf_Die function, uint64_t header)
{
    for (const struct fill *fill = exam->flow.fills; fill < exam->flow.fills + MOST_FILLS && fill->address;
         fill++)
        if (fill->offset >= header && (!function.addr || dwarf_haspc(&function, fill->address) > 0))
            return true;
    return false;
}

/* An inlined function has no code that returns, so its declaration must say that. */
static enum verdict judge_inlined(const struct examination *exam, Dwarf_Die function)
{
    if (!is_untyped_pointer(entry_type(function)))
        return has_parameter(function, receives_block) ? UNDECIDED : NO_WRAPPER;
    uint64_t added = 0;
    if (!exam->flow.is_read || !has_callers_size(exam, function, &added))
        return UNDECIDED;
    return fills(exam, function, added >= SMALLEST_HEADER && added <= LARGEST_HEADER ? added : 0) ? NO_WRAPPER
                                                                                                  : WRAPPER;
}

static uint8_t origins_of_size(const struct examination *exam, bool *is_linear)
{
    uint8_t origins = 0;
    *is_linear = true;
    for (size_t i = 0; i < MOST_ARGUMENTS; i++) {
        const struct size_form *form = &exam->flow.arguments[i];
        if (exam->size_arguments >> i & 1) {
            origins |= form->origins;
            *is_linear &= form->is_linear || !form->scale;
        }
    }
    return origins;
}

/* A bit for each of the function's size_t parameters that reaches the call in any argument. */
static uint8_t passed_sizes(const struct examination *exam, Dwarf_Die function)
{
    uint8_t passed = 0;
    for (size_t i = 0; i < MOST_ARGUMENTS; i++)
        passed |= exam->flow.arguments[i].origins;
    uint8_t sizes = 0;
    unsigned position = 0;
    EACH_CHILD (parameter, function)
        if (entry_tag(parameter) == DW_TAG_formal_parameter && position < MOST_ARGUMENTS)
            sizes |= (uint8_t)(is_size_type(entry_type(parameter)) << position++);
    return passed & sizes;
}

/* `function` is none without DWARF. */
static enum verdict judge_outermost(const struct examination *exam, Dwarf_Die function,
                                    struct conduct_facts *facts)
{
    const struct flow_facts *flow = &exam->flow;
    struct handover handover = flow->handover;
    bool is_untyped = flow->hands_over_untyped;
    if (!flow->is_read)
        return UNDECIDED;
    /* As in `return checked(malloc(size))`. */
    if (!handover.way && flow->returns_through_call && is_untyped_pointer(entry_type(function))) {
        handover.way = HANDED_AS_RESULT;
        is_untyped = true;
    }
    if (!handover.way) {
        facts->keeps_block = !flow->is_cut_short && (function.addr || !flow->returns_through_call);
        return facts->keeps_block ? NO_WRAPPER : UNDECIDED;
    }
    bool is_linear;
    facts->size_arguments = origins_of_size(exam, &is_linear);
    if (exam->is_doubtful && passed_sizes(exam, function))
        facts->size_arguments = passed_sizes(exam, function);
    facts->handover = (struct handover){ .way = handover.way, .argument = handover.argument };
    if (!is_untyped || flow->carves ||
        fills(exam, (Dwarf_Die){ 0 }, handover.offset_varies ? UINT64_MAX : handover.offset))
        return NO_WRAPPER;
    /* A pool keeps its chunks too. */
    if (flow->keeps && !is_linear)
        return UNDECIDED;
    /* Without types, a block that is left in a register or in an object's first member looks like a result.
     */
    if (!function.addr && (flow->keeps || handover.way == HANDED_THROUGH_ARGUMENT))
        return UNDECIDED;
    uint64_t added;
    if (facts->size_arguments)
        return !function.addr || has_parameter(function, may_give_size) ? WRAPPER : NO_WRAPPER;
    if (has_callers_size(exam, function, &added))
        return WRAPPER;
    return exam->is_doubtful ? UNDECIDED : NO_WRAPPER;
}

/* Following the block costs far more than this, and most functions return no pointer at all. */
static bool may_hand_over(Dwarf_Die function)
{
    return !function.addr || type_is_pointer(type_bare(entry_type(function))) ||
           has_parameter(function, receives_block) ||
           entry_number(type_bare(entry_type(function)), DW_AT_encoding, 0) == DW_ATE_unsigned;
}

static void record(struct conduct_facts *facts, size_t depth, enum verdict verdict)
{
    facts->judged |= (uint32_t)(verdict != UNDECIDED) << depth;
    facts->wrappers |= (uint32_t)(verdict == WRAPPER) << depth;
}

void conduct_examine(struct module_code *code, struct describer *describer, uint64_t offset,
                     struct request request, struct conduct_facts *facts)
{
    /* An allocator whose code was not read most likely takes the size first, or after its own state. */
    enum { LIKELY_SIZE_ARGUMENTS = 3 };
    Dwarf_Die inlined[MOST_JUDGED_FUNCTIONS];
    size_t count = code->info ? debug_info_inlined(code->info, offset - 1, inlined, COUNT_OF(inlined)) : 0;
    Dwarf_Die function = module_code_function(code, offset - 1);
    const struct symbol_names *bare =
        function.addr ? NULL : symbol_file_symbol(code->file, SYMBOL_FUNCTION, offset - 1);
    facts->keeps_block = bare && bare->end - bare->start > LONGEST_BARE_WRAPPER;
    if (count == COUNT_OF(inlined) || facts->keeps_block || (!function.addr && !request.handover.way))
        return;
    struct examination exam = { .call = offset - 1,
                                .is_doubtful = request.is_doubtful,
                                .size_arguments =
                                    request.size_arguments ? request.size_arguments : LIKELY_SIZE_ARGUMENTS };
    bool hands_over = may_hand_over(function);
    bool is_worth_following = hands_over;
    for (size_t i = 0; i < count; i++)
        is_worth_following |= is_untyped_pointer(entry_type(inlined[i]));
    if (is_worth_following)
        flow_examine(code, describer, offset,
                     request.handover.way ? request.handover : (struct handover){ .way = HANDED_AS_RESULT },
                     &exam.flow);
    for (size_t i = 0; i < count; i++)
        record(facts, i, judge_inlined(&exam, inlined[i]));
    facts->keeps_block = !hands_over;
    record(facts, count, hands_over ? judge_outermost(&exam, function, facts) : NO_WRAPPER);
    /* On a guess, only a wrapper is believed, since DWARF bears that out. */
    if (!request.handover.way && hands_over) {
        facts->judged = facts->wrappers;
        facts->keeps_block = false;
    }
}
