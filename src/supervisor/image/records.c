/* Reads a ledger's log. Each reader returns false for a record that makes no sense. */
#include "base/scoped.h"
#include "launch/inspect.h"
#include "ledger/client_requests.h"
#include "ledger/heat.h"
#include "recording/writer.h"
#include "supervisor/heat/samples.h"
#include "supervisor/image/catalog.h"
#include "supervisor/image/client_requests.h"
#include "supervisor/image/events.h"
#include "supervisor/image/gpu.h"
#include "supervisor/image/graphs.h"
#include "supervisor/image/misuse.h"
#include "supervisor/image/periods.h"
#include "supervisor/image/python.h"
#include "supervisor/image/regions.h"
#include "supervisor/image/site_traits.h"
#include "supervisor/image/stacks.h"
#include "supervisor/image/verdicts.h"
#include "supervisor/library_files.h"
#include "supervisor/proc.h"

#include <signal.h>

enum { RECORDS_PER_PROGRESS = 64 };

static bool read_program(struct process_image *image, const void *bytes, size_t size)
{
    const struct ledger_program *record = bytes;
    if (image->program_text || record->text_size > size - sizeof *record)
        return false;
    /* The spare NULs end the texts, whatever the record holds. */
    char *text = image->program_text = xcalloc(record->text_size + 3, 1);
    memcpy(text, record->text, record->text_size);
    image->defines_malloc = record->defines_malloc;
    image->is_injected = record->is_injected;
    image->is_attached = record->is_attached;
    image->record.program = text;
    image->record.allocator = text + strlen(text) + 1;
    image->record.arguments = image->record.allocator + strlen(image->record.allocator) + 1;
    size_t used = (size_t)(image->record.arguments - text);
    image->record.arguments_size = record->text_size > used ? record->text_size - used : 0;
    strip_deleted(text);
    return true;
}

static bool read_module(struct process_image *image, const void *bytes, size_t size)
{
    (void)size;
    const struct ledger_module *record = bytes;
    if (record->id != image->modules.count + 1 || record->build_id_size > sizeof record->build_id)
        return false;
    char build_id[2 * sizeof record->build_id + 1] = "";
    for (size_t i = 0; i < 2 * (size_t)record->build_id_size; i++)
        build_id[i] = "0123456789abcdef"[record->build_id[i / 2] >> (i % 2 ? 0 : 4) & 0xf];
    SCOPED(drop_memory) char *path = xstrdup(record->path);
    strip_deleted(path);
    /* When the loader is run as the program, the executable is the loader. */
    bool is_executable = image->record.program && strcmp(path, image->record.program) == 0;
    int file = is_executable ? image->executable
                             : library_files_find(image->run->libraries, image, record->bias, path);
    struct image_module module = { .bias = record->bias };
    if (record->role != MODULE_RUNTIME)
        module.id = catalog_module(image->run->catalog, path, *build_id ? build_id : NULL,
                                   record->role == MODULE_PROGRAM, file);
    VECTOR_PUSH(&image->modules, module);
    return true;
}

static bool read_frame(struct process_image *image, const void *bytes, size_t size)
{
    (void)size;
    const struct ledger_frame *record = bytes;
    if (record->id != image->frames.count + 1 || record->module > image->modules.count)
        return false;
    VECTOR_PUSH(&image->frames, (struct image_frame){ .address = record->address, .module = record->module });
    return true;
}

static bool read_thread(struct process_image *image, const void *bytes, size_t size)
{
    (void)size;
    const struct ledger_thread *record = bytes;
    if (!record->lane || record->lane > image->lanes.count + 1)
        return false;
    struct image_lane *lane = VECTOR_REACH(&image->lanes, record->lane - 1);
    if (!record->tid && !image->shared_thread)
        image->shared_thread = ++image->run->thread_count;
    if (!lane->thread)
        lane->thread = record->tid ? ++image->run->thread_count : image->shared_thread;
    SCOPED(drop_memory) char *name = xstrndup(record->name, sizeof record->name);
    RECORDING_ADD(image->run->recording, &(struct thread_record){ lane->thread, image->record.id, record->tid,
                                                                  *name ? name : NULL });
    return true;
}

