#include "supervisor/owners/labels.h"

#include "base/scoped.h"

#include <inttypes.h>

enum { WORD = 8, DEEPEST_NESTING = 16, FURTHEST_OFFSET = 4096 };

/* What the keys of `numbers` start with. */
enum { WITH_STEP = 1, WITH_OFFSET, WITH_CLAIM, WITH_PART, WITH_FEWER_STEPS };

struct labels labels_new(void)
{
    struct labels labels = { 0 };
    VECTOR_PUSH(&labels.all, (struct label){ .kind = WORD_UNIQUE });
    return labels;
}

void drop_labels(struct labels *labels)
{
    free(labels->all.items);
    map_clear(&labels->numbers);
    arena_clear(&labels->arena);
}

/* Leaves the label's number in `number`. Returns a copy of `base` with room for more steps, for the caller to
 * change; or NULL if the label exists. */
static struct label *derive(struct labels *labels, uint32_t base, uint64_t how, uint64_t detail,
                            size_t more_steps, uint32_t *number)
{
    uint64_t *known = map_slot(&labels->numbers, hash_step(hash_step(how, base), detail));
    bool is_new = !*known;
    if (is_new)
        *known = labels->all.count;
    *number = (uint32_t)*known;
    if (!is_new)
        return NULL;
    struct label label = labels->all.items[base];
    if (more_steps) {
        struct label_step *steps =
            arena_allocate(&labels->arena, (label.step_count + more_steps) * sizeof *steps);
        for (size_t i = 0; i < label.step_count; i++)
            steps[i] = label.steps[i];
        label.steps = steps;
    }
    VECTOR_PUSH(&labels->all, label);
    return &labels->all.items[*number];
}

static void add_step(struct labels *labels, struct label *label, struct label_step step)
{
    ((struct label_step *)label->steps)[label->step_count++] =
        (struct label_step){ arena_text(&labels->arena, step.text),
                             step.type && *step.type ? arena_text(&labels->arena, step.type) : NULL,
                             arena_text(&labels->arena, step.scope), hash_text(step.key, step.text) };
}

uint32_t label_with_step(struct labels *labels, uint32_t base, struct label_step step)
{
    uint32_t number;
    struct label *label =
        derive(labels, base, WITH_STEP, hash_text(hash_text(step.key, step.text), step.type), 1, &number);
    if (label) {
        add_step(labels, label, step);
        label->kind = WORD_BYTES;
        label->part = NULL;
    }
    return number;
}

uint32_t label_with_element(struct labels *labels, uint32_t base)
{
    return label_with_step(labels, base, (struct label_step){ .text = "[]" });
}

uint32_t label_with_offset(struct labels *labels, uint32_t base, uint64_t offset)
{
    if (offset >= FURTHEST_OFFSET)
        return label_with_element(labels, base);
    uint32_t number;
    struct label *label = derive(labels, base, WITH_OFFSET, offset, 1, &number);
    if (label) {
        SCOPED(drop_memory) char *text = xasprintf("+%" PRIu64, offset);
        add_step(labels, label, (struct label_step){ .text = text });
        label->kind = WORD_BYTES;
        label->part = NULL;
    }
    return number;
}

uint32_t label_with_claim(struct labels *labels, uint32_t base, enum label_claim claim)
{
    uint32_t number = base;
    struct label *label =
        labels->all.items[base].claim == claim ? NULL : derive(labels, base, WITH_CLAIM, claim, 0, &number);
    if (label)
        label->claim = claim;
    return number;
}

uint32_t label_in_common(struct labels *labels, const struct label_choices *choices)
{
    const struct label *first = &labels->all.items[choices->labels[0]];
    uint32_t common = first->step_count;
    for (size_t i = 1; i < choices->count; i++) {
        const struct label *other = &labels->all.items[choices->labels[i]];
        uint32_t same = 0;
        while (same < common && same < other->step_count && first->steps[same].key == other->steps[same].key)
            same++;
        common = same;
    }
    uint32_t number;
    struct label *label = derive(labels, choices->labels[0], WITH_FEWER_STEPS, common, 0, &number);
    if (label)
        *label = (struct label){ .kind = WORD_BYTES, .step_count = common, .steps = label->steps };
    return number;
}

static uint32_t label_with_part(struct labels *labels, uint32_t base, const struct layout *layout,
                                const struct layout_part *part)
{
    uint32_t number;
    struct label *label = derive(labels, base, WITH_PART, (uintptr_t)part, part->steps.count, &number);
    if (!label)
        return number;
    VECTOR_EACH (step, &part->steps)
        add_step(labels, label, (struct label_step){ .text = step->text, .type = step->type });
    label->kind = part->kind;
    label->claim = part->kind < WORD_BYTES ? CLAIM_NONE : CLAIM_OWNS;
    label->member = *part->member ? part->member : label->member;
    label->layout = layout;
    label->part = part;
    return number;
}

struct search {
    struct labels *labels;
    struct label_choices choices;
    int rank; /* Of those so far. */
    bool is_sure;
};

/* In a union, a pointer comes before plain storage, and that before what owns nothing. */
static void offer(struct search *search, uint32_t number)
{
    const struct label *label = &search->labels->all.items[number];
    int rank = label->claim == CLAIM_NONE ? 1 + (label->part != NULL) : label->kind == WORD_BYTES ? 3 : 4;
    if (rank > search->rank)
        search->choices.count = 0;
    if (rank > search->rank || (rank == search->rank && rank == 4 && search->choices.count < MOST_CHOICES))
        search->choices.labels[search->choices.count++] = number;
    search->rank = rank > search->rank ? rank : search->rank;
}

static void search_layout(struct search *search, uint32_t base, const struct layout *layout, uint64_t offset,
                          unsigned depth)
{
    struct labels *labels = search->labels;
    bool is_covered = false;
    VECTOR_EACH (part, &layout->parts) {
        /* In a packed record, a pointer may start in the middle of a word. */
        if (offset + WORD <= part->start || offset >= part->end ||
            (offset > part->start && part->end - offset < WORD))
            continue;
        is_covered = true;
        uint32_t label = label_with_part(labels, base, layout, part);
        const struct layout *element =
            part->kind == WORD_NESTED && depth < DEEPEST_NESTING ? layout_of_target(layout, part) : NULL;
        if (element && element->size && offset >= part->start)
            search_layout(search, label, element, (offset - part->start) % element->size, depth + 1);
        else
            offer(search, label);
    }
    if (is_covered)
        return;
    uint32_t label = layout->size > WORD ? label_with_offset(labels, base, offset) : base;
    bool may_own = !search->is_sure || layout->is_partial || layout->form == LAYOUT_TEXT;
    offer(search, may_own ? label : label_with_claim(labels, label, CLAIM_NONE));
}

struct label_choices labels_of_word(struct labels *labels, uint32_t base, const struct layout *layout,
                                    uint64_t offset, bool is_sure)
{
    struct search search = { .labels = labels, .is_sure = is_sure };
    search_layout(&search, base, layout, offset, 0);
    if (!is_sure && labels->all.items[search.choices.labels[0]].kind == WORD_NUMBER)
        search.choices.labels[0] = label_with_offset(labels, base, offset);
    return search.choices;
}
