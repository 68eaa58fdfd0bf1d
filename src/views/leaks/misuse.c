#include "views/leaks/misuse.h"

#include "analysis/code/names.h"
#include "base/scoped.h"
#include "views/format/frames.h"
#include "views/format/units.h"

#include <inttypes.h>
#include <signal.h>

const char *bad_call_phrase(enum bad_call_kind kind)
{
    static const char *const phrases[] = {
        [BAD_FREE_INVALID] = "invalid free",
        [BAD_FREE_DOUBLE] = "double free",
        [BAD_FREE_MISMATCHED] = "mismatched free",
        [BAD_SIZE] = "negative size",
        [BAD_READ] = "invalid read",
        [BAD_WRITE] = "invalid write",
        [BAD_BUFFER] = "invalid buffer",
        [BAD_OVERLAP] = "overlapping copy",
        [BAD_POOL] = "unknown pool",
        [BAD_CHECK] = "failed check",
    };
    return phrases[kind];
}

struct block_position position_in_block(const struct bad_call_record *call)
{
    uint64_t offset = (uint64_t)call->block_offset;
    if (call->block_offset < 0)
        return (struct block_position){ -offset, "before" };
    /* A block of no size is freed by the address of its end. */
    if (offset < call->block_size || call->kind < BAD_READ)
        return (struct block_position){ offset, "inside" };
    return (struct block_position){ offset - call->block_size, "after" };
}

char *describe_contents(struct recording *recording, const struct bad_call_record *call)
{
    const char *type = recording_type(recording, call->type)->name;
    const char *state = call->is_freed ? "freed " : "";
    const char *side = position_in_block(call).side;
    if (!type)
        return NULL;
    if (!call->member)
        return xasprintf("That is %s a %sblock of type `%s`", side, state, type);
    return xasprintf("That is `%s`, %s a %sblock of type `%s`", call->member, side, state, type);
}

static char *first_function(struct recording *recording, uint32_t stack)
{
    struct stack_walk walk = recording_walk(recording, stack);
    const struct stack_frame *frame = stack_walk_next(&walk);
    return function_short_name(frame && frame->location.function ? frame->location.function : "?");
}

static void explain_call(struct text *text, struct recording *recording, const struct bad_call_record *call)
{
    SCOPED(drop_memory) char *function = first_function(recording, call->stack);
    SCOPED(drop_memory) char *allocator = first_function(recording, call->allocated_by);
    struct figure size = format_size(call->block_size);
    text_format(text, "%s was given ", function);
    if (call->kind == BAD_SIZE)
        text_format(text, "the size %" PRId64, (int64_t)call->address);
    else if (call->kind == BAD_FREE_MISMATCHED)
        text_format(text, "a block of %s from %s", size.text, allocator);
    else if (call->kind == BAD_FREE_DOUBLE)
        text_add(text, "a block that was already freed");
    else if (call->allocated_by)
        text_format(text, "an address %s %s a block of %s",
                    format_counted(position_in_block(call).distance, "byte").text,
                    position_in_block(call).side, size.text);
    else
        text_format(text, "0x%" PRIx64 " (%s)", call->address,
                    call->place ? call->place : "not a block in use");
}

static void explain_access(struct text *text, struct recording *recording, const struct bad_call_record *call)
{
    static const char *const moments[] = { "", ", found when it was freed", ", found afterwards" };
    struct block_position position = position_in_block(call);
    const char *type = recording_type(recording, call->type)->name;
    text_add(text, call->detail ? call->detail : format_counted(call->size, "byte").text);
    if (call->member)
        text_format(text, " at `%s`", call->member);
    if (!call->allocated_by) {
        text_format(text, ", at 0x%" PRIx64 " (%s)", call->address,
                    call->place ? call->place : "in no block");
        return;
    }
    text_format(text, ", %s %s a %sblock of %s", format_counted(position.distance, "byte").text,
                position.side, call->is_freed ? "freed " : "", format_size(call->block_size).text);
    if (type)
        text_format(text, " (`%s`)", type);
    text_add(text, moments[call->found]);
}

char *bad_call_explanation(struct recording *recording, const struct bad_call_record *call)
{
    struct text text = { 0 };
    if (call->kind == BAD_OVERLAP)
        text_add(&text, call->detail ? call->detail : "?");
    else if (call->kind < BAD_READ || call->kind == BAD_POOL)
        explain_call(&text, recording, call);
    else
        explain_access(&text, recording, call);
    return text_take(&text);
}

static void print_related_stack(struct view *view, const char *heading, uint32_t stack)
{
    if (!stack)
        return;
    print_line(view->printer, STYLE_PLAIN, "  %s", heading);
    print_stack(view->printer, &view->code, stack);
}

static void end_heading(struct view *view, uint32_t process, bool name_process)
{
    SCOPED(drop_memory) char *label = process_label(view->code.recording, process);
    if (name_process)
        print(view->printer, STYLE_FAINT, "  [%s]", label);
    print_end(view->printer);
}

