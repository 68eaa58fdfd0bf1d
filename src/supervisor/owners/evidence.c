#include "supervisor/owners/evidence.h"

#include "base/scoped.h"
#include "base/text.h"
#include "recording/reader.h"
#include "supervisor/image/catalog.h"
#include "supervisor/image/typing.h"
#include "symbols/inquiry.h"

enum { WORD = 8, FURTHEST_BASE = 4096, CLOSURE_FRAMES = 4, FEWEST_IN_GUESSED_ARRAY = 3 };

static struct judgement judgement_of(struct evidence *evidence, struct reading reading,
                                     enum confidence confidence)
{
    uint64_t flags = reading.way | reading.repeats << 2 | reading.is_sure << 3 | reading.is_container << 4 |
                     reading.is_counted << 5 | (uint64_t)reading.base << 6;
    uint64_t *number = map_slot(
        &evidence->numbers,
        hash_text(hash_step(hash_step(flags, (uintptr_t)reading.layout), reading.family), reading.type));
    if (!*number) {
        *number = evidence->readings.count;
        reading.type = reading.type && *reading.type ? arena_text(&evidence->texts, reading.type) : NULL;
        VECTOR_PUSH(&evidence->readings, reading);
    }
    return (struct judgement){ (uint32_t)*number, confidence };
}

/* How much larger than what was asked for a block may be. glibc gives at least 24 bytes, rounds up by 16, and
 * adds a rest that is too small for a chunk. A mapped chunk is of whole pages. */
static uint64_t slack_of(const struct evidence *evidence, const struct graph_block *block)
{
    enum { MOST_IN_ARENA = 39, LEAST_MAPPED = 128 << 10, MOST_IN_MAPPING = 4096 + MOST_IN_ARENA };
    return !evidence->graph->is_inspected ? 0 : block->size < LEAST_MAPPED ? MOST_IN_ARENA : MOST_IN_MAPPING;
}

/* The rest is seldom added, and a type is named only for a block that it fits closely. */
static bool has_size(const struct evidence *evidence, const struct graph_block *block, uint64_t size)
{
    enum { SMALLEST = 24, UNIT = 16 };
    uint64_t usable = size <= SMALLEST ? SMALLEST : (size - WORD + UNIT - 1) / UNIT * UNIT + WORD;
    return block->size == size ||
           (evidence->graph->is_inspected && block->size >= size &&
            block->size - usable <= (block->size < 128 << 10 ? UNIT : slack_of(evidence, block)));
}

static bool has_whole_elements(const struct evidence *evidence, const struct graph_block *block,
                               uint64_t base, uint64_t size)
{
    return (block->size - base) % size <= slack_of(evidence, block);
}

/* Units describe one type a little differently, so its layouts differ where its name does not. */
static uint64_t family_of(const struct layout *layout)
{
    return hash_text(hash_step(layout->form, layout->size), layout->name);
}

static struct reading one_object(const struct layout *layout, uint64_t base)
{
    return (struct reading){ READ_BY_LAYOUT,       layout,
                             (uint32_t)base,       .is_sure = true,
                             .type = layout->name, .family = family_of(layout) };
}

static struct judgement as_array(struct evidence *evidence, const struct layout *layout, uint64_t base,
                                 bool is_sure, enum confidence confidence)
{
    SCOPED(drop_memory) char *type = *layout->name ? xasprintf("%s[]", layout->name) : NULL;
    return judgement_of(evidence,
                        (struct reading){ READ_BY_LAYOUT, layout, (uint32_t)base, .repeats = true,
                                          .is_sure = is_sure, .type = type,
                                          .family = hash_step(family_of(layout), 1) },
                        confidence);
}

/* The object is only some part of the block, whose own type is not known. */
static struct judgement as_part(struct evidence *evidence, const struct layout *layout, uint64_t base)
{
    struct reading reading = one_object(layout, base);
    reading.is_sure = false;
    reading.type = NULL;
    return judgement_of(evidence, reading, CONFIDENCE_GUESS);
}

