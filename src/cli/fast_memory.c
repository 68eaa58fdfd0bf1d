#include "cli/fast_memory.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/scoped.h"
#include "placement/plan.h"
#include "placement/tier_spec.h"

#include <errno.h>
#include <inttypes.h>

struct error *fast_memory_prepare(const char *plan_path, const char *spec_text)
{
    if (!plan_path || !spec_text)
        return error_new("--place and --fast-memory go together");
    SCOPED(drop_memory) struct plan *plan = xcalloc(1, sizeof *plan);
    char failure[PLAN_FAILURE_SIZE];
    if (!plan_load(plan, plan_path, failure))
        return error_new("%s", failure);
    struct tier_spec spec;
    const char *cause = tier_spec_parse(&spec, spec_text);
    cause = cause ? cause : tier_spec_check(&spec, plan->budget);
    if (cause)
        return error_new("cannot use the fast memory %s: %s", spec_text, cause);
    /* The program may change its folder before it starts another. */
    SCOPED(drop_memory) char *plan_anywhere = realpath(plan_path, NULL);
    SCOPED(drop_memory) char *file = spec.kind == TIER_FILE ? realpath(spec.path, NULL) : NULL;
    SCOPED(drop_memory)
    char *spec_anywhere = file ? xasprintf("file:%s@%" PRIu64, file, spec.number) : xstrdup(spec_text);
    if (!plan_anywhere || setenv("MEMLOUPE_PLAN", plan_anywhere, true) != 0 ||
        setenv("MEMLOUPE_FAST_MEMORY", spec_anywhere, true) != 0)
        return error_errno(errno, "cannot pass %s on; it must be a file", plan_path);
    return NULL;
}
