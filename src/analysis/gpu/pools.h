/* Knows the memory that frameworks take from a device and keep until exit on purpose.
 *
 * PyTorch, CuPy and JAX serve arrays from pools, and keep workspaces for NVIDIA's libraries. A block is such
 * a pool's if, from the driver outwards, the first frame that is not NVIDIA's or the system's is the
 * framework's own. So a call of cudaMalloc by the user's code stays the user's, even where the framework has
 * called that. */
#pragma once

#include "recording/reader.h"

/* What hides such a block, as users see it. */
extern const char pool_label[];

/* The name of the framework that keeps the device blocks of this stack, or NULL. */
const char *pool_of_stack(struct recording *recording, uint32_t stack);
/* The same for the code of one frame. */
const char *pool_of_frame(const struct stack_frame *frame);
