/* All that can hide a finding: suppression files, a baseline, and the program's own suppressions.
 *
 * A suppression is a pattern that a person wrote, and hides every stack that it matches. A baseline is a
 * list that memloupe wrote, and hides only the leaks that were known then. The files given to `run` are
 * stored in the recording, so that later views judge as the run did. */
#pragma once

#include "analysis/code/vendor.h"
#include "analysis/rules/baseline.h"
#include "analysis/rules/suppressions.h"
#include "base/map.h"

/* What --errors-for-leak-kinds asks for. Without it, the errors are the definite and possible leaks. */
struct error_kinds {
    bool is_chosen;
    unsigned kinds;
};

/* A zeroed one hides only what programs ask for themselves. Works with SCOPED(rules_clear). */
struct rules {
    struct suppressions suppressions;
    struct baseline baseline;
    struct vendor_options vendor; /* Borrowed. */
    struct error_kinds errors;
    struct map parsed; /* From the hash of each text that was parsed, to a program's struct suppressions. */
};

/* A text that was added before is passed over. */
struct error *rules_add(struct rules *rules, const struct rules_record *file);
/* Adds the files that were given to `run`. */
struct error *rules_add_stored(struct rules *rules, struct recording *recording);
/* What a process's __lsan_default_suppressions() returned, or NULL. */
const struct suppressions *rules_of_program(struct rules *rules, struct recording *recording,
                                            uint32_t process);
void rules_clear(struct rules *rules);
