/* The things that one process's samples are charged to: heap sites, globals, functions and stacks. */
#pragma once

#include "ledger/heat.h"
#include "recording/heat_records.h"
#include "supervisor/image/image.h"

struct heat_object {
    struct heat_object_record record;
    uint64_t lowest, highest; /* Of the addresses seen, for one whose size is not known. */
    uint64_t weight;
    char *text; /* Owns the name, if that is not a symbol's. */
    bool has_looked_for_source;
};

struct heat_objects {
    VECTOR(struct heat_object) items;
    struct map numbers;
    struct map held; /* By context, the most that its row is known to have held. */
    VECTOR(uint32_t) fresh_contexts;
};

/* NULL if the address is in nothing that is known. `offset` gets its place in that, or stays as it is. */
struct heat_object *heat_object_at(struct heat_objects *objects, struct process_image *image,
                                   const struct heat_place *place, uint64_t address, bool is_code,
                                   uint64_t *offset);
/* After each batch of samples. */
void heat_objects_note_held(struct heat_objects *objects, struct process_image *image);
/* Source lines are looked up for those that weigh more than `notable`. */
void heat_objects_write(struct heat_objects *objects, struct process_image *image, uint64_t notable);
void heat_objects_clear(struct heat_objects *objects);
