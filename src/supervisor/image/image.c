#include "supervisor/image/image.h"

#include "base/scoped.h"
#include "ledger/message.h"
#include "recording/writer.h"
#include "supervisor/heat/samples.h"
#include "supervisor/image/catalog.h"
#include "supervisor/image/figures.h"
#include "supervisor/image/gauge.h"
#include "supervisor/image/generated_code.h"
#include "supervisor/image/gpu.h"
#include "supervisor/image/graphs.h"
#include "supervisor/image/misuse.h"
#include "supervisor/image/python.h"
#include "supervisor/image/regions.h"
#include "supervisor/image/timeline.h"
#include "supervisor/library_files.h"

#define CLEAR(vector) (free((vector)->items), memset(vector, 0, sizeof *(vector)))

struct process_image *image_open(struct run *run, int pid, int ledger, int executable)
{
    struct process_image *image = xcalloc(1, sizeof *image);
    image->run = run;
    image->executable = executable;
    struct gauge *gauge = ledger_view_open(&image->view, ledger) ? gauge_open(pid, ledger) : NULL;
    if (!gauge) {
        image_free(image);
        return NULL;
    }
    const struct ledger_header *header = image->view.header;
    image->ledger_id = header->image;
    image->own_pid = header->pid;
    image->forked_among_threads = header->forked_among_threads;
    image->record = (struct process_record){ .pid = pid,
                                             .parent_pid = header->parent_pid,
                                             .forked = header->forked_from != 0,
                                             .tracked = true,
                                             .detailed = run->config->detail,
                                             .sample_interval = run->config->sample_interval,
                                             .is_vendors = header->is_vendors,
                                             .started = run_time(run, header->started) };
    image->timeline = timeline_new(image->record.started, gauge);
    return image;
}

static void release_stacks(struct process_image *image)
{
    CLEAR(&image->sites);
    CLEAR(&image->site_numbers);
    CLEAR(&image->balances);
    VECTOR_EACH (variant, &image->variants)
        free(variant->type);
    CLEAR(&image->variants);
    CLEAR(&image->periods);
    map_clear(&image->vtables);
    map_clear(&image->declared_types);
}

void image_release(struct process_image *image)
{
    if (image->view.header)
        library_files_release(image->run->libraries, image);
    close_descriptor(&image->executable);
    image->executable = -1;
    ledger_view_close(&image->view);
    VECTOR_EACH (lane, &image->lanes)
        free(lane->path.items);
    VECTOR_EACH (announcement, &image->announcements)
        free(announcement->path);
    CLEAR(&image->modules);
    CLEAR(&image->frames);
    python_release(image);
    CLEAR(&image->lanes);
    CLEAR(&image->debits);
    CLEAR(&image->rings);
    CLEAR(&image->gpu_contexts);
    CLEAR(&image->gpu_timings);
    CLEAR(&image->bad_calls);
    CLEAR(&image->findings);
    regions_release(image);
    drop_graph_file(&image->peak_graph);
    CLEAR(&image->announcements);
    timeline_free(TAKE(image->timeline));
    heat_free(TAKE(image->heat));
    if (!image->has_children)
        release_stacks(image);
}

void image_free(struct process_image *image)
{
    image_release(image);
    release_stacks(image);
    free(image->program_text);
    drop_text(&image->refusals);
    free(image);
}

void image_add_site(struct process_image *image, struct image_site site)
{
    VECTOR_PUSH(&image->sites, site);
    *VECTOR_REACH(&image->site_numbers, site.context - image->view.first_context) =
        (uint32_t)image->sites.count;
}

const struct image_site *image_site(struct process_image *image, uint32_t context,
                                    struct process_image **owner)
{
    while (image && context < image->view.first_context)
        image = image->forked_from;
    size_t row = image ? context - image->view.first_context : 0;
    if (!image || row >= image->site_numbers.count || !image->site_numbers.items[row])
        return NULL;
    if (owner)
        *owner = image;
    return &image->sites.items[image->site_numbers.items[row] - 1];
}

uint32_t image_named_stack(struct process_image *image, uint32_t context)
{
    const struct image_site *site = image_site(image, context, NULL);
    return site ? catalog_name_stack(image->run->catalog, site->stack) : 0;
}

static void add_notice(const struct process_image *image, enum notice_kind kind, const char *detail)
{
    RECORDING_ADD(image->run->recording, &(struct notice_record){ image->record.id, kind, detail });
}

static void add_counted_notice(const struct process_image *image, enum notice_kind kind, unsigned count)
{
    SCOPED(drop_memory) char *detail = xasprintf("%u", count);
    add_notice(image, kind, detail);
}

static const char *explain_missing_scan(const struct process_image *image)
{
    const struct ledger_header *header = image->view.header;
    if (header->scan_trouble)
        return trouble_text(header->scan_trouble);
    if (image->run->config->attached_pid && image->record.ending == ENDING_RUNNING &&
        !image->record.sample_interval)
        return "it did not respond; it may be stopped, or under a debugger";
    if (image->record.ending == ENDING_EXIT && header->state == LEDGER_RUNNING)
        return "it ended by a direct system call, not through libc";
    return NULL;
}