static bool read_site(struct process_image *image, const void *bytes, size_t size)
{
    const struct ledger_site *record = bytes;
    struct image_lane *lane =
        record->lane - 1 < image->lanes.count ? &image->lanes.items[record->lane - 1] : NULL;
    if (!lane || record->shared > lane->path.count || record->function >= FUNCTION_COUNT ||
        record->period > image->periods.count ||
        record->frame_count > (size - sizeof *record) / sizeof *record->frames ||
        record->shared + record->frame_count > LEDGER_DEPTH_LIMIT ||
        !ledger_view_row(&image->view, record->context))
        return false;
    for (size_t i = 0; i < record->frame_count; i++)
        if (record->frames[i] > image->frames.count && !python_has_frame(image, record->frames[i]))
            return false;
    struct site_origin origin = stacks_read(image, lane, record);
    struct image_site site = { .context = record->context,
                               .stack = origin.stack,
                               .clue = origin.clue,
                               .thread = lane->thread,
                               .period = record->period,
                               .function = record->function,
                               .in_pool = record->function == FUNCTION_POOL_ALLOC ||
                                          ledger_function_is_hooked(record->function) ||
                                          ledger_function_is_gpu(record->function),
                               .is_vendors = record->is_vendors };
    image->record.has_vendor |= site.is_vendors;
    image_add_site(image, site);
    image->has_malloc_site |= record->function == FUNCTION_MALLOC;
    return true;
}

static bool read_debit(struct process_image *image, const void *bytes, size_t size)
{
    (void)size;
    const struct ledger_debit *record = bytes;
    struct process_image *owner = NULL;
    const struct image_site *site = image_site(image, record->context, &owner);
    if (owner != image || !ledger_view_row(&image->view, record->row) || record->lifetime > LEDGER_LIFETIMES)
        return false;
    VECTOR_PUSH(&image->debits,
                (struct image_debit){ record->row, (uint32_t)(site - image->sites.items), record->lifetime });
    return true;
}

static bool read_exec(struct process_image *image, const void *bytes, size_t size)
{
    (void)size;
    const struct ledger_exec *record = bytes;
    if (record->obstacle >= OBSTACLE_COUNT)
        return false;
    VECTOR_PUSH(&image->announcements, (struct announcement){ .pid = record->pid,
                                                              .path = xstrdup(record->path),
                                                              .time = run_time(image->run, record->time),
                                                              .obstacle = record->obstacle,
                                                              .followed = record->followed });
    return true;
}

static bool read_exec_failed(struct process_image *image, const void *bytes, size_t size)
{
    (void)size;
    const struct ledger_exec_failed *record = bytes;
    VECTOR_PUSH(&image->announcements, (struct announcement){ .pid = record->pid });
    return true;
}

static bool read_kill(struct process_image *image, const void *bytes, size_t size)
{
    (void)size;
    const struct ledger_kill *record = bytes;
    if (record->signal <= 0 || record->signal >= NSIG)
        return false;
    VECTOR_PUSH(&image->announcements,
                (struct announcement){ .pid = record->target, .signal = record->signal });
    return true;
}

static bool read_descriptor(struct process_image *image, const void *bytes, size_t size)
{
    (void)size;
    const struct ledger_descriptor *record = bytes;
    RECORDING_ADD(image->run->recording,
                  &(struct descriptor_record){ .process = image->record.id,
                                               .number = record->number,
                                               .target = record->target,
                                               .inherited = record->inherited,
                                               .stack = image_named_stack(image, record->opened_by) });
    return true;
}

static bool read_suppressions(struct process_image *image, const void *bytes, size_t size)
{
    (void)size;
    const struct ledger_suppressions *record = bytes;
    RECORDING_ADD(image->run->recording,
                  &(struct program_suppressions_record){ image->record.id, record->text });
    return true;
}

static bool read_patches(struct process_image *image, const void *bytes, size_t size)
{
    (void)size;
    const struct ledger_patches *record = bytes;
    image->run->hooks_found |= record->hooks_found;
    text_add(&image->refusals, record->refusals);
    return true;
}

static bool read_finding(struct process_image *image, const void *bytes, size_t size)
{
    (void)size;
    const struct ledger_finding *record = bytes;
    if (record->verdict > VERDICT_REACHABLE)
        return false;
    VECTOR_PUSH(&image->findings, *record);
    return true;
}

