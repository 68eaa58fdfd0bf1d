#include "supervisor/image/graphs.h"

#include "base/scoped.h"
#include "base/text.h"
#include "recording/reader.h"
#include "supervisor/image/catalog.h"
#include "supervisor/image/site_traits.h"
#include "supervisor/owners/owners.h"

static void describe_modules(struct process_image *image, struct heap_graph *graph)
{
    VECTOR_EACH (module, &image->modules) {
        const struct module_record *record = recording_module(image->run->recording, module->id);
        VECTOR_PUSH(&graph->modules,
                    (struct graph_module){ catalog_module_file(image->run->catalog, module->id),
                                           record->path ? text_file_name(record->path) : "memloupe",
                                           module->bias, !record->is_program });
    }
}

/* What a forked child has inherited is its parent's, as in all its figures. */
static void describe_sites(struct process_image *image, struct heap_graph *graph)
{
    SCOPED(drop_memory) uint32_t *stacks = xcalloc(graph->sites.count, sizeof *stacks);
    SCOPED(drop_memory) uint64_t *lines = xcalloc(graph->sites.count, sizeof *lines);
    for (size_t i = 0; i < graph->sites.count; i++) {
        struct graph_site *site = &graph->sites.items[i];
        struct process_image *owner = NULL;
        const struct image_site *known = image_site(image, site->context, &owner);
        if (known)
            site->traits = site_traits(owner, known);
        site->counts = owner == image;
        lines[i] = stacks[i] = catalog_name_stack(image->run->catalog, site->traits.stack);
    }
    if (image->run->config->callbacks.find_lines)
        image->run->config->callbacks.find_lines(image->run->recording, stacks, lines, graph->sites.count);
    for (size_t i = 0; i < graph->sites.count; i++)
        graph->sites.items[i].line = lines[i];
}

static void write_file(struct process_image *image, struct graph_file *file, uint32_t scan)
{
    SCOPED(drop_heap_graph) struct heap_graph graph = { 0 };
    run_report_progress(image->run, "finding owners");
    bool is_sound = file->bytes && heap_graph_read(&graph, file->bytes, file->size);
    drop_graph_file(file);
    if (!is_sound)
        return;
    describe_modules(image, &graph);
    describe_sites(image, &graph);
    owners_write(&graph, image->run->catalog, image->run->recording, scan);
    VECTOR_EACH (site, &graph.sites)
        if (site->declared && site->counts && site->traits.type)
            *map_slot(&image->declared_types, site->context) = site->traits.type;
}

void graphs_write(struct process_image *image, uint32_t scan)
{
    struct graph_file file = graph_files_take(image->run->graphs, image->ledger_id, image->view.position);
    write_file(image, &file, scan);
}

void graphs_keep_as_peak(struct process_image *image, uint64_t time)
{
    drop_graph_file(&image->peak_graph);
    image->peak_graph = graph_files_take(image->run->graphs, image->ledger_id, image->view.position);
    image->peak_graph_time = run_time(image->run, time);
}

void graphs_write_peak(struct process_image *image)
{
    if (!image->peak_graph.bytes)
        return;
    struct scan_record scan = { .id = ++image->run->scan_count,
                                .process = image->record.id,
                                .trigger = SCAN_AT_PEAK,
                                .time = image->peak_graph_time };
    RECORDING_ADD(image->run->recording, &scan);
    write_file(image, &image->peak_graph, scan.id);
}
