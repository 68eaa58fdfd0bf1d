#include "supervisor/image/gpu.h"

#include "base/scoped.h"
#include "ledger/functions.h"
#include "recording/writer.h"
#include "supervisor/image/catalog.h"
#include "supervisor/image/periods.h"

static const char *const api_names[GPU_API_COUNT] = { [GPU_API_CUDA] = "CUDA", [GPU_API_OPENCL] = "OpenCL" };
static const enum memory_space spaces[] = {
    [GPU_SPACE_DEVICE] = SPACE_DEVICE, [GPU_SPACE_PINNED] = SPACE_PINNED, [GPU_SPACE_MANAGED] = SPACE_MANAGED
};

enum memory_space gpu_space_of(unsigned function)
{
    return ledger_function_is_gpu(function) ? spaces[gpu_functions[function - FUNCTION_GPU].space]
                                            : SPACE_HOST;
}

bool gpu_read_context(struct process_image *image, const void *bytes, size_t size)
{
    (void)size;
    const struct ledger_gpu_context *record = bytes;
    if (record->api >= GPU_API_COUNT || record->space >= COUNT_OF(spaces) ||
        !ledger_view_row(&image->view, record->row))
        return false;
    VECTOR_PUSH(&image->gpu_contexts, *record);
    return true;
}

bool gpu_read_timing(struct process_image *image, const void *bytes, size_t size)
{
    (void)size;
    const struct ledger_gpu_timing *record = bytes;
    struct process_image *owner = NULL;
    const struct image_site *site = image_site(image, record->context, &owner);
    if (owner != image || !ledger_function_is_gpu(site->function) || record->measure >= GPU_MEASURE_COUNT ||
        !ledger_view_row(&image->view, record->row) ||
        !ledger_view_row(&image->view, record->row + GPU_DURATION_ROWS - 1))
        return false;
    VECTOR_PUSH(&image->gpu_timings, *record);
    return true;
}

uint64_t gpu_live_bytes(const struct process_image *image)
{
    uint64_t bytes = 0;
    VECTOR_EACH (context, &image->gpu_contexts) {
        const struct ledger_row *row = ledger_view_row(&image->view, context->row);
        bytes += row->allocated - row->freed + row->temporary;
    }
    return bytes;
}

/* A damaged row may hold anything, and the recording stores signed numbers. */
static uint64_t plausible(uint64_t number)
{
    return number >> 62 ? 0 : number;
}

static void write_context(const struct process_image *image, const struct ledger_gpu_context *context)
{
    struct ledger_row row = *ledger_view_row(&image->view, context->row);
    SCOPED(drop_memory) char *name = xstrndup(context->name, sizeof context->name);
    RECORDING_ADD(image->run->recording,
                  &(struct gpu_context_record){ .process = image->record.id,
                                                .api = api_names[context->api],
                                                .device = context->device,
                                                .name = *name ? name : NULL,
                                                .handle = context->handle,
                                                .space = spaces[context->space],
                                                .allocations = plausible(row.allocations),
                                                .allocated = plausible(row.allocated),
                                                .peak = plausible((uint64_t)row.live_at_peak),
                                                .live = plausible(row.allocated - row.freed),
                                                .taken = plausible(row.temporary) });
}

/* Fills in whose calls they are. False if the site's are not counted. */
static bool describe_calls(struct process_image *image, uint32_t context, struct gpu_call_record *call)
{
    static const enum call_purpose purposes[] = {
        [WORK_UNTIMED] = PURPOSE_OTHER,     [WORK_ALLOCATE] = PURPOSE_ALLOCATE, [WORK_FREE] = PURPOSE_FREE,
        [WORK_TRANSFER] = PURPOSE_TRANSFER, [WORK_KERNEL] = PURPOSE_KERNEL,     [WORK_WAIT] = PURPOSE_WAIT,
        [WORK_OTHER] = PURPOSE_OTHER,
    };
    struct process_image *owner = NULL;
    const struct image_site *site = image_site(image, context, &owner);
    if (owner != image || !ledger_function_is_gpu(site->function) ||
        periods_state(image, site->period) != PHASE_COUNTED)
        return false;
    call->process = image->record.id;
    call->thread = site->thread;
    call->stack = catalog_name_stack(image->run->catalog, site->stack);
    call->phase = periods_phase(image, site->period);
    call->purpose = purposes[gpu_functions[site->function - FUNCTION_GPU].work];
    return true;
}

