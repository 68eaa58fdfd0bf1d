#include "symbols/types/clue.h"

#include "symbols/inquiry.h"

enum { MOST_LEVELS = 8, MOST_FRAMES_WITHOUT_DWARF = 3, MOST_NAMELESS_FRAMES = 2 };

struct gathering {
    struct clue *clue;
    const struct clue_frame *frames;
    size_t count, used;
};

static const struct clue_frame *frame_at(struct gathering *gathering, size_t position)
{
    gathering->used = position >= gathering->used ? position + 1 : gathering->used;
    return position < gathering->count && gathering->frames[position].file ? &gathering->frames[position]
                                                                           : NULL;
}

struct library_search {
    struct library_role chosen;
    const struct shape *shape;
    struct symbol_file *file;
    uint8_t family; /* Of the workings that were met first. */
    bool is_settled;
};

static bool is_same_template(const char *a, const char *b)
{
    return strncmp(a, b, strcspn(a, "<") + 1) == 0;
}

/* The chosen container is among the elements of the outer one. */
static bool is_nested(const struct library_search *search, const struct shape *outer)
{
    const char *arguments = strchr(outer->name, '<');
    return search->chosen.role == ROLE_CONTAINER && arguments && strstr(arguments, search->shape->name);
}

static bool supersedes(const struct library_search *search, const struct library_role *role,
                       const struct shape *shape)
{
    const char *inner = search->shape->name;
    /* Only bytes make a String. */
    if (role->built_on >> search->chosen.family & 1)
        return strcmp(shape->name, "String") == 0 ? strcmp(inner, "Vec<u8>") == 0 : !is_nested(search, shape);
    /* Compilers and linkers fold equal code, so the inner function may bear another instance's name. */
    return role->role == ROLE_CONTAINER && role->family == search->chosen.family &&
           is_same_template(inner, shape->name) && !is_nested(search, shape);
}

/* The innermost container owns the block: those further out only hold that one. */
static void consider_role(struct library_search *search, struct symbol_file *file,
                          const struct library_role *role)
{
    const struct shape *shape = inquire_shape(file, role->shape);
    if (!shape) {
        search->is_settled = search->shape && role->family != search->chosen.family;
        search->family = search->family ? search->family : role->family;
    } else if (search->shape ? supersedes(search, role, shape)
                             : !search->family || search->family == role->family) {
        *search = (struct library_search){ *role, shape, file, role->family, !role->family };
    } else {
        search->is_settled = !search->shape || role->family != search->chosen.family;
    }
}

static bool ask_libraries(struct gathering *gathering, size_t first)
{
    struct library_search search = { 0 };
    const struct clue_frame *frame;
    for (size_t i = first; !search.is_settled && (frame = frame_at(gathering, i)); i++) {
        const struct library_facts *facts = inquire_library(frame->file, frame->offset);
        for (size_t k = 0; k < MOST_LIBRARY_ROLES && facts->roles[k].role && !search.is_settled; k++)
            consider_role(&search, frame->file, &facts->roles[k]);
        /* In a stripped C library, asprintf's workings have no names. */
        bool may_be_inside = facts->is_nameless && i < MOST_NAMELESS_FRAMES && frame_at(gathering, i + 1) &&
                             frame[1].file == frame->file;
        if (facts->reaches_other_code && !may_be_inside)
            break;
    }
    if (!search.shape)
        return false;
    gathering->clue->library_role = search.chosen.role;
    gathering->clue->leads.count = 0;
    VECTOR_PUSH(&gathering->clue->leads, (struct lead){ .shape = search.shape, .file = search.file });
    return true;
}

static bool dwarf_is_near(struct gathering *gathering, size_t first)
{
    const struct clue_frame *frame;
    for (size_t i = 0; i <= MOST_FRAMES_WITHOUT_DWARF && (frame = frame_at(gathering, first + i)); i++)
        if (frame->has_dwarf)
            return true;
    return false;
}

static uint32_t narrowed(uint64_t scale)
{
    return scale > UINT32_MAX ? 1 : (uint32_t)scale;
}

static struct size_form product(struct size_form a, struct size_form b)
{
    if (a.scale && b.scale)
        return (struct size_form){ .scale = 1,
                                   .parameters = a.parameters | b.parameters,
                                   .is_linear = a.is_linear && b.is_linear && !a.addend && !b.addend &&
                                                a.scale == 1 && b.scale == 1 &&
                                                !(a.parameters & b.parameters) };
    struct size_form result = a.scale ? a : b;
    uint64_t factor = a.scale ? b.addend : a.addend;
    result.addend *= factor;
    result.scale = narrowed(result.scale * factor);
    return result;
}

