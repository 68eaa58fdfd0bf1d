#include "placement/plan.h"

#include "base/memory.h"
#include "target.h"

static void require_inside(const struct plan *plan, struct plan_slice slice)
{
    if (slice.count && slice.first + slice.count > plan->span_count)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = xasprintf("%.*s", (int)size, (const char *)data);
    struct plan *plan = xcalloc(1, sizeof *plan);
    unsigned line;
    if (!plan_parse(plan, text, &line)) {
        require_inside(plan, plan->ranges);
        for (const struct plan_site *site = plan->sites; site < plan->sites + plan->site_count; site++) {
            require_inside(plan, site->parts);
            for (unsigned i = 0; i < site->frame_count; i++)
                require_inside(plan, site->frames[i]);
        }
    }
    free(plan);
    free(text);
    return 0;
}
