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

static void clear(struct region_list *regions)
{
    VECTOR_EACH (region, regions)
        free(*region);
    free(regions->items);
    *regions = (struct region_list){ 0 };
}

static uint64_t total_of(const struct region_list *regions)
{
    uint64_t total = 0;
    VECTOR_EACH (region, regions)
        total += (*region)->share == SHARE_TOTAL ? (*region)->resident : 0;
    return total;
}

/* A record without a scan is of the peak. */
static void add_record(struct process_image *image, const struct region_record *record, uint64_t total)
{
    if (record->scan) {
        RECORDING_ADD(image->run->recording, record);
        return;
    }
    RECORDING_ADD(image->run->recording,
                  &(struct peak_region_record){
                      image->record.id, run_time(image->run, image->peak_regions_time), total, *record });
}

static void write_region(struct process_image *image, uint32_t scan, const struct ledger_region *region,
                         uint64_t total)
{
    struct process_image *owner = NULL;
    const struct image_site *site = image_site(image, region->context, &owner);
    struct site_record traits = site ? site_traits(owner, site) : (struct site_record){ 0 };
    SCOPED(drop_memory) char *thread = region->tid ? xasprintf("thread %d", region->tid) : NULL;
    struct region_record record = { .scan = scan,
                                    .kind = (enum region_kind)region->share,
                                    .size = region->size,
                                    .resident = (int64_t)region->resident,
                                    .count = region->count,
                                    .bytes = region->bytes,
                                    .name = *region->name ? region->name : thread,
                                    .thread = traits.thread,
                                    .stack = catalog_name_stack(image->run->catalog, traits.stack),
                                    .type = traits.type,
                                    .phase = traits.phase };
    if (region->share > SHARE_TOTAL) {
        record.kind = REGION_FREE;
        record.name = region->share == SHARE_FREE_AT_TOPS ? FREE_AT_THREADS_TOPS : FREE_IN_THREADS_ARENAS;
    }
    add_record(image, &record, total);
}

static uint64_t write_regions(struct process_image *image, uint32_t scan, const struct region_list *regions)
{
    uint64_t total = total_of(regions);
    uint64_t explained = 0;
    VECTOR_EACH (region, regions) {
        if ((*region)->share == SHARE_TOTAL)
            continue;
        explained += (*region)->resident;
        if ((*region)->size || ((*region)->share == SHARE_FREE_OF_THREADS && (*region)->count))
            write_region(image, scan, *region, total);
    }
    struct region_record rest = { scan, REGION_UNEXPLAINED, .resident = (int64_t)(total - explained) };
    if (rest.resident)
        add_record(image, &rest, total);
    return total;
}

uint64_t regions_write(struct process_image *image, uint32_t scan)
{
    uint64_t total = write_regions(image, scan, &image->regions);
    clear(&image->regions);
    return total;
}

void regions_keep_as_peak(struct process_image *image, uint64_t moment)
{
    clear(&image->peak_regions);
    image->peak_regions = image->regions;
    image->peak_regions_time = moment;
    image->regions = (struct region_list){ 0 };
}

void regions_write_peak(struct process_image *image)
{
    write_regions(image, 0, &image->peak_regions);
}

void regions_release(struct process_image *image)
{
    clear(&image->regions);
    clear(&image->peak_regions);
}
