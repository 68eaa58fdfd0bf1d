#include "symbols/code/variables.h"

enum { DEEPEST_SCOPE = 128, MOST_VARIABLES = 1 << 16, MOST_LOCATIONS = 4096, MOST_ENTRIES = 1 << 20 };

struct reader {
    struct variable_list *list;
    size_t entries_seen;
    struct variable frame_base; /* Its base and offset. */
};

static bool read_base(const struct reader *reader, const Dwarf_Op *operation, struct variable *variable)
{
    unsigned atom = operation->atom;
    variable->in_memory = true;
    variable->offset = operation->number;
    if (atom - DW_OP_reg0 < 32) {
        variable->base = (uint8_t)(atom - DW_OP_reg0);
        variable->in_memory = false;
        variable->offset = 0;
    } else if (atom - DW_OP_breg0 < 32) {
        variable->base = (uint8_t)(atom - DW_OP_breg0);
    } else if (atom == DW_OP_fbreg && reader->frame_base.base != REGISTER_NONE) {
        variable->base = reader->frame_base.base;
        variable->offset += reader->frame_base.offset;
    } else if (atom == DW_OP_call_frame_cfa) {
        variable->base = REGISTER_FRAME_ADDRESS;
        variable->offset = 0;
    } else {
        return false;
    }
    return true;
}

static bool read_address(Dwarf_Attribute *location, Dwarf_Op *operation, struct variable *variable)
{
    Dwarf_Attribute indirect;
    variable->base = REGISTER_NONE;
    variable->offset = operation->number;
    return operation->atom == DW_OP_addr ||
           ((operation->atom == DW_OP_addrx || operation->atom == DW_OP_GNU_addr_index) &&
            dwarf_getlocation_attr(location, operation, &indirect) == 0 &&
            dwarf_formaddr(&indirect, &variable->offset) == 0);
}

static void add_pieces(struct reader *reader, Dwarf_Attribute *location, Dwarf_Op *operations, size_t count,
                       struct variable variable)
{
    for (size_t first = 0, end; first < count && reader->list->count < MOST_VARIABLES; first = end + 1) {
        for (end = first; end < count && operations[end].atom != DW_OP_piece;)
            end++;
        variable.piece_size = end < count ? operations[end].number : 0;
        bool is_value = end - first == 2 && operations[first + 1].atom == DW_OP_stack_value;
        if ((end - first == 1 || is_value) &&
            (read_base(reader, &operations[first], &variable) ||
             (!is_value && read_address(location, &operations[first], &variable)))) {
            variable.in_memory &= !is_value;
            VECTOR_PUSH(reader->list, variable);
        }
        variable.piece_offset += variable.piece_size;
    }
}

static void add_variable(struct reader *reader, Dwarf_Die entry, Dwarf_Die scope, Dwarf_Die function)
{
    Dwarf_Attribute location;
    if (!dwarf_attr(&entry, DW_AT_location, &location))
        return;
    struct variable variable = { .entry = entry, .type = entry_type(entry), .function = function };
    Dwarf_Die bare = type_bare(variable.type);
    variable.is_pointer = type_is_pointer(bare);
    if (!variable.is_pointer && !type_is_record(bare) && entry_tag(bare) != DW_TAG_array_type)
        return;
    Dwarf_Addr base;
    Dwarf_Op *operations;
    size_t count;
    ptrdiff_t next = 0;
    for (int i = 0; i < MOST_LOCATIONS && (next = dwarf_getlocations(&location, next, &base, &variable.start,
                                                                     &variable.end, &operations, &count)) > 0;
         i++) {
        if (variable.end != UINT64_MAX) {
            /* GCC gives an empty range to what holds only between two instructions. */
            variable.end += variable.end == variable.start;
            add_pieces(reader, &location, operations, count, variable);
            continue;
        }
        /* A single location holds throughout its scope. */
        for (ptrdiff_t range = 0;
             i++ < MOST_LOCATIONS &&
             (range = dwarf_ranges(&scope, range, &base, &variable.start, &variable.end)) > 0;)
            add_pieces(reader, &location, operations, count, variable);
        return;
    }
}

static void read_scope(struct reader *reader, Dwarf_Die scope, Dwarf_Die function, unsigned depth)
{
    EACH_CHILD (entry, scope) {
        if (++reader->entries_seen > MOST_ENTRIES)
            return;
        int tag = entry_tag(entry);
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            add_variable(reader, entry, scope, function);
        else if (depth < DEEPEST_SCOPE && (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine))
            read_scope(reader, entry, tag == DW_TAG_lexical_block ? function : entry, depth + 1);
    }
}

void variables_read(Dwarf_Die function, struct variable_list *list)
{
    struct reader reader = { .list = list, .frame_base.base = REGISTER_NONE };
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;
    if (function.addr && dwarf_attr(&function, DW_AT_frame_base, &attribute) &&
        dwarf_getlocation(&attribute, &operations, &count) == 0 && count == 1)
        read_base(&reader, operations, &reader.frame_base);
    read_scope(&reader, function, function, 0);
}

/* Returns whether any parameter is in a register at the start, as in optimised code. */
static bool read_located_arguments(Dwarf_Die function, uint64_t start, const struct convention *convention,
                                   Dwarf_Die *types)
{
    bool found = false;
    EACH_CHILD (parameter, function) {
        Dwarf_Attribute location;
        Dwarf_Op *operations;
        size_t count;
        if (entry_tag(parameter) != DW_TAG_formal_parameter ||
            !dwarf_attr(&parameter, DW_AT_location, &location) ||
            dwarf_getlocation_addr(&location, start, &operations, &count, 1) != 1 || count != 1)
            continue;
        for (unsigned i = 0; i < convention->argument_count; i++) {
            if (operations->atom == DW_OP_reg0 + convention->arguments[i]) {
                types[i] = entry_type(parameter);
                found = true;
            }
        }
    }
    return found;
}

void variables_of_arguments(Dwarf_Die function, uint64_t start, bool follows_abi,
                            const struct convention *convention, Dwarf_Die types[MOST_ARGUMENTS])
{
    memset(types, 0, MOST_ARGUMENTS * sizeof *types);
    if (read_located_arguments(function, start, convention, types) || !follows_abi ||
        entry_number(function, DW_AT_calling_convention, DW_CC_normal) != DW_CC_normal ||
        entry_language(function) == DW_LANG_Rust)
        return;
    unsigned next = 0;
    /* Whether a small record travels in registers depends on its members and its constructors. */
    Dwarf_Die result = type_bare(entry_type(function));
    if (type_is_record(result) && convention->result_address == convention->arguments[0]) {
        if (entry_number(result, DW_AT_byte_size, 0) <= 16)
            return;
        next++;
    }
    EACH_CHILD (parameter, function) {
        if (entry_tag(parameter) != DW_TAG_formal_parameter)
            continue;
        Dwarf_Die bare = type_bare(entry_type(parameter));
        if (next == convention->argument_count || type_is_record(bare) ||
            entry_tag(bare) == DW_TAG_ptr_to_member_type || entry_number(bare, DW_AT_byte_size, 8) > 8)
            return;
        uint64_t encoding = entry_number(bare, DW_AT_encoding, 0);
        if (encoding != DW_ATE_float && encoding != DW_ATE_complex_float)
            types[next++] = entry_type(parameter);
    }
}
