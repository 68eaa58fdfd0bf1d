#include "analysis/rules/suppressions.h"

#include "analysis/code/names.h"
#include "analysis/valgrind/stack.h"
#include "base/scoped.h"
#include "base/text.h"

static bool matches(const char *pattern, char any_one, const char *text)
{
    return text && text_matches(pattern, any_one, text, strlen(text));
}

/* Which alias and which version Valgrind saw depends on the build of the library, so any will do. */
static bool matches_symbol(const char *pattern, const char *symbol, size_t length)
{
    if (text_matches(pattern, '?', symbol, length))
        return true;
    const char *version = memchr(symbol, '@', length);
    if (!strchr(pattern, '@'))
        return version && text_matches(pattern, '?', symbol, (size_t)(version - symbol));
    SCOPED(drop_memory) char *unversioned = xstrndup(pattern, strcspn(pattern, "@"));
    return !strchr(unversioned, '*') &&
           text_matches(unversioned, '?', symbol, version ? (size_t)(version - symbol) : length);
}

static bool matches_function(const char *pattern, const struct valgrind_frame *frame)
{
    const char *symbol = frame->symbol ? frame->symbol : "???";
    if (matches_symbol(pattern, symbol, strlen(symbol)) ||
        (frame->below_main && matches(pattern, '?', VALGRIND_BELOW_MAIN)))
        return true;
    for (const char *alias = frame->aliases; alias && *alias; alias += *alias == ' ') {
        size_t length = strcspn(alias, " ");
        if (matches_symbol(pattern, alias, length))
            return true;
        alias += length;
    }
    return false;
}

static bool matches_object(const char *pattern, const struct stack_frame *frame, bool replaced)
{
    static const char *const valgrind_allocators[] = {
        "/usr/libexec/valgrind/vgpreload_memcheck-amd64-linux.so",
        "/usr/libexec/valgrind/vgpreload_memcheck-arm64-linux.so",
        "/usr/lib/valgrind/vgpreload_memcheck-amd64-linux.so",
        "/usr/lib64/valgrind/vgpreload_memcheck-amd64-linux.so",
        "/usr/lib/x86_64-linux-gnu/valgrind/vgpreload_memcheck-amd64-linux.so",
        "/usr/lib/aarch64-linux-gnu/valgrind/vgpreload_memcheck-arm64-linux.so",
    };
    for (size_t i = 0; replaced && i < COUNT_OF(valgrind_allocators); i++)
        if (matches(pattern, '?', valgrind_allocators[i]))
            return true;
    if (!frame->module)
        return matches(pattern, '?', "???");
    /* Where /lib links to /usr/lib, the loader and Valgrind name one file differently. */
    if (text_starts_with(frame->module, "/usr/lib") && matches(pattern, '?', frame->module + strlen("/usr")))
        return true;
    if (text_starts_with(frame->module, "/lib") && text_starts_with(pattern, "/usr/lib"))
        pattern += strlen("/usr");
    return matches(pattern, '?', frame->module);
}

static bool matches_frame(const struct frame_pattern *pattern, const struct valgrind_frame *frame)
{
    const struct location_record *location = &frame->source->location;
    if (pattern->type == PATTERN_FUNCTION)
        return matches_function(pattern->text, frame);
    if (pattern->type == PATTERN_OBJECT)
        return matches_object(pattern->text, frame->source, frame->replaced);
    if (frame->replaced)
        return matches(pattern->text, '?', "vg_replace_malloc.c") ||
               matches(pattern->text, '?', "vg_replace_strmem.c");
    return matches(pattern->text, '?', location->file ? text_file_name(location->file) : "???") &&
           (!pattern->line || pattern->line == location->line);
}

/* As matches_bytes, with frames for bytes; but the entry need not reach the outermost frame. */
static bool matches_frames(const struct suppression *entry, const struct valgrind_stack *stack)
{
    size_t pattern = 0;
    size_t frame = 0;
    size_t after_dots = 0;
    size_t retry = 0;
    while (pattern < entry->pattern_count) {
        if (entry->patterns[pattern].type == PATTERN_ANY_FRAMES) {
            after_dots = ++pattern;
            retry = frame;
        } else if (frame < stack->count && matches_frame(&entry->patterns[pattern], &stack->items[frame])) {
            pattern++;
            frame++;
        } else if (after_dots && frame < stack->count) {
            pattern = after_dots;
            frame = ++retry;
        } else {
            return false;
        }
    }
    return true;
}

static bool matches_any_frame(const char *pattern, struct recording *recording, uint32_t stack)
{
    struct stack_walk walk = recording_walk(recording, stack);
    for (const struct stack_frame *frame; (frame = stack_walk_next(&walk)) && !frame_is_cut_mark(frame);)
        if (matches(pattern, '\0', frame->location.function) ||
            matches(pattern, '\0', frame->location.file) || matches(pattern, '\0', frame->module))
            return true;
    return false;
}

static bool is_of_its_kind(const struct suppression *entry, const struct suppression_subject *subject)
{
    /* Valgrind has named the arguments of socket calls both with this prefix and without. */
    static const char prefix[] = "socketcall.";
    if (entry->target != subject->target || !(entry->leak_kinds & LEAK_BIT(subject->kind)))
        return false;
    if (entry->target == SUPPRESS_BAD_BUFFER)
        return entry->argument && subject->argument &&
               strcmp(entry->argument + (text_starts_with(entry->argument, prefix) ? strlen(prefix) : 0),
                      subject->argument) == 0;
    return !subject->access_size || subject->access_size == entry->access_size;
}

struct suppression *suppressions_match(const struct suppressions *set, struct recording *recording,
                                       const struct suppression_subject *subject)
{
    struct valgrind_stack forms[VALGRIND_STACK_FORMS] = { 0 };
    size_t form_count = 0;
    struct suppression *found = NULL;
    bool is_leak = subject->target == SUPPRESS_LEAK || subject->target == SUPPRESS_LEAK_AND_HELD;
    for (size_t i = 0; !found && i < set->entries.count; i++) {
        struct suppression *entry = set->entries.items[i];
        if (entry->target == SUPPRESS_LEAK_AND_HELD) {
            if (is_leak && matches_any_frame(entry->patterns->text, recording, subject->stack))
                found = entry;
        } else if (is_of_its_kind(entry, subject)) {
            while (form_count < VALGRIND_STACK_FORMS && !forms[form_count].items &&
                   valgrind_stack_make(&forms[form_count], recording, subject->stack, subject->depth,
                                       form_count))
                form_count++;
            for (size_t form = 0; !found && form < form_count; form++)
                found = matches_frames(entry, &forms[form]) ? entry : NULL;
            if (!found && subject->may_start_at_caller && forms->count > 1 &&
                matches_frames(
                    entry, &(struct valgrind_stack){ .items = forms->items + 1, .count = forms->count - 1 }))
                found = entry;
        }
    }
    for (size_t form = 0; form < VALGRIND_STACK_FORMS; form++)
        free(forms[form].items);
    if (found)
        found->used = true;
    return found;
}
