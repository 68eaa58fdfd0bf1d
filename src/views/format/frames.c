#include "views/format/frames.h"

#include "analysis/code/folded_stack.h"
#include "analysis/code/names.h"
#include "base/scoped.h"

#include <string.h>

enum { MAX_NAME_LENGTH = 80 };

const char unknown_label[] = "(unknown)";

static char *short_place(const struct stack_frame *frame)
{
    if (frame_has_line(frame))
        return xasprintf("%s:%u", source_short_name(frame->location.file), frame->location.line);
    return frame->location.function && frame->module ? xstrdup(text_file_name(frame->module)) : NULL;
}

char *frame_label(const struct stack_frame *frame)
{
    SCOPED(drop_memory) char *name = frame_short_name(frame);
    SCOPED(drop_memory) char *place = short_place(frame);
    return place ? xasprintf("%s (%s)", name, place) : TAKE(name);
}

void print_frame_label(struct printer *printer, const struct stack_frame *frame)
{
    SCOPED(drop_memory) char *name = frame_short_name(frame);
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
    char *name =
        function && strlen(function) <= MAX_NAME_LENGTH ? xstrdup(function) : frame_short_name(frame);
    SCOPED(drop_memory) char *address = frame_address_name(frame);
    enum style place_style = system ? STYLE_FAINT : STYLE_PLACE;
    print(printer,
          marked   ? STYLE_STRONG
          : system ? STYLE_FAINT
                   : STYLE_PLAIN,
          "  %c %s", marked ? '>' : ' ', name);
    if (frame_has_line(frame)) {
        const char *file = frame->location.file;
        print(printer, place_style, "  %s:%u",
              system ? source_short_name(file) : relative_path(printer, file), frame->location.line);
    } else if (function && frame->module) {
        print(printer, place_style, "  %s", address);
    }
    print_line(printer, STYLE_FAINT, "%s", frame->location.inlined ? " (inlined)" : "");
}

static void print_fold(struct printer *printer, struct own_code *code, const struct folded_stack *stack,
                       const struct stack_piece *piece)
{
    SCOPED(drop_memory) char *label = fold_label(code, stack, piece);
    print_line(printer, STYLE_FAINT, "    ... %s%s", label,
               printer->stacks == STACKS_FOLDED_WITH_HINT ? " (--all-frames shows them)" : "");
    printer->stacks = STACKS_FOLDED;
}

void print_stack(struct printer *printer, struct own_code *code, uint32_t stack)
{
    print_top_of_stack(printer, code, stack, 0);
}

void print_top_of_stack(struct printer *printer, struct own_code *code, uint32_t stack, size_t limit)
{
    bool is_whole = printer->stacks == STACKS_WHOLE;
    SCOPED(drop_folded_stack)
    struct folded_stack folded = (is_whole ? stack_unfolded : stack_fold)(code, stack);
    size_t most = limit && !is_whole ? limit : SIZE_MAX;
    for (size_t i = 0; i < folded.pieces.count; i++) {
        const struct stack_piece *piece = &folded.pieces.items[i];
        const struct stack_frame *frame = folded.frames.items[piece->first];
        bool is_place = piece->first == folded.place;
        if (i >= most && !is_place)
            continue;
        bool system = own_code_role(code, frame) == ROLE_SYSTEM;
        if (piece->fold)
            print_fold(printer, code, &folded, piece);
        else
            print_frame(printer, frame, system, is_place && !system);
    }
    if (folded.pieces.count > most)
        print_line(printer, STYLE_FAINT, "    ... (%zu frames in all)", folded.frames.count);
    if (folded.cut_mark)
        print_line(printer, STYLE_WARNING, "    %s", folded.cut_mark->location.function);
    if (!folded.frames.count)
        print_line(printer, STYLE_FAINT, "    (no stack was recorded)");
}

char *process_label(struct recording *recording, uint32_t process)
{
    const struct process_record *record = recording_process(recording, process);
    const struct rank_record *rank = recording_rank(recording, process);
    struct figure program = process_name(record);
    return rank->process ? xasprintf("%s, rank %u", program.text, rank->rank)
                         : xasprintf("%s, pid %d", program.text, record->pid);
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
