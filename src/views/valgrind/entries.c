#include "views/valgrind/entries.h"

#include "analysis/code/own_code.h"
#include "analysis/valgrind/stack.h"
#include "base/scoped.h"
#include "views/format/frames.h"

static void add_frames(struct entry *entry, struct recording *recording, uint32_t stack, unsigned callers)
{
    SCOPED(drop_vector) struct valgrind_stack frames = { 0 };
    valgrind_stack_make(&frames, recording, stack, callers, 0);
    /* What lies below main is named differently from one C library to the next. */
    for (size_t i = 0; i < frames.shown && !frames.items[i].below_main; i++) {
        const struct valgrind_frame *frame = &frames.items[i];
        if (frame->line)
            VECTOR_PUSH(&entry->frames, xstrdup(frame->line));
        else if (frame->may_be_array)
            VECTOR_PUSH(&entry->frames,
                        xasprintf("fun:_Zn?m%.*s", (int)(strcspn(frame->symbol, "@") - strlen("_Znwm")),
                                  frame->symbol + strlen("_Znwm")));
        else if (frame->symbol)
            VECTOR_PUSH(&entry->frames, xasprintf("fun:%s", frame->symbol));
        else
            VECTOR_PUSH(&entry->frames,
                        xasprintf("obj:%s", frame->source->module ? frame->source->module : "*"));
    }
    if (!entry->frames.count || strcmp(entry->frames.items[entry->frames.count - 1], "...") == 0)
        VECTOR_PUSH(&entry->frames, xstrdup("obj:*"));
}

struct entry entry_for_leak(struct recording *recording, const struct leak *leak, unsigned callers)
{
    const char *kind = leak->kind == LEAK_UNSCANNED ? "all" : leak_kind_names[leak->kind];
    struct entry entry = { .kind = "Memcheck:Leak", .extra = xasprintf("match-leak-kinds: %s", kind) };
    add_frames(&entry, recording, leak->stack, callers);
    return entry;
}

const char *sized_function(struct recording *recording, uint32_t stack)
{
    SCOPED(drop_vector) struct valgrind_stack frames = { 0 };
    valgrind_stack_make(&frames, recording, stack, 1, 0);
    const char *symbol = frames.count && frames.items->symbol ? frames.items->symbol : "malloc";
    if (text_starts_with(symbol, "_Zn"))
        return text_starts_with(symbol, "_Zna") ? "__builtin_vec_new" : "__builtin_new";
    return symbol;
}

struct entry entry_for_call(struct recording *recording, const struct bad_call_record *call, unsigned callers)
{
    static const char *const accesses[] = { "Memcheck:Addr1", "Memcheck:Addr2",  "Memcheck:Addr4",
                                            "Memcheck:Addr8", "Memcheck:Addr16", "Memcheck:Addr32" };
    static const char *const kinds[] = {
        [BAD_FREE_INVALID] = "Memcheck:Free",    [BAD_FREE_DOUBLE] = "Memcheck:Free",
        [BAD_FREE_MISMATCHED] = "Memcheck:Free", [BAD_SIZE] = "Memcheck:FishyValue",
        [BAD_READ] = "Memcheck:Addr1",           [BAD_WRITE] = "Memcheck:Addr1",
        [BAD_BUFFER] = "Memcheck:Param",         [BAD_OVERLAP] = "Memcheck:Overlap",
        [BAD_POOL] = "Memcheck:Mempool",         [BAD_CHECK] = "Memcheck:User",
    };
    uint64_t size = bad_call_access_size(recording, call);
    struct entry entry = { .kind = size ? accesses[__builtin_ctzll(size)] : kinds[call->kind] };
    if (call->kind == BAD_BUFFER)
        entry.extra = xstrdup(call->detail ? call->detail : "?");
    if (call->kind == BAD_SIZE)
        entry.extra = xasprintf("%s(size)", sized_function(recording, call->stack));
    add_frames(&entry, recording, call->stack, callers);
    return entry;
}

void print_entry(struct printer *printer, const struct entry *entry, const char *name)
{
    const char *prefix = TAKE(printer->prefix);
    print_line(printer, STYLE_PLAIN, "{");
    print_line(printer, STYLE_PLAIN, "   %s", name);
    print_line(printer, STYLE_PLAIN, "   %s", entry->kind);
    if (entry->extra)
        print_line(printer, STYLE_PLAIN, "   %s", entry->extra);
    for (size_t i = 0; i < entry->frames.count; i++)
        print_line(printer, STYLE_PLAIN, "   %s", entry->frames.items[i]);
    print_line(printer, STYLE_PLAIN, "}");
    printer->prefix = prefix;
}

void drop_entry(struct entry *entry)
{
    VECTOR_EACH (frame, &entry->frames)
        free(*frame);
    free(entry->frames.items);
    free(entry->extra);
}

static void print_once(struct printer *printer, struct map *printed, struct entry entry, const char *what,
                       const struct stack_frame *place)
{
    uint64_t key = hash_text(hash_text(0, entry.kind), entry.extra);
    VECTOR_EACH (frame, &entry.frames)
        key = hash_text(key, *frame);
    if (!(*map_slot(printed, key))++) {
        SCOPED(drop_memory) char *label = frame_label(place);
        SCOPED(drop_memory) char *name = xasprintf("%s in %s", what, label);
        print_entry(printer, &entry, name);
    }
    drop_entry(&entry);
}

void print_suppression_file(struct printer *printer, struct recording *recording,
                            const struct leak_list *leaks, unsigned kinds, const struct bad_call_list *calls)
{
    SCOPED(drop_own_code) struct own_code code = { .recording = recording };
    SCOPED(map_clear) struct map printed = { 0 };
    for (size_t i = 0; i < calls->rows.count; i++) {
        const struct bad_call_record *call = &calls->rows.items[i].record;
        if (!calls->rows.items[i].suppression)
            print_once(printer, &printed, entry_for_call(recording, call, VALGRIND_DEFAULT_CALLERS),
                       "bad call", own_code_frame(&code, call->stack));
    }
    for (size_t i = 0; i < leaks->rows.count; i++) {
        const struct leak *leak = &leaks->rows.items[i];
        if (!leak->hidden_by && kinds & leak_kinds(leak))
            print_once(printer, &printed, entry_for_leak(recording, leak, VALGRIND_DEFAULT_CALLERS), "leak",
                       own_code_frame(&code, leak->stack));
    }
}
