#include "base/files.h"
#include "base/scoped.h"
#include "cli/conduct.h"
#include "cli/console.h"
#include "cli/recording_files.h"
#include "symbols/symbols.h"
#include "views/format/units.h"

#include <errno.h>
#include <sys/stat.h>

struct frame_list {
    struct frame_record *items;
    size_t count, capacity;
};

static enum module_names names_of(struct symbol_file *file)
{
    static const enum module_names names[] = {
        [SYMBOLS_FILE_MISSING] = MODULE_FILE_MISSING,    [SYMBOLS_FILE_CHANGED] = MODULE_FILE_CHANGED,
        [SYMBOLS_EXPORTED_ONLY] = MODULE_EXPORTED_NAMES, [SYMBOLS_FUNCTIONS] = MODULE_FUNCTION_NAMES,
        [SYMBOLS_LINES] = MODULE_SOURCE_LINES,
    };
    return names[symbol_file_quality(file)];
}

/* A frame that repeats another's address stands for one of the functions that share folded code. */
static size_t locate_twin(struct recording *recording, struct symbol_file *file,
                          const struct frame_record *frame, const struct source_location **found)
{
    const struct stack_frame *outermost = recording_frame(recording, frame->id);
    while (outermost->inlined_into)
        outermost = outermost->inlined_into;
    const char *name = outermost->location.function;
    size_t count;
    for (unsigned twin = 1; name && (count = symbol_file_locate_twin(file, frame->offset - 1, twin, found));
         twin++)
        if (strcmp((*found)[count - 1].function, name) == 0)
            return count;
    return 0;
}

static bool name_frame(struct recording *recording, struct symbol_file *file,
                       const struct frame_record *frame, struct map *addresses)
{
    const struct source_location *found;
    bool is_repeat = (*map_slot(addresses, 2 * frame->offset + frame->restored))++;
    size_t count = is_repeat ? locate_twin(recording, file, frame, &found) : 0;
    count = count ? count : symbol_file_locate(file, frame->offset - 1, &found);
    for (size_t i = 0; i < count; i++)
        RECORDING_ADD(recording, &(struct location_record){ frame->id, (uint32_t)i, found[i].function,
                                                            found[i].symbol, found[i].aliases, found[i].file,
                                                            found[i].line, found[i].inlined });
    return count;
}

static void name_module(struct printer *printer, struct recording *recording, uint32_t id,
                        const struct frame_list *frames, const char *sysroot)
{
    static const char *const outcomes[] = {
        [MODULE_FILE_MISSING] = "not found",
        [MODULE_FILE_CHANGED] = "only another build was found",
        [MODULE_EXPORTED_NAMES] = "exported names only",
        [MODULE_FUNCTION_NAMES] = "functions, but no source lines",
        [MODULE_SOURCE_LINES] = "functions and source lines",
    };
    struct module_record module = *recording_module(recording, id);
    if (!module.path)
        return;
    struct symbol_file_source source = { module.path, module.build_id, -1, sysroot };
    struct symbol_file *file = symbol_file_open(&source);
    enum module_names names = names_of(file);
    print(printer, STYLE_PLAIN, "%s: ", module.path);
    print(printer, names == MODULE_SOURCE_LINES ? STYLE_GOOD : STYLE_WARNING, "%s", outcomes[names]);
    if (names >= MODULE_EXPORTED_NAMES && (names >= module.names || module.names == MODULE_NOT_READ)) {
        size_t named = 0;
        SCOPED(map_clear) struct map addresses = { 0 };
        for (size_t i = 0; i < frames->count; i++)
            named +=
                frames->items[i].module == id && name_frame(recording, file, &frames->items[i], &addresses);
        module.names = names;
        RECORDING_ADD(recording, &module);
        RECORDING_ADD(recording, &(struct debug_gap_record){ 1, id, symbol_file_gap(file) });
        print_line(printer, STYLE_PLAIN, "; named %s", format_counted(named, "frame").text);
    } else {
        print_line(printer, STYLE_PLAIN, "; left as it was");
    }
    if (symbol_file_gap(file))
        print_line(printer, STYLE_WARNING, "  Its debug information %s", symbol_file_gap(file));
    symbol_file_close(file);
}

static void name_modules(struct recording *recording, const char *sysroot)
{
    SCOPED(drop_vector) struct frame_list frames = { 0 };
    struct frame_record frame;
    SCOPED(drop_cursor) struct record_cursor *cursor = RECORDING_READ(recording, &frame, EVERY_OWNER);
    while (cursor_next(cursor))
        VECTOR_PUSH(&frames, frame);

    SCOPED(drop_printer) struct printer printer = console_printer(stdout);
    SCOPED(map_clear) struct map done = { 0 };
    VECTOR_EACH (each, &frames)
        if (each->module && !recording_module(recording, each->module)->language &&
            !(*map_slot(&done, each->module))++)
            name_module(&printer, recording, each->module, &frames, sysroot);
}

static void find_wrappers(struct recording *recording, const char *sysroot)
{
    SCOPED(drop_conduct_reader) struct conduct_reader reader = { .recording = recording, .sysroot = sysroot };
    SCOPED(drop_vector) VECTOR(uint32_t) stacks = { 0 };
    struct site_record site;
    SCOPED(drop_cursor) struct record_cursor *sites = RECORDING_READ(recording, &site, EVERY_OWNER);
    while (cursor_next(sites))
        VECTOR_PUSH(&stacks, site.stack);
    VECTOR_EACH (stack, &stacks)
        conduct_read_stack(&reader, *stack);
}

static struct error *check_sysroot(const char *sysroot)
{
    struct stat status;
    int number = !sysroot ? 0 : stat(sysroot, &status) != 0 ? errno : S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
    return number ? error_errno(number, "cannot use the sysroot %s", sysroot) : NULL;
}

int command_symbolize(const struct options *options)
{
    SCOPED(drop_memory) char *path = NULL;
    SCOPED(drop_recording) struct recording *recording = NULL;
    SCOPED(drop_output_file) struct output_file *output = NULL;
    struct error *error = check_sysroot(options->sysroot);
    if (!error)
        error = recording_path(options->operands.count ? options->operands.items[0] : NULL, &path);
    if (!error)
        error = recording_open(path, &recording);
    const char *target = options->output ? options->output : path;
    if (!error)
        error = recording_prepare_output(target, &output);
    if (error)
        return console_fail(error, EXIT_USAGE);
    console_survive_failed_writes();
    name_modules(recording, options->sysroot);
    find_wrappers(recording, options->sysroot);
    error = recording_save(recording, output, target);
    return error ? console_fail(error, EXIT_USAGE) : console_finish(0);
}