/* make_shared and Rc put the object last. Where the block's size is not exact, their counts take 16 bytes,
 * unless a pointer to the object says otherwise. */
static struct judgement after_counts(struct evidence *evidence, const struct layout *layout, uint64_t size,
                                     uint32_t inside)
{
    uint64_t base = !evidence->graph->is_inspected ? (size - layout->size) / WORD * WORD
                    : inside                       ? inside
                                                   : 2 * WORD;
    struct reading reading = one_object(layout, base);
    reading.is_counted = true;
    return judgement_of(evidence, reading, CONFIDENCE_AGREES);
}

static const struct type_record *site_type(const struct evidence *evidence, const struct graph_block *block)
{
    return recording_type(evidence->recording, evidence->graph->sites.items[block->site].traits.type);
}

/* A container's block has the container's name as its type. */
static bool is_container(const struct evidence *evidence, const struct graph_block *block)
{
    static const char *const others[] = { "std::", "String", "HashMap<", "BTreeMap<", NULL };
    const struct type_record *type = site_type(evidence, block);
    return evidence->graph->sites.items[block->site].traits.evidence == EVIDENCE_LIBRARY && type->name &&
           !text_ends_with(type->name, "[]") && (type->element || text_starts_with_any(type->name, others));
}

static const struct layout *layout_of_type(const struct evidence *evidence, const struct type_record *type)
{
    const struct layout *layout = type->size && type->name && !text_ends_with(type->name, "*")
                                      ? layout_of_name(typing_file(evidence->catalog, type->id), type->name)
                                      : NULL;
    return layout && layout->size == type->size ? layout : NULL;
}

/* With no type, blocks of one size from one line are taken to be of a kind. */
static struct judgement without_layout(struct evidence *evidence, const struct graph_block *block,
                                       enum reading_way way, const char *type)
{
    const struct graph_site *site = &evidence->graph->sites.items[block->site];
    uint64_t family =
        type ? hash_text(0, type) : hash_step(site->line, site->traits.sizes_vary ? 0 : block->size);
    return judgement_of(
        evidence,
        (struct reading){ way, .type = type, .is_container = way == READ_AS_INSIDES, .family = family },
        CONFIDENCE_NONE);
}

static struct judgement by_site(struct evidence *evidence, const struct graph_block *block)
{
    static const char *const counted[] = { "Rc<", "Arc<", NULL };
    const struct type_record *type = site_type(evidence, block);
    const struct type_record *element = recording_type(evidence->recording, type->element);
    const struct layout *layout = layout_of_type(evidence, type->element ? element : type);
    if (layout && type->is_sequence && block->size % layout->size == 0 && layout->form != LAYOUT_TEXT)
        return as_array(evidence, layout, 0, true,
                        is_container(evidence, block) ? CONFIDENCE_GUESS : CONFIDENCE_FITS);
    if (layout && type->element && block->size > layout->size && text_starts_with_any(type->name, counted))
        return after_counts(evidence, layout, block->size, 0);
    if (layout && !type->element && !is_container(evidence, block) &&
        (block->size == layout->size || (layout->is_open && block->size > layout->size)))
        return judgement_of(evidence, one_object(layout, 0), CONFIDENCE_FITS);
    if (type->is_sequence && element->name)
        return without_layout(evidence, block, READ_AS_POINTERS, type->name);
    return without_layout(evidence, block, is_container(evidence, block) ? READ_AS_INSIDES : READ_BY_OFFSET,
                          type->name);
}

