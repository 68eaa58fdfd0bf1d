/* Carries out a patch set (ledger/patches.h) in two steps, so that the runtime can start in between. */
#pragma once

#include <link.h>

#include "ledger/patches.h"
#include "runtime/core/list.h"
#include "runtime/hooks/entries.h"

/* May be NULL unless the runtime is injected. */
typedef entry_observer *observer_finder(const char *name);

/* Builds the trampolines and the stubs near the object, and from then on linking_next finds the trampolines.
 * The program's code is not touched. False if there is no memory within reach. */
bool patches_prepare(const struct patch_set *set, const struct link_map *object,
                     observer_finder *find_observer, struct range *stubs);
/* Of struct placed_patch. */
const struct list *patches_placed(void);
/* Tells the supervisor what the set lacks. */
void patches_log(const struct patch_set *set);
/* Writes those that have been prepared since the last call. No other thread may be running that code. */
bool patches_write(void);

/* In a preloaded runtime: asks the supervisor for the executable's set, if that shows a need, and prepares
 * it. The second call writes it, and does the same for each library if the user has named functions. */
void patches_prepare_program(void);
void install_patches(void);
