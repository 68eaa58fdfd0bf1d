#include "supervisor/owners/inspected_sites.h"

#include "base/scoped.h"
#include "supervisor/image/catalog.h"
#include "supervisor/image/typing.h"

#include <inttypes.h>

static struct graph_site site_for(struct catalog *catalog, struct graph_site site,
                                  const struct reading *reading)
{
    const struct layout *layout = reading->layout;
    if (reading->type && layout && !reading->is_container && !reading->repeats)
        site.traits.type = typing_of_layout(catalog, layout);
    if (reading->type && !site.traits.type)
        site.traits.type = typing_of_object(catalog, reading->type).type;
    site.traits.evidence = reading->type ? EVIDENCE_POINTER : EVIDENCE_NONE;
    SCOPED(drop_memory)
    char *name = xasprintf("[%s of %s%" PRIu64 " bytes]", reading->type ? reading->type : "block",
                           site.traits.sizes_vary ? "up to " : "", site.line);
    site.traits.stack = catalog_stack_from(catalog, 0, name);
    site.declared = NULL;
    return site;
}

void inspected_sites_split(const struct evidence *evidence)
{
    struct heap_graph *graph = evidence->graph;
    SCOPED(map_clear) struct map by_reading = { 0 };
    SCOPED(map_clear) struct map by_stack = { 0 };
    for (uint32_t i = 0; i < graph->block_count; i++) {
        struct graph_block *block = &graph->blocks[i];
        uint64_t *number = map_slot(&by_reading, (uint64_t)block->site << 32 | block->reading);
        if (!*number) {
            struct graph_site site = site_for(evidence->catalog, graph->sites.items[block->site],
                                              &evidence->readings.items[block->reading]);
            uint64_t *known = map_slot(&by_stack, site.traits.stack);
            if (!*known) {
                VECTOR_PUSH(&graph->sites, site);
                *known = graph->sites.count;
            }
            *number = *known;
        }
        block->site = *number - 1;
    }
}