/* Reading 0 if the block has none that is known. */
static struct judgement by_vtable(struct evidence *evidence, const struct graph_block *block)
{
    static const char *const counts[] = { "std::_Sp_counted", "std::__shared_ptr_", NULL };
    const struct graph_vtable *vtable =
        block->reading ? &evidence->graph->vtables.items[block->reading - 1] : NULL;
    const struct graph_module *module = graph_module(evidence->graph, vtable ? vtable->module : 0);
    const struct shape *shape =
        vtable && module->file ? inquire_vtable(module->file, vtable->address - module->bias) : NULL;
    if (!shape)
        return (struct judgement){ 0 };
    if (text_starts_with(shape->name, "std::__function::"))
        return without_layout(evidence, block, READ_AS_INSIDES, NULL);
    bool has_object = shape->kind == SHAPE_NODE;
    bool is_counts = !has_object && text_starts_with_any(shape->name, counts);
    const struct layout *layout = is_counts ? NULL : layout_of_name(module->file, shape->name);
    if (layout && has_object && layout->size < block->size)
        return after_counts(evidence, layout, block->size, 0);
    if (layout && !has_object && layout->size <= block->size)
        return has_size(evidence, block, layout->size)
                   ? judgement_of(evidence, one_object(layout, 0), CONFIDENCE_AGREES)
                   : as_part(evidence, layout, 0);
    return judgement_of(evidence,
                        (struct reading){ is_counts ? READ_AS_INSIDES : READ_BY_OFFSET,
                                          .is_container = is_counts, .is_counted = is_counts || has_object,
                                          .type = is_counts ? NULL : shape->name,
                                          .family = hash_text(0, shape->name) },
                        CONFIDENCE_NONE);
}

struct judgement evidence_of_block(struct evidence *evidence, const struct graph_block *block)
{
    struct judgement vtable = by_vtable(evidence, block);
    if (vtable.confidence == CONFIDENCE_AGREES) {
        /* It may be the one element of a vector, which the vector's own pointer will tell. */
        vtable.confidence = site_type(evidence, block)->is_sequence ? CONFIDENCE_GUESS : CONFIDENCE_AGREES;
        return vtable;
    }
    struct judgement site = by_site(evidence, block);
    return vtable.reading && site.confidence <= vtable.confidence ? vtable : site;
}

static struct judgement of_container(struct evidence *evidence, const struct graph_block *block,
                                     const struct layout *layout, uint32_t inside)
{
    bool fits = layout->form == LAYOUT_NODE ? !inside && block->size >= layout->size : inside <= block->size;
    uint32_t base = layout->form == LAYOUT_TABLE ? inside % layout->size : layout->size > 1 ? inside : 0;
    if (!fits || base >= FURTHEST_BASE ||
        (layout->form == LAYOUT_ELEMENTS && !base && !has_whole_elements(evidence, block, 0, layout->size)))
        return (struct judgement){ 0 };
    struct reading reading = one_object(layout, base);
    reading.repeats = layout->form != LAYOUT_NODE;
    reading.is_container = true;
    return judgement_of(evidence, reading, CONFIDENCE_AGREES);
}

static struct judgement of_closure(struct evidence *evidence, const struct graph_block *block)
{
    struct stack_walk walk =
        recording_walk(evidence->recording, evidence->graph->sites.items[block->site].traits.stack);
    for (uint32_t frame, left = CLOSURE_FRAMES; left-- && (frame = stack_walk_next_id(&walk));) {
        struct clue_frame code = catalog_code_at(evidence->catalog, frame);
        const struct layout *layout = layout_of_closure(code.file, code.offset);
        if (layout && layout->size == block->size) {
            struct reading reading = one_object(layout, 0);
            reading.is_container = true;
            reading.family = layout->key;
            return judgement_of(evidence, reading, CONFIDENCE_AGREES);
        }
    }
    return evidence_of_block(evidence, block);
}

/* A `char *` may point to anything, so its block is called text only if it has no pointers. */
static const char *text_type(const struct evidence *evidence, const struct graph_block *block,
                             const struct layout *layout, uint32_t inside)
{
    const char *inferred = site_type(evidence, block)->name;
    return inferred || inside || strcmp(layout->name, "char") != 0 ? inferred : "char[]";
}

