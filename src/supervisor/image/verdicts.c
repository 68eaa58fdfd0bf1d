#include "supervisor/image/verdicts.h"

#include "base/scoped.h"
#include "recording/writer.h"
#include "supervisor/image/catalog.h"
#include "supervisor/image/graphs.h"
#include "supervisor/image/inherited.h"
#include "supervisor/image/regions.h"
#include "supervisor/image/site_traits.h"

#include <inttypes.h>

char *verdicts_describe_place(const struct process_image *image, struct ledger_place place)
{
    const struct image_module *module =
        place.owner - 1 < image->modules.count ? &image->modules.items[place.owner - 1] : NULL;
    switch (place.kind) {
    case PLACE_MODULE:
        return module && module->id
                   ? catalog_describe_data(image->run->catalog, module->id, place.address - module->bias)
                   : NULL;
    case PLACE_STACK:
        return xasprintf("stack of thread %" PRIu32, place.owner);
    case PLACE_THREAD_DATA:
        return xasprintf("thread-local data of thread %" PRIu32, place.owner);
    case PLACE_REGISTER:
        return xasprintf("registers of thread %" PRIu32, place.owner);
    case PLACE_MAPPING:
        return xasprintf("memory at 0x%" PRIx64, place.address);
    case PLACE_KERNEL:
        return xstrdup("the kernel");
    case PLACE_INTERPRETER:
        return xstrdup("what Python left behind");
    default:
        return NULL;
    }
}

static void write_finding(struct process_image *image, const struct ledger_finding *finding, bool is_final)
{
    static const enum leak_kind kinds[] = { [VERDICT_DEFINITE] = LEAK_DEFINITE,
                                            [VERDICT_INDIRECT] = LEAK_INDIRECT,
                                            [VERDICT_POSSIBLE] = LEAK_POSSIBLE,
                                            [VERDICT_REACHABLE] = LEAK_REACHABLE };
    struct process_image *owner = NULL;
    const struct image_site *site = image_site(image, finding->context, &owner);
    if (!site)
        return;
    SCOPED(drop_memory) char *root = verdicts_describe_place(image, finding->root);
    SCOPED(drop_memory) char *preview = xstrndup(finding->preview, sizeof finding->preview);
    struct site_record traits = site_traits(owner, site);
    struct leak_record leak = { .scan = image->latest_scan,
                                .thread = site->thread,
                                .stack = catalog_name_stack(image->run->catalog, site->stack),
                                .kind = kinds[finding->verdict],
                                .bytes = finding->bytes,
                                .blocks = finding->blocks,
                                .holder = image_named_stack(image, finding->holder),
                                .root = root,
                                .preview = *preview ? preview : NULL,
                                .inherited = owner != image,
                                .type = traits.type,
                                .space = traits.space,
                                .phase = traits.phase,
                                .size = traits.size,
                                .is_vendors = traits.is_vendors };
    if (is_final)
        inherited_assign_blame(image, owner, (size_t)(site - owner->sites.items), &leak);
    else
        RECORDING_ADD(image->run->recording, &leak);
}

void verdicts_write_scan(struct process_image *image, const struct ledger_scan *scan)
{
    static const enum scan_trigger triggers[] = {
        [REASON_END] = SCAN_AT_END, [REASON_PROGRAM] = SCAN_BY_PROGRAM, [REASON_CONTROL] = SCAN_BY_CONTROL
    };
    struct run *run = image->run;
    image->latest_scan = ++run->scan_count;
    image->threads_running = scan->threads_running;
    image->has_children |= image->view.header->forks_begun != 0;
    if (scan->reason == REASON_END)
        image->record.scan = image->latest_scan;
    else if (scan->reason == REASON_PROGRAM)
        image->unanswered_scan = image->latest_scan;
    VECTOR_EACH (finding, &image->findings)
        site_traits_note_first_word(image, finding);
    if (scan->has_graph)
        graphs_write(image, image->latest_scan);
    uint64_t resident = regions_write(image, image->latest_scan);
    RECORDING_ADD(run->recording, &(struct scan_record){ .id = image->latest_scan,
                                                         .process = image->record.id,
                                                         .trigger = triggers[scan->reason],
                                                         .time = run_time(run, scan->time),
                                                         .bytes_scanned = scan->bytes_scanned,
                                                         .resident = resident });
    size_t held_before = run->inherited_leaks.count;
    VECTOR_EACH (finding, &image->findings)
        write_finding(image, finding, scan->reason == REASON_END);
    inherited_write_repeats(run, held_before);
    image->findings.count = 0;
}
