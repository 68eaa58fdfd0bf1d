/* Says which blocks belong to a vendor library.
 *
 * A vendor library is one that the user cannot mend, and whose own leaks are therefore set apart from the
 * program's: a GPU's driver or runtime, an MPI implementation, or any library that the user names. While
 * the program runs, the runtime marks sites by the library that allocated them. This file adds the cases
 * that need function names or later options: CUDA's runtime linked into an executable, and libraries that
 * are named after the run. */
#pragma once

#include "base/text.h"
#include "recording/reader.h"

struct vendor_options {
    struct words libraries;
    bool shown;
};

/* What hides a vendor's block, as users see it. */
extern const char vendor_label[];

/* The libraries as patterns of file names, separated by commas. The caller frees it. */
char *vendor_patterns(const struct vendor_options *options);
bool vendor_owns_stack(struct recording *recording, const struct vendor_options *options, uint32_t stack,
                       enum memory_space space);
/* Whether the frame is in a driver or in CUDA's runtime or headers, and so is not the place of a call. */
bool vendor_has_frame(const struct stack_frame *frame);