/* Only the pointer says what the block is. */
static struct judgement as_declared(struct evidence *evidence, const struct graph_block *block,
                                    const struct label *label, const struct layout *layout, uint32_t inside)
{
    uint64_t rest = block->size - inside;
    bool is_alone = label->kind != WORD_POINTER || !site_type(evidence, block)->name;
    enum confidence confidence = is_alone ? CONFIDENCE_FITS : CONFIDENCE_GUESS;
    if (layout->form == LAYOUT_TEXT)
        return judgement_of(evidence,
                            (struct reading){ READ_AS_POINTERS, .family = family_of(layout),
                                              .type = block[0].first_pointer == block[1].first_pointer
                                                          ? text_type(evidence, block, layout, inside)
                                                          : NULL },
                            CONFIDENCE_GUESS);
    if ((label->part->is_array || (!inside && text_ends_with(layout->name, "*"))) && inside <= block->size &&
        has_whole_elements(evidence, block, inside, layout->size) && inside < FURTHEST_BASE)
        return as_array(evidence, layout, inside, true, CONFIDENCE_FITS);
    if (!inside &&
        (has_size(evidence, block, layout->size) || (layout->is_open && block->size + WORD >= layout->size)))
        return judgement_of(evidence, one_object(layout, 0), confidence);
    if (inside > block->size || rest < layout->size)
        return (struct judgement){ 0 };
    if (label->kind == WORD_COUNTED && inside && inside <= 4 * WORD &&
        rest < layout->size + WORD + slack_of(evidence, block))
        return after_counts(evidence, layout, block->size, inside);
    /* new[] puts the count before objects that have a destructor. */
    if ((inside == WORD || inside == 2 * WORD) && site_type(evidence, block)->is_sequence &&
        rest % layout->size == 0)
        return as_array(evidence, layout, inside, true, CONFIDENCE_FITS);
    /* A record that starts with another may happen to be twice its size. */
    if (inside % layout->size == 0 && has_whole_elements(evidence, block, 0, layout->size) &&
        (!layout->is_record || block->size / layout->size >= FEWEST_IN_GUESSED_ARRAY))
        return as_array(evidence, layout, 0, !layout->is_record, CONFIDENCE_GUESS);
    return inside < FURTHEST_BASE ? as_part(evidence, layout, inside) : evidence_of_block(evidence, block);
}

/* Objects of several classes that are held as one base class form one structure. */
static struct judgement in_family(struct evidence *evidence, struct judgement judgement,
                                  const struct layout *declared)
{
    struct reading reading = evidence->readings.items[judgement.reading];
    if (!declared->is_record || reading.repeats || reading.is_container)
        return judgement;
    reading.family = family_of(declared);
    return judgement_of(evidence, reading, judgement.confidence);
}

struct judgement evidence_of_pointer(struct evidence *evidence, const struct graph_block *block,
                                     const struct label *label, uint32_t inside)
{
    const struct layout *layout = !label->part || label->kind == WORD_NESTED ? NULL
                                  : label->kind == WORD_LINK                 ? label->layout
                                                             : layout_of_target(label->layout, label->part);
    if (label->kind == WORD_CLOSURE && !inside)
        return of_closure(evidence, block);
    if (!layout || !layout->size)
        return evidence_of_block(evidence, block);
    if (layout->form >= LAYOUT_NODE)
        return of_container(evidence, block, layout, inside);
    struct judgement own = evidence_of_block(evidence, block);
    const struct reading *reading = &evidence->readings.items[own.reading];
    if (evidence->graph->is_inspected && reading->is_counted && reading->layout && inside > reading->base &&
        inside <= 4 * WORD && label->kind == WORD_COUNTED && family_of(reading->layout) == family_of(layout))
        return after_counts(evidence, layout, block->size, inside);
    if (reading->layout && family_of(reading->layout) == family_of(layout) &&
        own.confidence >= CONFIDENCE_FITS)
        return (struct judgement){ own.reading, CONFIDENCE_AGREES };
    if (own.confidence >= CONFIDENCE_FITS && (block->reading || label->kind == WORD_POINTER))
        return in_family(evidence, (struct judgement){ own.reading, CONFIDENCE_FITS }, layout);
    return as_declared(evidence, block, label, layout, inside);
}

void drop_evidence(struct evidence *evidence)
{
    free(evidence->readings.items);
    map_clear(&evidence->numbers);
    arena_clear(&evidence->texts);
}