/* Restates a size in terms of a function's arguments as one in terms of what its caller passes. */
static void restate(struct size_form *form, const struct flow_facts *facts)
{
    if (!form->parameters)
        return;
    struct size_form passed = { .addend = 1 };
    for (size_t i = 0; i < MOST_ARGUMENTS; i++)
        if (form->parameters >> i & 1)
            passed = product(passed, facts->arguments[i]);
    if (form->is_linear) {
        passed = product(passed, (struct size_form){ .addend = form->scale });
        passed.addend += form->addend;
        *form = passed;
    } else {
        form->parameters = passed.parameters;
    }
}

static bool has_trailer(struct symbol_file *file, const struct flow_facts *facts,
                        const struct candidate *candidate)
{
    uint64_t end = candidate->offset + inquire_shape(file, candidate->shape)->size;
    for (size_t i = 0; i < MOST_CANDIDATES; i++)
        if (facts->candidates[i].shape == candidate->shape && facts->candidates[i].offset >= end)
            return false;
    for (size_t i = 0; i < MOST_INNER_POINTERS; i++)
        if (facts->inner_pointers[i] == end || facts->inner_pointers[i] == ((end + 15) & ~UINT64_C(15)))
            return true;
    return false;
}

static bool is_scratch(const struct flow_facts *facts, const struct lead *lead)
{
    if (lead->shape->kind != SHAPE_BYTE)
        return lead->size.parameters && (facts->handover.offset || facts->handover.offset_varies);
    if (facts->hands_over_bytes)
        return lead->size.is_linear && !lead->size.addend;
    if (!facts->hands_over_untyped)
        return true;
    /* A function that measures a text and adds 1 is copying it. */
    return lead->size.parameters || lead->size.scale != 1 || lead->size.addend != 1;
}

static bool is_passed(const struct flow_facts *facts, uint8_t arguments, uint64_t size)
{
    for (size_t i = 0; i < MOST_ARGUMENTS; i++)
        if ((arguments >> i & 1) && !facts->arguments[i].scale && facts->arguments[i].addend == size)
            return true;
    return false;
}

/* The size of the block depends on `size_arguments` of the call. */
static void add_leads(struct clue *clue, const struct flow_facts *facts, struct lead lead,
                      uint8_t size_arguments)
{
    for (size_t i = 0; i < MOST_CANDIDATES && facts->candidates[i].shape; i++) {
        lead.candidate = facts->candidates[i];
        lead.shape = inquire_shape(lead.file, lead.candidate.shape);
        lead.is_weak = lead.candidate.in_wrapper ||
                       (facts->handover.way && (facts->hands_over_untyped || lead.shape->kind == SHAPE_BYTE));
        lead.is_scratch = is_scratch(facts, &lead);
        lead.is_asked_for = lead.shape->size && is_passed(facts, size_arguments, lead.shape->size);
        lead.has_trailer = has_trailer(lead.file, facts, &lead.candidate);
        VECTOR_PUSH(&clue->leads, lead);
    }
}

static bool is_plainly_typed(const struct clue *clue, struct size_form size)
{
    VECTOR_EACH (lead, &clue->leads)
        if (!size.scale && size.addend && lead->shape->kind == SHAPE_RECORD && !lead->candidate.offset &&
            !lead->candidate.is_alternative && lead->shape->size == size.addend)
            return true;
    return false;
}

size_t clue_gather(struct clue *clue, struct request request, const struct clue_frame *frames, size_t count)
{
    struct gathering gathering = { clue, frames, count, 0 };
    clue->kind = request.kind;
    struct size_form size = { .scale = 1, .parameters = request.size_arguments, .is_linear = true };
    struct lead lead = { 0 };
    struct handover arrival = request.handover;
    for (; lead.level < MOST_LEVELS && frame_at(&gathering, lead.level); lead.level++) {
        const struct clue_frame *frame = &frames[lead.level];
        if (!lead.needs_exact && ask_libraries(&gathering, lead.level))
            break;
        if (!dwarf_is_near(&gathering, lead.level))
            break;
        const struct flow_facts *facts = inquire_flow(frame->file, frame->offset, arrival);
        bool is_plain_product = size.is_linear && !size.addend;
        uint8_t size_arguments = is_plain_product ? 0 : size.parameters;
        restate(&size, facts);
        lead.file = frame->file;
        lead.size = size;
        if (!frame->has_twins_dwarf)
            add_leads(clue, facts, lead, size_arguments);
        if (!facts->handover.way || is_plainly_typed(clue, size))
            break;
        lead.needs_exact |= facts->carves || (facts->keeps && !size.is_linear && facts->hands_over_untyped);
        lead.header += facts->handover.offset;
        lead.header_varies |= facts->handover.offset_varies;
        size.addend -= facts->handover.offset;
        arrival = (struct handover){ .way = facts->handover.way, .argument = facts->handover.argument };
    }
    return gathering.used;
}
