#include "base/files.h"
#include "base/scoped.h"
#include "cli/console.h"
#include "cli/recording_files.h"
#include "symbols/definitions.h"
#include "views/heat/emit.h"

enum { DEFAULT_ROWS = 20 };

static size_t find_line(void *file, const char *path, unsigned line, struct chosen_part **found)
{
    SCOPED(drop_vector) struct code_ranges ranges = { 0 };
    definition_of_line(file, path, line, &ranges);
    *found = xcalloc(ranges.count + 1, sizeof **found);
    for (size_t i = 0; i < ranges.count; i++)
        (*found)[i] = (struct chosen_part){ ranges.items[i].start, ranges.items[i].end };
    return ranges.count;
}

static bool find_global(void *file, const char *symbol, uint64_t *start)
{
    struct definition found = { 0 };
    bool exists = definition_named(file, symbol, &found);
    *start = found.start;
    return exists;
}

/* The module of the same name, or else the program. */
static uint32_t module_like(struct recording *recording, uint32_t process, const char *path)
{
    const char *program = recording_process(recording, process)->program;
    uint32_t found = 0;
    struct module_record module;
    SCOPED(drop_cursor) struct record_cursor *modules = RECORDING_READ(recording, &module, EVERY_OWNER);
    while (cursor_next(modules)) {
        if (module.path && !module.is_program &&
            strcmp(text_file_name(module.path), text_file_name(path)) == 0)
            return module.id;
        found = module.path && program && strcmp(module.path, program) == 0 ? module.id : found;
    }
    return found;
}

static struct error *write_text(void *text, int descriptor)
{
    int failure = file_write_fully(descriptor, text_string(text), ((struct text *)text)->length);
    return failure ? file_error(failure) : NULL;
}

static struct error *save(const char *stem, const char *suffix, struct text *text)
{
    SCOPED(drop_memory) char *path = xasprintf("%s%s", stem, suffix);
    SCOPED(drop_output_file) struct output_file *file = NULL;
    struct error *error = output_file_prepare(path, &file);
    if (!error)
        error = output_file_save(file, write_text, text);
    return error ? error_wrap(error, "cannot write %s", path) : NULL;
}

static void close_symbol_file(struct symbol_file **file)
{
    symbol_file_close(*file);
}

static struct error *emit(struct view *view, const struct options *options, const struct advice *advice)
{
    const char *path = options->other_build;
    SCOPED(close_symbol_file)
    struct symbol_file *file =
        path ? symbol_file_open(&(struct symbol_file_source){ .path = path, .descriptor = -1 }) : NULL;
    if (file && symbol_file_quality(file) != SYMBOLS_LINES)
        return error_new(symbol_file_quality(file) == SYMBOLS_FILE_MISSING
                             ? "%s is missing, or is not a program or library"
                             : "%s has no debug information; give the file as it is before it is stripped",
                         path);
    struct other_build other = {
        .name = path, .context = file, .find_line = find_line, .find_global = find_global
    };
    if (file) {
        other.module = module_like(view->code.recording, advice->heat.record.process, path);
        other.build_id = symbol_file_build_id(file);
    }
    SCOPED(drop_emitted)
    struct emitted emitted = emit_placement(view, advice, options->place.budget, file ? &other : NULL);
    struct error *error = save(options->emit, ".ld", &emitted.fragment);
    if (!error)
        error = save(options->emit, ".plan", &emitted.plan);
    SCOPED(drop_printer) struct printer remarks = console_printer(stderr);
    fflush(stdout);
    if (!error)
        print_line(&remarks, STYLE_PLAIN, "Wrote %s.ld and %s.plan.", options->emit, options->emit);
    for (char *rest = emitted.omissions.bytes, *line; (line = strsep(&rest, "\n")) && *line;)
        print_line(&remarks, STYLE_WARNING, "Left out %s.", line);
    return error;
}

static struct error *show(struct view *view, const struct options *options)
{
    if (options->limit < 0 && view->format == FORMAT_TEXT)
        view->limit = DEFAULT_ROWS;
    SCOPED(drop_advice) struct advice advice = { 0 };
    struct error *error = advice_make(view, &options->place, &advice);
    if (error)
        return error;
    view_place_advice(view, &options->place, &advice);
    return options->emit ? emit(view, options, &advice) : NULL;
}

int command_place(const struct options *options)
{
    const uint64_t largest_budget = (uint64_t)1 << 48;
    struct error *error = NULL;
    if (!options->place.budget || options->place.budget > largest_budget)
        error = error_new("place needs the size of the fast memory, up to 256T, as in --fast 512K");
    else if (!options->place.copy_speed)
        error = error_new("--copy-speed must be above 0");
    else if (options->other_build && !options->emit)
        error = error_new("--for goes with --emit");
    else if (options->emit && (!options->place.granularity || options->place.granularity % PAGE))
        error =
            error_new("only whole pages can be mapped elsewhere, so --emit needs a --granularity of pages");
    return error ? console_fail(error, EXIT_USAGE) : view_operand(options, show);
}
