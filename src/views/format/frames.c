#include "views/format/frames.h"

#include "analysis/code/names.h"
#include "base/scoped.h"

#include <string.h>

enum { MAX_STACK_LINES = 40, MAX_NAME_LENGTH = 80 };

const char unknown_label[] = "(unknown)";

static char *short_place(const struct stack_frame *frame)
{
    if (frame_has_line(frame))
        return xasprintf("%s:%u", text_file_name(frame->location.file), frame->location.line);
    return frame->location.function && frame->module ? xstrdup(text_file_name(frame->module)) : NULL;
}

static char *short_name(const struct stack_frame *frame)
{
    const char *function = frame->location.function;
    return function ? function_short_name(function) : frame_address_name(frame);
}

char *frame_label(const struct stack_frame *frame)
{
    SCOPED(drop_memory) char *name = short_name(frame);
    SCOPED(drop_memory) char *place = short_place(frame);
    return place ? xasprintf("%s (%s)", name, place) : TAKE(name);
}

void print_frame_label(struct printer *printer, const struct stack_frame *frame)
{
    SCOPED(drop_memory) char *name = short_name(frame);
    SCOPED(drop_memory) char *place = short_place(frame);
    print(printer, STYLE_PLAIN, "%s%s", name, place ? " " : "");
    if (place)
        print(printer, STYLE_PLACE, "(%s)", place);
}

static const char *relative_path(const struct printer *printer, const char *path)
{
    bool inside =
        printer->folder && text_starts_with(path, printer->folder) && path[strlen(printer->folder)] == '/';
    return inside ? path + strlen(printer->folder) + 1 : path;
}

static void print_frame(struct printer *printer, const struct stack_frame *frame, bool system, bool marked)
{
    const char *function = frame->location.function;
    SCOPED(drop_memory)
    char *name = function && strlen(function) <= MAX_NAME_LENGTH ? xstrdup(function) : short_name(frame);
    SCOPED(drop_memory) char *address = frame_address_name(frame);
    enum style place_style = system ? STYLE_FAINT : STYLE_PLACE;
    print(printer,
          marked   ? STYLE_STRONG
          : system ? STYLE_FAINT
                   : STYLE_PLAIN,
          "  %c %s", marked ? '>' : ' ', name);
    if (frame_has_line(frame)) {
        const char *file = frame->location.file;
        print(printer, place_style, "  %s:%u", system ? text_file_name(file) : relative_path(printer, file),
              frame->location.line);
    } else if (function && frame->module) {
        print(printer, place_style, "  %s", address);
    }
    print_line(printer, STYLE_FAINT, "%s", frame->location.inlined ? " (inlined)" : "");
}

/* Rust's own backtraces end here too. */
static bool starts_rust_code(const struct stack_frame *frame)
{
    return frame->location.function && strstr(frame->location.function, "__rust_begin_short_backtrace");
}

void print_stack(struct printer *printer, struct own_code *code, uint32_t stack)
{
    print_top_of_stack(printer, code, stack, 0);
}

void print_top_of_stack(struct printer *printer, struct own_code *code, uint32_t stack, size_t limit)
{
    size_t most = limit ? limit : MAX_STACK_LINES;
    const struct stack_frame *own = own_code_frame(code, stack);
    const struct stack_frame *cut_mark = NULL;
    size_t lines = 0;
    struct stack_walk walk = recording_walk(code->recording, stack);
    for (const struct stack_frame *frame; (frame = stack_walk_next(&walk));) {
        if (!own && starts_rust_code(frame))
            break;
        if (frame_is_cut_mark(frame)) {
            cut_mark = frame;
            break;
        }
        bool system = own_code_role(code, frame) == ROLE_SYSTEM;
        /* However deep a library's templates go, the user's own line is shown. */
        if (++lines <= most || frame == own)
            print_frame(printer, frame, system, frame == own && !system);
        own = frame == own ? NULL : own;
        if (frame_is_main(frame))
            break;
    }
    if (lines > most)
        print_line(printer, STYLE_FAINT, "    ... (%zu frames in all%s)", lines,
                   limit ? "" : "; --json has each");
    if (cut_mark)
        print_line(printer, STYLE_WARNING, "    %s", cut_mark->location.function);
    if (!lines)
        print_line(printer, STYLE_FAINT, "    (no stack was recorded)");
}

char *process_label(struct recording *recording, uint32_t process)
{
    const struct process_record *record = recording_process(recording, process);
    const struct rank_record *rank = recording_rank(recording, process);
    const char *program = record->program ? text_file_name(record->program) : "?";
    return rank->process ? xasprintf("%s, rank %u", program, rank->rank)
                         : xasprintf("%s, pid %d", program, record->pid);
}

struct figure format_ending(const struct process_record *process)
{
    switch (process->ending) {
    case ENDING_EXIT:
        return figure_of("exited with status %d", process->status);
    case ENDING_SIGNAL:
        return figure_of("was killed by %s", format_signal(process->status).text);
    case ENDING_RUNNING:
        return figure_of("was still running");
    default:
        return figure_of("ended unobserved");
    }
}

const char *type_label(struct recording *recording, uint32_t type)
{
    const char *name = recording_type(recording, type)->name;
    return name ? name : "?";
}
