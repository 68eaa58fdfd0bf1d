/* Gives blocks their types, and writes each type to the recording when it is first used.
 * A clue stands for what a stack's code says; the sizes that were seen then decide. */
#pragma once

#include "ledger/functions.h"
#include "recording/type_records.h"

#include <stddef.h>

struct catalog;
struct layout;
struct path_step;
struct recording;
struct symbol_file;
struct typist;

/* The catalog keeps one. Unless it `infers`, only blocks that the program names have types. */
struct typist *typist_new(struct recording *recording, bool infers);
void typist_free(struct typist *typist);

/* For the stack whose frames are `path`, outermost first. 0 if its code says nothing. */
uint32_t typing_clue(struct catalog *catalog, enum ledger_function function, const struct path_step *path,
                     size_t length);

/* Once in a run, gives this process a notice if types are missing for want of a decoder. */
void typing_explain_unknown(struct catalog *catalog, uint32_t process);

/* Every block of a site had `least` bytes plus a multiple of `stride`; with no stride, exactly `least`. */
struct seen_sizes {
    uint64_t least, stride;
};

struct typing {
    uint32_t type; /* 0 is unknown. */
    enum type_evidence evidence;
};

/* Called for each of perhaps a million sites while the user waits. */
struct typing typing_decide(struct catalog *catalog, uint32_t clue, struct seen_sizes sizes);
/* For one block of a stack that has been named. It examines the code even if the typist does not infer. */
struct typing typing_of_stack(struct catalog *catalog, enum ledger_function function, uint32_t stack,
                              uint64_t size);
/* For blocks that the program has named, from code in this module. */
struct typing typing_of_name(struct catalog *catalog, uint32_t module, const char *name,
                             struct seen_sizes sizes);
/* For blocks whose first word points to this offset of a module. Unknown if no vtable is there. */
struct typing typing_of_vtable(struct catalog *catalog, uint32_t module, uint64_t offset, uint32_t clue,
                               struct seen_sizes sizes);
/* For objects whose interpreter says what they are. */
struct typing typing_of_object(struct catalog *catalog, const char *name);
/* The type of objects that have this layout, or 0. */
uint32_t typing_of_layout(struct catalog *catalog, const struct layout *layout);
/* The file that describes a type. */
struct symbol_file *typing_file(struct catalog *catalog, uint32_t type);
