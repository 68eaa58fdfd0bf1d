#include "symbols/types/places.h"

enum { MOST_STEPS = 256, DEEPEST_ORIGIN = 6, SMALLEST_ADDRESS = 4096 };

struct search {
    struct type_index *index;
    enum source source;
    struct targets *targets;
    unsigned steps;
};

static void add_target(struct search *search, Dwarf_Die type, bool is_alternative)
{
    struct targets *targets = search->targets;
    for (size_t i = 0; i < targets->count; i++)
        if (targets->items[i].type.addr == type.addr)
            return;
    if (targets->count < MOST_TARGETS)
        targets->items[targets->count++] = (struct target){ type, search->source, is_alternative };
}

static void search_type(struct search *search, Dwarf_Die type, uint64_t offset, bool in_union)
{
    if (++search->steps > MOST_STEPS)
        return;
    type = type_index_complete(search->index, type);
    if (type_is_pointer(type)) {
        if (offset == 0)
            add_target(search, entry_type(type), in_union);
    } else if (entry_tag(type) == DW_TAG_array_type) {
        uint64_t stride = type_index_size(search->index, entry_type(type));
        if (stride)
            search_type(search, entry_type(type), offset % stride, in_union);
    } else if (type_is_record(type)) {
        bool is_union = entry_tag(type) == DW_TAG_union_type;
        Dwarf_Die last = { 0 };
        uint64_t last_start = 0;
        EACH_CHILD (member, type) {
            uint64_t position;
            if (!member_is_stored(member) || !member_position(member, &position))
                continue;
            last = position / 8 <= offset ? entry_type(member) : (Dwarf_Die){ 0 };
            last_start = position / 8;
            if (last.addr && offset - last_start < type_index_size(search->index, last)) {
                search_type(search, last, offset - last_start, in_union || is_union);
                last.addr = NULL;
            }
        }
        Dwarf_Die tail = type_bare(last);
        if (entry_tag(tail) == DW_TAG_array_type && subrange_length(entry_first_child(tail)) <= 1)
            search_type(search, tail, offset - last_start, in_union);
    }
}

void places_in_type(struct type_index *index, Dwarf_Die type, uint64_t offset, enum source source,
                    struct targets *targets)
{
    search_type(&(struct search){ index, source, targets, 0 }, type, offset, false);
}

/* Past the end of a record may lie the next of an array, or the rest of a larger record. */
static void places_through(const struct viewpoint *view, Dwarf_Die target, uint64_t offset, bool is_indexed,
                           struct targets *targets)
{
    int64_t size = (int64_t)type_index_size(view->index, target);
    size_t before = targets->count;
    places_in_type(view->index, target, offset, SOURCE_FIELD, targets);
    /* members[count - 1] has an offset just short of the array's. */
    if (targets->count == before && is_indexed && offset < (uint64_t)size)
        places_in_type(view->index, target, offset + sizeof(uint64_t), SOURCE_FIELD, targets);
    if (targets->count == before && size && offset >= (uint64_t)size &&
        (is_indexed || !type_is_record(type_bare(target))))
        places_in_type(view->index, target, (uint64_t)(((int64_t)offset % size + size) % size), SOURCE_FIELD,
                       targets);
}

static bool places_in_variables(const struct viewpoint *view, struct value address, struct targets *targets)
{
    bool found = false;
    VECTOR_EACH (variable, &view->routine->variables) {
        if (!variable->in_memory ||
            (address.symbol ? view->address - variable->start >= variable->end - variable->start
                            : variable->base != REGISTER_NONE))
            continue;
        struct value start = machine_register(view->state, variable->base, variable->offset);
        uint64_t offset = address.offset - start.offset;
        if (!value_is(start, address.symbol) || (int64_t)offset < 0 ||
            offset >=
                (variable->piece_size ? variable->piece_size : type_index_size(view->index, variable->type)))
            continue;
        found = true;
        places_in_type(view->index, variable->type, variable->piece_offset + offset,
                       address.symbol ? SOURCE_VARIABLE : SOURCE_GLOBAL, targets);
    }
    return found;
}

/* For any other address, every unit would be searched in vain. */
static bool may_be_variable(struct module_code *code, uint64_t address)
{
    return address >= SMALLEST_ADDRESS && !(address >> 48) &&
           (!code->file->symtab_image || symbol_file_symbol(code->file, SYMBOL_VARIABLE, address));
}

static void places_in_globals(const struct viewpoint *view, uint64_t address, struct targets *targets)
{
    uint64_t offset;
    if (address >> 48 && linkage_thread_local(view->code->linkage, address - THREAD_POINTER, &offset))
        address = THREAD_LOCALS + offset;
    else if (!may_be_variable(view->code, address) ||
             places_in_variables(view, (struct value){ .offset = address }, targets))
        return;
    uint64_t displacement;
    Dwarf_Die global = type_index_global(view->index, address, view->routine->entry, &displacement);
    if (global.addr)
        places_in_type(view->index, entry_type(global), displacement, SOURCE_GLOBAL, targets);
}

Dwarf_Die places_callee(const struct viewpoint *view, struct destination destination)
{
    if (destination.address &&
        module_code_function_start(view->code, destination.address) == destination.address)
        return module_code_function(view->code, destination.address);
    return destination.symbol && view->index
               ? type_index_prototype(view->index, destination.symbol, view->routine->entry)
               : (Dwarf_Die){ 0 };
}

static void search_address(const struct viewpoint *view, struct value address, bool is_indexed,
                           unsigned depth, struct targets *targets)
{
    if (!address.symbol || address.scale != 1) {
        places_in_globals(view, address.offset, targets);
        return;
    }
    if (address.symbol == SYMBOL_STACK)
        places_in_variables(view, address, targets);
    if (address.symbol < FIRST_FRESH_SYMBOL || depth > DEEPEST_ORIGIN)
        return;
    const struct symbol *symbol = &view->machine->symbols.items[address.symbol];
    size_t before = targets->count;
    for (size_t i = 0; i < symbol->binding_count; i++)
        places_through(view, symbol->bindings[i].target, address.offset - symbol->bindings[i].offset,
                       is_indexed, targets);
    if (targets->count > before)
        return;

    struct targets origins = { 0 };
    if (symbol->has_home)
        search_address(view, symbol->home, false, depth + 1, &origins);
    const struct instruction *call =
        symbol->callee ? routine_instruction(view->routine, symbol->callee) : NULL;
    if (call) {
        Dwarf_Die callee =
            places_callee(view, linkage_follow(view->code->linkage, call->target, call->target_is_slot));
        if (type_is_pointer(type_bare(entry_type(callee))))
            places_in_type(view->index, entry_type(callee), 0, SOURCE_RETURN, &origins);
    }
    for (size_t i = 0; i < origins.count; i++) {
        size_t first = targets->count;
        places_through(view, origins.items[i].type, address.offset, is_indexed, targets);
        while (first < targets->count)
            targets->items[first++].is_alternative |= origins.items[i].is_alternative;
    }
    for (size_t i = 0; i < COUNT_OF(symbol->terms) && targets->count == before; i++)
        if (symbol->terms[i])
            search_address(view, (struct value){ symbol->terms[i], 1, address.offset }, true, depth + 1,
                           targets);
}

void places_at(const struct viewpoint *view, struct value address, struct targets *targets)
{
    if (view->index && view->routine->entry.addr)
        search_address(view, address, false, 0, targets);
}
