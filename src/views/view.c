#include "views/view.h"

#include "analysis/code/names.h"

void drop_view(struct view *view)
{
    drop_own_code(&view->code);
    map_clear(&view->poor_names);
    map_clear(&view->shown_modules);
}

/* Only the symbol tells Rust, and rustc's generated main has a plain one, so what the place calls counts too.
 */
static enum builder builder_of(struct view *view, uint32_t stack, const struct stack_frame *place)
{
    struct stack_walk walk = recording_walk(view->code.recording, stack);
    for (const struct stack_frame *frame = NULL; frame != place && (frame = stack_walk_next(&walk));)
        if (frame->frame.module == place->frame.module && frame_is_rust(frame))
            return BUILT_BY_RUSTC;
    return BUILT_BY_ANY;
}

const struct stack_frame *view_place(struct view *view, uint32_t stack)
{
    const struct stack_frame *frame = own_code_frame(&view->code, stack);
    if (frame->module)
        *map_slot(&view->shown_modules, frame->frame.module) = true;
    if (!frame->module || frame_has_line(frame) || own_code_role(&view->code, frame) == ROLE_SYSTEM)
        return frame;
    /* Even with -g, compilers give some code no line, and rustc gives its generated main none. */
    bool generated = frame->location.file || frame_is_main(frame);
    if (!generated ||
        recording_module(view->code.recording, frame->frame.module)->names != MODULE_SOURCE_LINES)
        *map_slot(&view->poor_names, frame->frame.module) |= builder_of(view, stack, frame);
    return frame;
}

struct leak_list view_lost_blocks(struct view *view)
{
    return leaks_find(view->code.recording, view->filter, view->rules,
                      &(struct leak_query){ .kinds = LEAKS_LOST, .by_thread = true });
}

size_t view_shown(const struct view *view, size_t count)
{
    return view->limit && view->limit < count ? view->limit : count;
}

void view_unused_suppressions(struct printer *printer, const struct rules *rules)
{
    for (size_t i = 0; i < rules->suppressions.entries.count; i++) {
        const struct suppression *entry = rules->suppressions.entries.items[i];
        if (entry->path && !entry->used)
            print_line(printer, STYLE_PLAIN, "%s:%u: unused suppression: %s", entry->path, entry->line,
                       entry->name);
    }
}
