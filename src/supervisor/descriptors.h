/* Lets go of the descriptors that memloupe shares with the program. The reader of a pipe sees its end, and
 * its writer gets EPIPE, only when no process at all has the other side. */
#pragma once

#include <stddef.h>

/* For a helper process, which needs only these. */
void descriptors_close_all_but(const int *kept, size_t count);

/* Drops those that exec has passed on, except standard error and any that one of the `outputs`, such as
 * /dev/fd/3, leads to. An output may be NULL. */
void descriptors_drop_inherited(const char *const *outputs, size_t count);

/* Leaves /dev/null in its place, so that no file of ours is taken for a standard stream. */
void descriptors_blank(int number);
