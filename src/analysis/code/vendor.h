/* Says which blocks a GPU vendor's code allocated for itself. The runtime has decided by library; this adds
 * what takes names: CUDA's runtime inside an executable, and libraries that the user names after the run. */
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