static void write_notices(struct process_image *image)
{
    const struct ledger_header *header = image->view.header;
    if (image->view.damaged) {
        add_notice(image, NOTICE_LEDGER_DAMAGED, NULL);
        return;
    }
    if (image->is_attached)
        add_notice(image, NOTICE_ATTACHED, NULL);
    if (image_hides_heap(image))
        add_notice(image, NOTICE_OWN_ALLOCATOR, image->record.program);
    for (const char *line = text_string(&image->refusals); *(line += strspn(line, "\n"));
         line = strchrnul(line, '\n')) {
        SCOPED(drop_memory) char *detail = xstrndup(line, strcspn(line, "\n"));
        add_notice(image, NOTICE_NOT_HOOKED, detail);
    }
    if (header->tracking_trouble)
        add_notice(image, NOTICE_TRACKING_STOPPED, trouble_text(header->tracking_trouble));
    else if (!image->record.scan && image->record.tracked && explain_missing_scan(image))
        add_notice(image, NOTICE_NOT_SCANNED, explain_missing_scan(image));
    if (image->threads_running)
        add_counted_notice(image, NOTICE_THREADS_RUNNING, image->threads_running);
    if (image->declines_final_check)
        add_notice(image, NOTICE_CHECK_DECLINED, NULL);
    if (header->graph_allocates)
        add_notice(image, NOTICE_GRAPH_MEMORY, NULL);
    if (header->has_unknown_python)
        add_notice(image, NOTICE_UNKNOWN_PYTHON, NULL);
    if (header->stacks_cut)
        add_counted_notice(image, NOTICE_STACKS_CUT, LEDGER_DEPTH_LIMIT);
    if (image->shared_thread)
        add_counted_notice(image, NOTICE_THREADS_MERGED, LEDGER_THREAD_LIMIT);
}

void run_report_progress(const struct run *run, const char *activity)
{
    const struct supervisor_callbacks *callbacks = &run->config->callbacks;
    if (run->waiting_since && callbacks->progress)
        callbacks->progress(callbacks->context, activity, run_time(run, ledger_now()) - run->waiting_since);
}

const char *trouble_text(uint32_t trouble)
{
    static const char *const texts[] = {
        [TROUBLE_LEDGER_FULL] = "its ledger was full, at 4 GiB or at the file size limit (ulimit -f)",
        [TROUBLE_NO_MEMORY] = "there was no memory or address space left for memloupe (ulimit -v)",
        [TROUBLE_NO_PROC] = "/proc could not be read, as after a chroot",
        [TROUBLE_NO_DESCRIPTOR] = "it had no file descriptor left (ulimit -n)",
        [TROUBLE_FORKED_IN_HOOK] = "it was forked by a signal handler in the middle of an allocation",
        [TROUBLE_SANDBOXED] = "it installed a seccomp filter that forbids memloupe's system calls",
        [TROUBLE_GAVE_WAY] =
            "it needed the address space of memloupe's tables (ulimit -v or -d), and got it back",
        [TROUBLE_ABANDONED_LOCK] =
            "a thread stayed in memloupe's hooks for seconds, as after a longjmp from a signal handler",
        [TROUBLE_NOT_PATCHED] = "its allocator's code could not be changed, as under SELinux or a debugger",
        [TROUBLE_MISSING_ENTRY] =
            ("its allocator has an entry point that is not hooked, since a block was freed that was never "
             "seen or handed out while still in use; name that function with --hook"),
        [TROUBLE_FAULT] = "memloupe's own memory in the process had been overwritten",
        [TROUBLE_VAST_MAPPING] =
            "it has a mapping of over 4 GiB, and this kernel does not say which of its pages are in use",
    };
    return trouble < COUNT_OF(texts) && texts[trouble] ? texts[trouble] : "its ledger was overwritten";
}

static void note_refusals(struct process_image *image)
{
    if (!image->run->config->limits.heap || image->view.damaged)
        return;
    const struct ledger_refusals *refusals = &image->view.header->refusals;
    image->record.refusals = refusals->count;
    image->record.refused_size = refusals->first_size;
    image->record.refused_stack = image_named_stack(image, refusals->first_context);
}

void image_write(struct process_image *image)
{
    struct recording *recording = image->run->recording;
    if (image->has_figures)
        recording_forget_figures(recording, image->record.id);
    image->has_figures = image->is_recorded = true;
    generated_code_name_frames(image);
    if (image->is_finished)
        graphs_write_peak(image);
    figures_write(image);
    regions_write_peak(image);
    heat_write(image);
    gpu_write(image);
    misuse_write(image);
    if (image->view.damaged)
        image->record.scan = 0;
    image->record.tracked = !image_hides_heap(image) && (image->record.allocations || !image->view.damaged);
    note_refusals(image);
    write_notices(image);
    RECORDING_ADD(recording, &image->record);
}