static void write_singles(struct process_image *image, const struct ledger_gpu_timing *timing)
{
    static const enum call_measure measures[] = { [GPU_HOST_TIME] = MEASURE_SINGLE_HOST,
                                                  [GPU_QUEUE_DELAY] = MEASURE_SINGLE_QUEUE,
                                                  [GPU_DEVICE_TIME] = MEASURE_SINGLE_DEVICE };
    struct ledger_gpu_singles singles;
    memcpy(&singles, ledger_view_row(&image->view, timing->row), sizeof singles);
    for (size_t i = 0; i < GPU_SINGLES_PER_BLOCK; i++) {
        const struct ledger_gpu_single *single = &singles.calls[i];
        if (!single->context || single->measure >= COUNT_OF(measures))
            continue;
        struct gpu_call_record call = { .measure = measures[single->measure],
                                        .calls = 1,
                                        .first_at = plausible(run_time(image->run, single->issued)),
                                        .first = plausible(single->duration) };
        if (describe_calls(image, single->context, &call))
            RECORDING_ADD(image->run->recording, &call);
    }
}

static void write_timing(struct process_image *image, const struct ledger_gpu_timing *timing)
{
    static const enum call_measure measures[] = { [GPU_HOST_TIME] = MEASURE_HOST,
                                                  [GPU_QUEUE_DELAY] = MEASURE_QUEUE,
                                                  [GPU_DEVICE_TIME] = MEASURE_DEVICE,
                                                  [GPU_REALLOCATIONS] = MEASURE_REALLOCATIONS };
    struct ledger_gpu_durations durations;
    memcpy(&durations, ledger_view_row(&image->view, timing->row), sizeof durations);
    struct gpu_call_record call = { .measure = measures[timing->measure],
                                    .calls = plausible(durations.calls),
                                    .bytes = plausible(durations.bytes),
                                    .pageable = plausible(durations.pageable),
                                    .first_at = plausible(run_time(image->run, durations.first_at)),
                                    .first = plausible(durations.first),
                                    .total = plausible(durations.total) };
    if (!describe_calls(image, timing->context, &call))
        return;
    RECORDING_ADD(image->run->recording, &call);
    for (unsigned bucket = 0; call.measure != MEASURE_REALLOCATIONS && bucket < GPU_BUCKET_COUNT; bucket++)
        if (durations.buckets[bucket])
            RECORDING_ADD(image->run->recording,
                          &(struct gpu_duration_record){ call.process, call.thread, call.stack, call.phase,
                                                         call.measure, gpu_bucket_middle(bucket),
                                                         durations.buckets[bucket] });
}

/* A program that has initialised a driver nearly always makes something with it. */
static void note_silent_drivers(const struct process_image *image)
{
    unsigned silent = image->view.header->gpu_initialised % (1U << GPU_API_COUNT);
    for (size_t i = 0; silent && i < image->sites.count; i++) {
        unsigned function = image->sites.items[i].function;
        const struct gpu_function *gpu =
            ledger_function_is_gpu(function) ? &gpu_functions[function - FUNCTION_GPU] : NULL;
        if (gpu && gpu->object)
            silent &= ~(1U << (gpu->since ? GPU_API_CUDA : GPU_API_OPENCL));
    }
    for (enum gpu_api api = 0; api < GPU_API_COUNT; api++)
        if (silent & 1U << api)
            RECORDING_ADD(image->run->recording,
                          &(struct notice_record){ image->record.id, NOTICE_GPU_UNSEEN, api_names[api] });
}

void gpu_write(struct process_image *image)
{
    if (image->view.damaged)
        return;
    image->record.is_vendors = image->view.header->is_vendors;
    bool holds_managed = false;
    VECTOR_EACH (context, &image->gpu_contexts) {
        write_context(image, context);
        holds_managed |= context->space == GPU_SPACE_MANAGED &&
                         ledger_row_live(ledger_view_row(&image->view, context->row)) > 0;
    }
    VECTOR_EACH (timing, &image->gpu_timings)
        (timing->measure == GPU_SINGLE_CALLS ? write_singles : write_timing)(image, timing);
    if (image->record.is_vendors)
        return;
    if (!image->view.header->tracking_trouble)
        note_silent_drivers(image);
    if (holds_managed && image->latest_scan)
        RECORDING_ADD(image->run->recording,
                      &(struct notice_record){ image->record.id, NOTICE_MANAGED_UNREAD, NULL });
}
