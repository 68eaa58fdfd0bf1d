/* Device memory, leaked handles and the vendors' own blocks, in the summary and the list of leaks. */
#include "views/gpu/gpu.h"

#include "base/scoped.h"
#include "base/sort.h"
#include "views/format/units.h"

enum { MAX_LIBRARIES = 6 };

void print_gpu_total(struct view *view)
{
    uint64_t peaks[SPACE_MANAGED + 1] = { 0 };
    uint64_t allocations = 0;
    size_t places = 0;
    struct gpu_context_record context;
    SCOPED(drop_cursor)
    struct record_cursor *contexts = FILTERED_READ(view->code.recording, view->filter, &context, EVERY_OWNER);
    while (cursor_next(contexts)) {
        places += peaks[context.space] != 0;
        peaks[context.space] = context.peak > peaks[context.space] ? context.peak : peaks[context.space];
        allocations += context.allocations;
    }
    if (!allocations || view->filter)
        return;
    const char *separator = "  GPU peak    ";
    for (enum memory_space space = SPACE_DEVICE; space <= SPACE_MANAGED; space++) {
        if (peaks[space]) {
            print(view->printer, STYLE_PLAIN, "%s%s %s", separator, format_size(peaks[space]).text,
                  space_names[space]);
            separator = ", ";
        }
    }
    print_line(view->printer, STYLE_PLAIN, " memory%s; %s", places ? " in the largest context" : "",
               format_counted(allocations, "allocation").text);
}

/* What a function makes, if that has no bytes of its own. */
static const char *object_noun(const char *function)
{
    static const char *const nouns[][2] = {
        { "clEnqueue", "event" },    { "Event", "event" },     { "SubBuffer", "sub-buffer" },
        { "Queue", "queue" },        { "Context", "context" }, { "CreateKernel", "kernel" },
        { "CloneKernel", "kernel" }, { "Program", "program" }, { "Sampler", "sampler" },
        { "Devices", "sub-device" }, { "Image", "image" },     { "cuMemMap", "mapping" },
        { "Array", "array" },
    };
    for (size_t i = 0; function && i < COUNT_OF(nouns); i++)
        if (strstr(function, nouns[i][0]))
            return nouns[i][1];
    return "object";
}

char *blocks_label(struct recording *recording, const struct leak *leak)
{
    if (leak->space == SPACE_HOST)
        return xstrdup(format_counted(leak->blocks, "block").text);
    if (leak->bytes)
        return xasprintf("%s of %s memory", format_counted(leak->blocks, "block").text,
                         space_names[leak->space]);
    struct stack_walk walk = recording_walk(recording, leak->stack);
    const struct stack_frame *first = stack_walk_next(&walk);
    return xstrdup(format_counted(leak->blocks, object_noun(first ? first->location.function : NULL)).text);
}

const char *gpu_leak_phrase(const struct leak *leak)
{
    static const char *const phrases[][2] = {
        [LEAK_DEFINITE] = { "never released, and lost", "never freed, and lost" },
        [LEAK_INDIRECT] = { "never released, and held only by what was lost",
                            "never freed, and held only by what was lost" },
        [LEAK_POSSIBLE] = { "never released, and possibly lost", "never freed, and possibly lost" },
        [LEAK_REACHABLE] = { "never released, though still reachable",
                             "never freed, though still reachable" },
        [LEAK_UNSCANNED] = { "not scanned", "not scanned" },
    };
    return phrases[leak->kind][leak->bytes != 0];
}

void print_gpu_losses(struct printer *printer, const struct leak_list *leaks)
{
    if (!leaks->unreleased.blocks && !leaks->unreleased_objects)
        return;
    print(printer, STYLE_BAD, "GPU leaks: ");
    if (leaks->unreleased.blocks)
        print(printer, STYLE_PLAIN, "%s in %s never freed%s", format_size(leaks->unreleased.bytes).text,
              format_counted(leaks->unreleased.blocks, "block").text, leaks->unreleased_objects ? ", " : "");
    if (leaks->unreleased_objects)
        print(printer, STYLE_PLAIN, "%s never released",
              format_counted(leaks->unreleased_objects, "object").text);
    print_end(printer);
}

struct library_total {
    const char *path;
    struct amount amount;
};

static int compare_libraries(const void *first, const void *second)
{
    return compare_numbers(((const struct library_total *)second)->amount.bytes,
                           ((const struct library_total *)first)->amount.bytes);
}

/* The first library past the system's; for a thread's storage or a constructor there may be none. */
static const char *library_of(struct recording *recording, uint32_t stack)
{
    struct stack_walk walk = recording_walk(recording, stack);
    for (const struct stack_frame *frame; (frame = stack_walk_next(&walk));)
        if (frame->module && !is_system_module(frame->module))
            return frame->module;
    return NULL;
}

static void print_vendor_libraries(struct view *view, uint32_t scan)
{
    struct recording *recording = view->code.recording;
    struct leak_query query = { .process = recording_scan(recording, scan)->process,
                                .scan = scan,
                                .kinds = LEAKS_ALL };
    SCOPED(drop_leak_list) struct leak_list leaks = leaks_find(recording, view->filter, view->rules, &query);
    SCOPED(drop_vector) VECTOR(struct library_total) libraries = { 0 };
    SCOPED(map_clear) struct map numbers = { 0 };
    VECTOR_EACH (leak, &leaks.rows) {
        if (!leak->is_vendors || leak->pool)
            continue;
        const char *path = library_of(recording, leak->stack);
        uint64_t *number = map_slot(&numbers, hash_text(0, path));
        *number = *number ? *number : libraries.count + 1;
        struct library_total *library = VECTOR_REACH(&libraries, *number - 1);
        library->path = path ? path : "?";
        library->amount.bytes += leak->bytes;
        library->amount.blocks += leak->blocks;
    }
    VECTOR_SORT(&libraries, compare_libraries);
    for (size_t i = 0; i < libraries.count && i < MAX_LIBRARIES; i++)
        print_line(view->printer, STYLE_PLAIN, "  %9s  in %s from %s",
                   format_size(libraries.items[i].amount.bytes).text,
                   format_counted(libraries.items[i].amount.blocks, "block").text,
                   text_file_name(libraries.items[i].path));
    if (libraries.count > MAX_LIBRARIES)
        print_line(view->printer, STYLE_FAINT, "             and from %zu more",
                   libraries.count - MAX_LIBRARIES);
}

void print_vendor_total(struct view *view, const struct leak_list *leaks, uint32_t scan)
{
    if (!leaks->vendors.blocks)
        return;
    print_line(view->printer, STYLE_PLAIN, "The vendor libraries' own: %s in %s, which is no error%s",
               format_size(leaks->vendors.bytes).text, format_counted(leaks->vendors.blocks, "block").text,
               view->rules->vendor.shown ? ":" : " (see --show-vendor).");
    if (view->rules->vendor.shown)
        print_vendor_libraries(view, scan);
}
