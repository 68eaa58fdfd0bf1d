/* A label is what a pointer is called within its block or its root, such as ".audit" ".head", and whether it
 * owns what it points to. Millions of pointers share a few hundred labels. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "symbols/layouts/layout.h"

enum label_claim {
    CLAIM_OWNS,
    /* These two own a block only if no earlier kind does, so that the tree does not depend on where a thread
     * happens to be. The first is a local variable that is a plain pointer. The second is a parameter, a
     * reference, or a word of a stack or a register that no variable is known to be in. */
    CLAIM_LOCAL,
    CLAIM_PASSING,
    CLAIM_NONE,
};

struct label_step {
    const char *text;
    const char *type;  /* As declared, or NULL. */
    const char *scope; /* Of a variable: its function, or its library; or NULL. */
    uint64_t key;      /* Equal for steps that are to share a row. */
};

struct label {
    enum label_claim claim;
    enum word_kind kind;
    uint32_t step_count;
    const struct label_step *steps;
    const char *member; /* "Folder.files", or NULL. */
    /* The part that declares the pointer, if any. */
    const struct layout *layout;
    const struct layout_part *part;
};

/* The label that has no steps: a pointer that leads on within the same row. */
enum { LABEL_PLAIN = 0, MOST_CHOICES = 6 };

/* Works with SCOPED(drop_labels). */
struct labels {
    VECTOR(struct label) all;
    struct map numbers;
    struct arena arena;
};

/* A word in a union may be any of several members. */
struct label_choices {
    uint32_t count;
    uint32_t labels[MOST_CHOICES];
};

struct labels labels_new(void);
void drop_labels(struct labels *labels);

/* Whether the pointer may be a counted reference. One that a closure has captured is to the start of the
 * counts. */
static inline bool label_counts(const struct label *label, uint32_t inside)
{
    return label->kind == WORD_COUNTED || (label->kind == WORD_CLOSURE && !inside);
}

/* Each of these gives another label, which starts with the steps of `base`. The texts are copied. */
uint32_t label_with_step(struct labels *labels, uint32_t base, struct label_step step);
uint32_t label_with_offset(struct labels *labels, uint32_t base, uint64_t offset);
uint32_t label_with_element(struct labels *labels, uint32_t base);
uint32_t label_with_claim(struct labels *labels, uint32_t base, enum label_claim claim);
/* The steps that all the choices start with. */
uint32_t label_in_common(struct labels *labels, const struct label_choices *choices);

/* What the word at an offset of an object may be. If `is_sure`, a word that the layout has no pointer in
 * owns nothing; otherwise it goes by its offset. */
struct label_choices labels_of_word(struct labels *labels, uint32_t base, const struct layout *layout,
                                    uint64_t offset, bool is_sure);
