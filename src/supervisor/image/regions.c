#include "supervisor/image/regions.h"

#include "base/scoped.h"
#include "recording/writer.h"
#include "supervisor/image/catalog.h"
#include "supervisor/image/site_traits.h"

_Static_assert((int)SHARE_TOTAL == (int)REGION_UNEXPLAINED, "the two lists have one order");

bool regions_read(struct process_image *image, const void *bytes, size_t size)
{
    const struct ledger_region *record = bytes;
    if (record->share >= SHARE_COUNT)
        return false;
    VECTOR_PUSH(&image->regions, memcpy(xmalloc(size + 1), bytes, size + 1));
    return true;
}

static void write_region(struct process_image *image, uint32_t scan, const struct ledger_region *region)
{
    struct process_image *owner = NULL;
    const struct image_site *site = image_site(image, region->context, &owner);
    struct site_record traits = site ? site_traits(owner, site) : (struct site_record){ 0 };
    SCOPED(drop_memory) char *thread = region->tid ? xasprintf("thread %d", region->tid) : NULL;
    const char *name = *region->name ? region->name : thread;
    RECORDING_ADD(image->run->recording,
                  &(struct region_record){ .scan = scan,
                                           .kind = (enum region_kind)region->share,
                                           .size = region->size,
                                           .resident = (int64_t)region->resident,
                                           .count = region->count,
                                           .bytes = region->bytes,
                                           .name = name,
                                           .thread = traits.thread,
                                           .stack = catalog_name_stack(image->run->catalog, traits.stack),
                                           .type = traits.type,
                                           .phase = traits.phase });
}

uint64_t regions_write(struct process_image *image, uint32_t scan)
{
    uint64_t total = 0;
    uint64_t explained = 0;
    VECTOR_EACH (region, &image->regions) {
        *((*region)->share == SHARE_TOTAL ? &total : &explained) += (*region)->resident;
        if ((*region)->share != SHARE_TOTAL && (*region)->size)
            write_region(image, scan, *region);
    }
    if (total != explained)
        RECORDING_ADD(image->run->recording,
                      &(struct region_record){ .scan = scan,
                                               .kind = REGION_UNEXPLAINED,
                                               .resident = (int64_t)(total - explained) });
    regions_forget(image);
    return total;
}

void regions_forget(struct process_image *image)
{
    VECTOR_EACH (region, &image->regions)
        free(*region);
    image->regions.count = 0;
}
