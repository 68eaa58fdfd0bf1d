#include "symbols/types/choice.h"

#include "base/text.h"

/* From worst to best. */
enum fit {
    FIT_NONE,
    FIT_HEADER, /* There is room for it, and nothing says what the rest is. */
    FIT_BYTES,
    FIT_SCALARS,
    FIT_ARRAY,
    FIT_TRAILER, /* One object, and data that the code has put after it. */
    FIT_ALTERNATIVE,
    FIT_EXACT,
};

enum { LARGEST_SURPLUS = 128 };

struct sizes {
    uint64_t least, stride;
};

static bool is_record(const struct shape *shape)
{
    return shape->kind == SHAPE_RECORD || shape->kind == SHAPE_UNION;
}

static enum fit fit_as_array(const struct lead *lead, struct sizes sizes)
{
    const struct shape *shape = lead->shape;
    if (sizes.least % shape->size || sizes.stride % shape->size)
        return FIT_NONE;
    return shape->kind == SHAPE_BYTE ? FIT_BYTES : is_record(shape) ? FIT_ARRAY : FIT_SCALARS;
}

/* The code multiplies a count by the size of the type. */
static bool is_counted(const struct lead *lead)
{
    return lead->size.scale && lead->shape->size && lead->size.scale % lead->shape->size == 0 &&
           lead->size.addend % lead->shape->size == 0;
}

/* Room for one byte or one pointer is the start of an array. */
static bool is_one_number(const struct lead *lead)
{
    return lead->shape->kind != SHAPE_BYTE && !lead->size.scale && !text_ends_with(lead->shape->name, "*");
}

/* Before an array that needs destructors, new[] keeps its length, padded to the alignment. */
static enum fit fit_after_new_array(const struct lead *lead, struct sizes sizes)
{
    uint64_t cookie = lead->candidate.offset;
    if (cookie &&
        (!is_record(lead->shape) || cookie != (lead->shape->alignment > 8 ? lead->shape->alignment : 8)))
        return FIT_NONE;
    if (sizes.least < cookie || lead->candidate.is_alternative)
        return FIT_NONE;
    return fit_as_array(lead, (struct sizes){ sizes.least - cookie, sizes.stride });
}

static enum fit fit_of_record(const struct lead *lead, struct sizes sizes)
{
    const struct shape *shape = lead->shape;
    struct size_form form = lead->size;
    if (shape->tail_offset && sizes.least >= shape->tail_offset &&
        (shape->tail_is_open || !is_counted(lead) || form.addend))
        return FIT_TRAILER;
    if (is_counted(lead))
        return fit_as_array(lead, sizes);
    if (sizes.least < shape->size)
        return FIT_NONE;
    if (lead->has_trailer || (form.scale && form.addend - shape->size < shape->size))
        return FIT_TRAILER;
    /* It may be only the start of a larger type. */
    if (lead->candidate.is_extended && !sizes.stride)
        return FIT_NONE;
    if (fit_as_array(lead, sizes))
        return form.is_linear && form.scale == 1 ? FIT_NONE : FIT_ARRAY;
    return form.scale && !form.is_linear && !lead->candidate.is_extended ? FIT_HEADER : FIT_NONE;
}

/* With no size to go by, only a type that no other extends is believed. */
static enum fit fit_after_unknown_header(const struct lead *lead, struct sizes sizes)
{
    const struct shape *shape = lead->shape;
    if (lead->needs_exact || lead->candidate.is_alternative || lead->candidate.is_extended)
        return FIT_NONE;
    if (shape->kind == SHAPE_BYTE)
        return FIT_BYTES;
    if (!is_record(shape) || sizes.least < (shape->tail_offset ? shape->tail_offset : shape->size))
        return FIT_NONE;
    return shape->tail_offset || (!sizes.stride && sizes.least - shape->size < LARGEST_SURPLUS &&
                                  !is_counted(lead) && sizes.least < 2 * shape->size + 16)
               ? FIT_TRAILER
               : FIT_NONE;
}

static enum fit fit_of(const struct clue *clue, const struct lead *lead, struct sizes sizes)
{
    const struct shape *shape = lead->shape;
    /* With no size to check, the object must be both built and held as this class. */
    if (!shape->size)
        return clue->kind == REQUEST_OBJECT && !lead->size.scale && lead->candidate.is_held &&
                       lead->candidate.source == SOURCE_CONSTRUCTOR
                   ? FIT_HEADER
                   : FIT_NONE;
    if (sizes.least < lead->header)
        return FIT_NONE;
    sizes.least -= lead->header;
    if (clue->kind == REQUEST_ARRAY && shape->kind != SHAPE_BYTE)
        return fit_after_new_array(lead, sizes);
    if (lead->candidate.offset)
        return FIT_NONE;
    if (lead->header_varies)
        return fit_after_unknown_header(lead, sizes);
    bool is_exact = !sizes.stride && sizes.least == shape->size;
    if (lead->candidate.is_alternative)
        return is_exact && is_record(shape) && clue->kind == REQUEST_BYTES ? FIT_ALTERNATIVE : FIT_NONE;
    bool is_new_expression = clue->kind == REQUEST_OBJECT && !lead->size.scale;
    if (is_exact &&
        (is_record(shape) ? !is_counted(lead) || shape->size == 1 : is_new_expression || is_one_number(lead)))
        return FIT_EXACT;
    if (is_new_expression || lead->needs_exact)
        return FIT_NONE;
    if (lead->is_asked_for && is_record(shape) && !sizes.stride &&
        sizes.least - shape->size < LARGEST_SURPLUS)
        return FIT_TRAILER;
    if (is_record(shape))
        return fit_of_record(lead, sizes);
    /* In a wrapper, a pointer to words is for clearing or for bookkeeping. */
    if (lead->is_weak && shape->kind != SHAPE_BYTE && !is_counted(lead))
        return FIT_NONE;
    return fit_as_array(lead, sizes);
}

