/* The findings of memloupe gpu in words: what is wrong, the evidence, and the remedy. */
#include "views/gpu/gpu.h"

#include "base/scoped.h"
#include "views/format/frames.h"
#include "views/format/units.h"

static const struct {
    const char *name, *title;
    const char *for_opencl, *for_cuda;
} kinds[] = {
    [FINDING_OVERHEAD] = { "overhead", "Calls cost more than their work",
                           "Give each call more work: batch several rounds into one transfer and one kernel, "
                           "and wait once for all of them. If the latency forbids that, do this work on the "
                           "CPU.",
                           "Give each call more work: batch several rounds into one copy and one launch, or "
                           "replay "
                           "them as a CUDA graph, and wait once for all. If the latency forbids that, do "
                           "this work "
                           "on the CPU." },
    [FINDING_TINY_TRANSFERS] = { "tiny_transfers", "Many tiny transfers",
                                 "Gather the data and move it in one call, or keep it on the device between "
                                 "rounds.",
                                 "Gather the data and move it in one call, or keep it on the device between "
                                 "rounds." },
    [FINDING_ALLOCATION_IN_LOOP] = { "allocation_in_loop", "Allocation inside a loop",
                                     "Create the buffer once, before the loop, and use it again.",
                                     "Allocate once, before the loop, and use the block again; or take "
                                     "device "
                                     "memory from a pool with cudaMallocAsync." },
    [FINDING_PAGEABLE] = { "pageable", "Copies with pageable memory", NULL,
                           "Allocate the host's buffer with cudaMallocHost, or pin it with "
                           "cudaHostRegister." },
};

static const char *remedy_of(const struct gpu_finding *finding)
{
    bool is_opencl = text_starts_with(finding->site->function, "cl") && kinds[finding->kind].for_opencl;
    return is_opencl ? kinds[finding->kind].for_opencl : kinds[finding->kind].for_cuda;
}

/* The caller frees it. */
static char *evidence_of(const struct gpu_finding *finding)
{
    const struct gpu_site *site = finding->site;
    struct figure mean_size = format_size(site->bytes / site->calls);
    struct text text = { 0 };
    switch (finding->kind) {
    case FINDING_OVERHEAD:
        text_format(&text,
                    "In each of %s, its calls take the host %s for %s of work on the device. The costliest "
                    "is %s, at %s.",
                    format_counted(finding->rounds, "round").text,
                    format_interval(finding->host / (finding->rounds - 1)).text,
                    format_interval(finding->device / (finding->rounds - 1)).text, site->function,
                    format_interval(site->measures[MEASURE_HOST].median).text);
        return text_take(&text);
    case FINDING_TINY_TRANSFERS:
        text_format(&text, "%s of %s move %s each, too little to outweigh the cost of a call.",
                    format_counted(site->calls, "call").text, site->function, mean_size.text);
        break;
    case FINDING_ALLOCATION_IN_LOOP:
        text_format(&text,
                    "%s of %s of %s, for %s each, came after an earlier block from here had been freed.",
                    format_count(finding->calls).text, format_counted(site->calls, "call").text,
                    site->function, mean_size.text);
        break;
    default:
        text_format(&text,
                    "%s of %s of %s, for %s each, used memory that is not pinned, which the driver must copy "
                    "once more.",
                    format_count(finding->calls).text, format_counted(site->calls, "call").text,
                    site->function, mean_size.text);
    }
    if (finding->host)
        text_format(&text, " That takes the host about %s.", format_interval(finding->host).text);
    return text_take(&text);
}

struct gpu_finding_words gpu_finding_words(const struct gpu_finding *finding)
{
    return (struct gpu_finding_words){ kinds[finding->kind].title, remedy_of(finding), evidence_of(finding) };
}

static void print_title(struct view *view, const struct gpu_finding *finding)
{
    print(view->printer, STYLE_WARNING, "%s", kinds[finding->kind].title);
    print(view->printer, STYLE_PLAIN, " in ");
    print_frame_label(view->printer, view_place(view, finding->site->stack));
}

void print_gpu_findings(struct view *view, const struct gpu_findings *findings)
{
    for (size_t i = 0; i < view_shown(view, findings->count); i++) {
        SCOPED(drop_memory) char *evidence = evidence_of(&findings->items[i]);
        print_title(view, &findings->items[i]);
        print_end(view->printer);
        print(view->printer, STYLE_PLAIN, "  Evidence: ");
        print_wrapped(view->printer, STYLE_PLAIN, "%s", evidence);
        print(view->printer, STYLE_PLAIN, "  Remedy:   ");
        print_wrapped(view->printer, STYLE_PLAIN, "%s", remedy_of(&findings->items[i]));
    }
    if (view_shown(view, findings->count) < findings->count)
        print_line(view->printer, STYLE_FAINT, "... and %s more; --limit 0 shows all.",
                   format_count(findings->count - view->limit).text);
}

void print_gpu_findings_table(struct view *view, const struct gpu_findings *findings)
{
    static const char *const columns[] = { "finding", "call", "count", "evidence", "remedy", "stack" };
    struct table_view *table = table_start(view->printer, view->format, &view->code);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        table_column(table, columns[i]);
    for (size_t i = 0; i < view_shown(view, findings->count); i++) {
        const struct gpu_finding *finding = &findings->items[i];
        SCOPED(drop_memory) char *evidence = evidence_of(finding);
        table_text(table, kinds[finding->kind].name);
        table_text(table, finding->site->function);
        table_count(table, finding->calls);
        table_text(table, evidence);
        table_text(table, remedy_of(finding));
        table_stack(table, finding->site->stack);
    }
    table_finish(table);
}

void print_gpu_headline(struct view *view)
{
    SCOPED(drop_gpu_sites) struct gpu_sites sites = gpu_sites_find(&view->code, view->filter);
    SCOPED(drop_vector) struct gpu_findings findings = gpu_findings_find(&sites);
    if (!sites.is_timed || !findings.count)
        return;
    print(view->printer, STYLE_PLAIN, "GPU timing: ");
    print_title(view, findings.items);
    if (findings.count > 1)
        print(view->printer, STYLE_PLAIN, "; and %s",
              format_counted(findings.count - 1, "more finding").text);
    print_end(view->printer);
}
