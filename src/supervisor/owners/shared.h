/* Puts the blocks that several members or roots hold into groups, and names each group after its holders.
 *
 * A block goes with the holder that is the fewest pointers from a root, so a database stays with the variable
 * that it was made for, though every connection points to it too. The two ends of one list, or an index over
 * the same nodes, make one group. Whatever in a group is pointed to from outside it becomes a shared group
 * of its own there, so the members of a group retain only what they alone hold.
 *
 * The blocks that nothing owns are grouped in the same way, by the words that point to them all the same. */
#pragma once

#include "supervisor/owners/owner_tree.h"

/* Set the first four, and zero the rest. Works with SCOPED(drop_sharing). */
struct sharing {
    struct owner_tree *tree;
    uint32_t parent;
    uint32_t position; /* Of the blocks, until they are in groups. */
    struct block_span span;
    VECTOR(struct holder) holders;
    struct map holder_numbers;
    VECTOR(struct way_in) ways;
    VECTOR(struct shared_group) groups;
    struct map group_numbers;
};

/* These three note the pointers that lead into the span: those that the parent has passed to a child, those
 * in blocks that have their last positions, and those in roots. */
void sharing_add_strand(struct sharing *sharing, const struct strand *strand);
void sharing_add_blocks(struct sharing *sharing, struct block_span blocks);
void sharing_add_roots(struct sharing *sharing);

/* Adds the groups to the tree, with all that is under them. */
void sharing_divide(struct sharing *sharing, unsigned depth);
void drop_sharing(struct sharing *sharing);