static bool read_scan(struct process_image *image, const void *bytes, size_t size)
{
    (void)size;
    const struct ledger_scan *record = bytes;
    if (record->reason == REASON_HIGH_WATER)
        regions_keep_as_peak(image, record->time);
    else if (record->reason == REASON_PEAK && record->has_graph)
        graphs_keep_as_peak(image, record->time);
    else if (record->reason < REASON_PEAK)
        verdicts_write_scan(image, record);
    return record->reason <= REASON_HIGH_WATER;
}

static const struct record_reader {
    size_t least_size;
    bool (*read)(struct process_image *, const void *bytes, size_t size);
} readers[] = {
    [RECORD_PROGRAM] = { sizeof(struct ledger_program), read_program },
    [RECORD_MODULE] = { sizeof(struct ledger_module), read_module },
    [RECORD_FRAME] = { sizeof(struct ledger_frame), read_frame },
    [RECORD_CODE] = { sizeof(struct ledger_code), python_read_code },
    [RECORD_THREAD] = { sizeof(struct ledger_thread), read_thread },
    [RECORD_SITE] = { sizeof(struct ledger_site), read_site },
    [RECORD_VARIANT] = { sizeof(struct ledger_variant), site_traits_read_variant },
    [RECORD_PERIOD] = { sizeof(struct ledger_period), periods_read_period },
    [RECORD_MARK] = { sizeof(struct ledger_mark), periods_read_mark },
    [RECORD_RING] = { sizeof(struct ledger_ring), events_read_ring },
    [RECORD_GPU_CONTEXT] = { sizeof(struct ledger_gpu_context), gpu_read_context },
    [RECORD_GPU_TIMING] = { sizeof(struct ledger_gpu_timing), gpu_read_timing },
    [RECORD_DEBIT] = { sizeof(struct ledger_debit), read_debit },
    [RECORD_EXEC] = { sizeof(struct ledger_exec), read_exec },
    [RECORD_EXEC_FAILED] = { sizeof(struct ledger_exec_failed), read_exec_failed },
    [RECORD_KILL] = { sizeof(struct ledger_kill), read_kill },
    [RECORD_BAD_CALL] = { sizeof(struct ledger_bad_call), misuse_read_bad_call },
    [RECORD_CRASH] = { sizeof(struct ledger_crash), misuse_read_crash },
    [RECORD_CLIENT_REQUEST] = { sizeof(struct ledger_client_request), client_requests_read },
    [RECORD_DESCRIPTOR] = { sizeof(struct ledger_descriptor), read_descriptor },
    [RECORD_SUPPRESSIONS] = { sizeof(struct ledger_suppressions), read_suppressions },
    [RECORD_TICK] = { sizeof(struct ledger_tick), heat_read_tick },
    [RECORD_TOUCH] = { sizeof(struct ledger_touch), heat_read_touch },
    [RECORD_EXACT] = { sizeof(struct ledger_exact), heat_read_exact },
    [RECORD_PATCHES] = { sizeof(struct ledger_patches), read_patches },
    [RECORD_REGION] = { sizeof(struct ledger_region), regions_read },
    [RECORD_FINDING] = { sizeof(struct ledger_finding), read_finding },
    [RECORD_SCAN] = { sizeof(struct ledger_scan), read_scan },
};

static bool read_log(struct process_image *image, bool stopped)
{
    size_t count = 0;
    struct record_copy record;
    while (image->view.header && ledger_view_next(&image->view, stopped, &record)) {
        const struct record_reader *reader = &readers[record.type];
        if (!reader->read || record.size < reader->least_size ||
            !reader->read(image, record.bytes, record.size))
            image->view.damaged = true;
        if (++count % RECORDS_PER_PROGRESS == 0)
            run_report_progress(image->run, "naming stacks");
    }
    heat_end_batch(image);
    return count;
}

bool image_read(struct process_image *image, bool stopped)
{
    /* Its records may refer to any site that an ancestor had at the fork. Once read, those stay known. */
    if (!image->has_read_ancestors)
        for (struct process_image *ancestor = image->forked_from; ancestor; ancestor = ancestor->forked_from)
            read_log(ancestor, false);
    image->has_read_ancestors = true;
    return read_log(image, stopped);
}
