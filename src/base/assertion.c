#include "base/assertion.h"

#include <stdio.h>
#include <stdlib.h>

void assertion_fail(const char *condition, const char *file, int line)
{
    fprintf(stderr, "memloupe: internal error at %s:%d: %s does not hold\n", file, line, condition);
    abort();
}