void print_bad_call(struct view *view, const struct bad_call_record *call, bool name_process)
{
    struct printer *printer = view->printer;
    SCOPED(drop_memory) char *explanation = bad_call_explanation(view->code.recording, call);
    print(printer, STYLE_BAD, "%s", bad_call_phrase(call->kind));
    print(printer, STYLE_PLAIN, ": %s", explanation);
    if (call->count > 1)
        print(printer, STYLE_PLAIN, ", %s", format_counted(call->count, "time").text);
    end_heading(view, call->process, name_process);
    view_place(view, call->stack);
    if (call->found == FOUND_AT_ONCE)
        print_stack(printer, &view->code, call->stack);
    print_related_stack(
        view, "The block was freed by:", call->found == FOUND_AT_FREE ? call->stack : call->freed_by);
    print_related_stack(view, "The block was allocated by:", call->allocated_by);
}

const char freed_word_advice[] =
    "A register holds the pattern of freed memory, so a pointer was probably read from a freed block.";

struct crash_record crash_of(struct recording *recording, uint32_t process)
{
    struct crash_record crash;
    SCOPED(drop_cursor) struct record_cursor *crashes = RECORDING_READ(recording, &crash, process);
    return cursor_next(crashes) ? crash : (struct crash_record){ 0 };
}

bool crash_is_own_doing(const struct crash_record *crash)
{
    static const int signals[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS };
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (crash->signal == signals[i])
            return crash->code > 0;
    return crash->signal == SIGABRT;
}

void print_crashes(struct view *view, size_t frames)
{
    struct recording *recording = view->code.recording;
    struct crash_record crash;
    SCOPED(drop_cursor) struct record_cursor *crashes = RECORDING_READ(recording, &crash, EVERY_OWNER);
    while (cursor_next(crashes)) {
        if (!crash_is_own_doing(&crash))
            continue;
        print(view->printer, STYLE_BAD, "Crash: ");
        print(view->printer, STYLE_PLAIN, "%s in ", format_signal(crash.signal).text);
        print_frame_label(view->printer, view_place(view, crash.stack));
        if ((crash.signal == SIGSEGV || crash.signal == SIGBUS) && crash.code != SI_KERNEL)
            print(view->printer, STYLE_PLAIN, ", at the address 0x%" PRIx64, crash.address);
        end_heading(view, crash.process, recording_process(recording, crash.process)->parent);
        print_top_of_stack(view->printer, &view->code, crash.stack, frames);
        if (crash.has_freed_word)
            print_wrapped(view->printer, STYLE_PLAIN, "%s", freed_word_advice);
        if (frames)
            return;
        print_end(view->printer);
    }
}

struct coverage coverage_of(struct recording *recording, uint32_t process)
{
    struct coverage coverage = { 0 };
    struct heap_check_record check;
    SCOPED(drop_cursor) struct record_cursor *checks = RECORDING_READ(recording, &check, process);
    while (cursor_next(checks)) {
        uint64_t blocks = recording_process(recording, check.process)->allocations;
        coverage.is_checked = true;
        coverage.lacks_zones |= !check.has_zones;
        coverage.lacks_guards |= !check.has_guards;
        /* Blocks are guarded also while nothing is counted. */
        coverage.guarded += check.guarded < blocks ? check.guarded : blocks;
        coverage.blocks += blocks;
    }
    return coverage;
}

char *coverage_text(struct coverage coverage)
{
    if (coverage.lacks_zones && !coverage.guarded)
        return xstrdup(
            "No block was guarded, since malloc is not a shared glibc's. Only writes after a free and "
            "the arguments of "
            "libc's functions were checked.");
    if (coverage.lacks_guards && !coverage.guarded)
        return xstrdup("No block was guarded, for want of address space (ulimit -v or -d). Only writes and "
                       "the arguments of libc's functions were checked.");
    if (coverage.guarded == coverage.blocks)
        return xasprintf("%s of %s (100%%) were guarded.", format_count(coverage.guarded).text,
                         format_counted(coverage.blocks, "block").text);
    /* Rounded down, so that it never claims too much. */
    uint64_t hundredths = (uint64_t)((double)coverage.guarded * 10000 / (double)coverage.blocks);
    return xasprintf(
        "%s of %s (%" PRIu64 ".%02" PRIu64
        "%%) were guarded. In the others, only writes and the arguments of libc's functions were checked.",
        format_count(coverage.guarded).text, format_counted(coverage.blocks, "block").text, hundredths / 100,
        hundredths % 100);
}

void print_coverage(struct view *view)
{
    struct coverage coverage = coverage_of(view->code.recording, EVERY_OWNER);
    SCOPED(drop_memory) char *text = coverage_text(coverage);
    if (coverage.is_checked)
        print_wrapped(view->printer, coverage.lacks_guards ? STYLE_WARNING : STYLE_PLAIN, "Heap checks: %s",
                      text);
}