static bool is_built(const struct lead *lead)
{
    return lead->candidate.source <= SOURCE_VTABLE;
}

/* Of two that fit equally well; NULL if they contradict each other. */
static const struct lead *better_of(const struct lead *first, const struct lead *second, enum fit fit)
{
    if (strcmp(first->shape->name, second->shape->name) == 0)
        return is_built(second) && !is_built(first) ? second : first;
    if (fit <= FIT_ARRAY && first->size.scale == first->shape->size &&
        second->size.scale != second->shape->size)
        return first;
    /* A union that is only a view of one of its members. */
    if (shape_starts_with(second->shape, first->shape))
        return second->shape->kind == SHAPE_UNION && first->shape->size == second->shape->size &&
                       fit == FIT_EXACT
                   ? first
                   : second;
    if (shape_starts_with(first->shape, second->shape))
        return first;
    if (is_built(first) != is_built(second))
        return is_built(first) ? first : second;
    if (is_record(first->shape) != is_record(second->shape))
        return is_record(first->shape) ? first : second;
    if (!is_record(first->shape))
        return second->shape->size > first->shape->size && is_counted(second) ? second : first;
    /* A wrapper's header is not what the block is for. */
    if (first->header != second->header)
        return second;
    return NULL;
}

/* A buffer of bytes is often viewed as words or records. It is made of those only if its size says so. */
static bool is_only_a_view(const struct clue *clue, const struct lead *lead, enum fit fit)
{
    bool size_says_so =
        fit >= FIT_ALTERNATIVE || is_counted(lead) ||
        (fit == FIT_TRAILER && lead->size.addend >= lead->shape->tail_offset && lead->size.addend);
    for (const struct lead *earlier = clue->leads.items; !size_says_so && earlier < lead; earlier++)
        if (earlier->shape->kind == SHAPE_BYTE && !earlier->is_weak && !earlier->candidate.offset &&
            earlier->header == lead->header)
            return true;
    return false;
}

/* Bytes in a function that returns void * say nothing. In one that returns char *, they are the last resort.
 */
static enum fit weighed(const struct clue *clue, const struct lead *lead, struct sizes sizes, bool allow_weak)
{
    enum fit fit = fit_of(clue, lead, sizes);
    if (is_only_a_view(clue, lead, fit))
        return FIT_NONE;
    bool asks_for_this = is_record(lead->shape) && (fit == FIT_EXACT ? !lead->size.scale : is_counted(lead));
    if (!lead->is_weak || asks_for_this)
        return fit;
    return allow_weak && !lead->candidate.in_wrapper && !lead->is_scratch ? fit : FIT_NONE;
}

static bool choose(const struct clue *clue, struct sizes sizes, bool allow_weak, struct choice *choice)
{
    enum fit best = FIT_NONE;
    bool is_contradicted = false;
    VECTOR_EACH (lead, &clue->leads) {
        enum fit fit = weighed(clue, lead, sizes, allow_weak);
        if (fit > best) {
            best = fit;
            choice->lead = lead;
            is_contradicted = false;
        } else if (fit && fit == best) {
            const struct lead *better = better_of(choice->lead, lead, fit);
            is_contradicted = !better || (is_contradicted && (better == choice->lead || !is_built(better)));
            choice->lead = better ? better : choice->lead;
        }
    }
    choice->is_array = best >= FIT_BYTES && best <= FIT_ARRAY;
    /* A record that does not fit may be the start of one that we have not seen; scalars are then its members.
     */
    VECTOR_EACH (lead, &clue->leads)
        is_contradicted |= best && !is_record(choice->lead->shape) && is_record(lead->shape) &&
                           !lead->is_weak && !lead->candidate.offset && !lead->candidate.is_alternative &&
                           lead->shape->size <= sizes.least &&
                           shape_starts_with(lead->shape, choice->lead->shape) &&
                           choice->lead->candidate.source == SOURCE_PARAMETER;
    if (is_contradicted)
        choice->lead = NULL;
    return best;
}

struct choice choice_make(const struct clue *clue, uint64_t least, uint64_t stride)
{
    if (clue->library_role)
        return (struct choice){ clue->leads.items, clue->library_role == ROLE_ARRAY };
    struct choice choice = { 0 };
    if (!choose(clue, (struct sizes){ least, stride }, false, &choice))
        choose(clue, (struct sizes){ least, stride }, true, &choice);
    return choice;
}

struct choice choice_with_vtable(const struct clue *clue, const struct lead *found, uint64_t least,
                                 uint64_t stride)
{
    const struct shape *shape = found->shape;
    struct choice inferred = choice_make(clue, least, stride);
    /* The object may be only a container's first element, or a record's first member. */
    if (inferred.lead && (clue->library_role || shape_starts_with(inferred.lead->shape, shape) ||
                          strcmp(inferred.lead->shape->name, shape->name) == 0))
        return (struct choice){ 0 };
    bool is_array = clue->kind == REQUEST_ARRAY;
    bool fits = is_array ? !shape->size || (least % shape->size == 0 && stride % shape->size == 0)
                         : !stride && (!shape->size || shape->size == least);
    return (struct choice){ fits ? found : NULL, is_array };
}
