#include "views/valgrind/errors.h"

#include "analysis/code/names.h"
#include "base/scoped.h"
#include "views/leaks/findings.h"
#include "views/leaks/misuse.h"

#include <inttypes.h>
#include <signal.h>

/* Test suites search the log for words such as "Invalid" and "uninitialised", so these lines avoid them. */
const char *preamble_line(const struct valgrind_settings *settings, size_t number)
{
    static const char *const lines[PREAMBLE_LINES] = {
        "Memcheck, a memory error detector",
        "This is memloupe " MEMLOUPE_VERSION " in Valgrind's place. It checks the heap.",
        "Undefined values, and accesses to stacks and globals, are NOT checked.",
    };
    return number == PREAMBLE_LINES - 1 && !settings->checks_heap
               ? "Reads, writes and undefined values are NOT checked."
               : lines[number];
}

/* A thread that never allocated has no record, and keeps the kernel's number. */
static long number_of_tid(struct recording *recording, uint32_t process, long tid)
{
    if (tid == recording_process(recording, process)->pid)
        return 1;
    struct thread_record thread;
    SCOPED(drop_cursor) struct record_cursor *threads = RECORDING_READ(recording, &thread, EVERY_OWNER);
    while (cursor_next(threads))
        if (thread.process == process && thread.tid == tid)
            return thread_number(recording, thread.id);
    return tid;
}

static char *describe_place(const struct valgrind_report *report, const struct bad_call_record *call)
{
    static const char of_thread[] = " of thread ";
    const char *place = call->place;
    if (!place)
        return xstrdup("not stack'd, malloc'd or (recently) free'd");
    const char *owner = strstr(place, of_thread);
    if (owner) {
        long tid = strtol(owner + strlen(of_thread), NULL, 10);
        return xasprintf("%s thread %ld's %.*s", text_starts_with(place, "stack") ? "on" : "in",
                         number_of_tid(report->recording, call->process, tid), (int)(owner - place), place);
    }
    const char *plus = strrchr(place, '+');
    int length = (int)(plus ? (size_t)(plus - place) : strlen(place));
    /* Where there is no variable, as in a string literal, the offset is a module's and in hexadecimal. */
    if (plus && text_starts_with(plus, "+0x"))
        return xasprintf("in the code or data of %.*s, at offset %s", length, place, plus + 1);
    return xasprintf("%llu bytes inside data symbol \"%.*s\"", plus ? strtoull(plus + 1, NULL, 10) : 0,
                     length, place);
}

static void describe_address(const struct valgrind_report *report, const struct bad_call_record *call,
                             struct error_part *part)
{
    char *contents = call->kind >= BAD_READ ? describe_contents(report->recording, call) : NULL;
    if (contents)
        (part++)->text = contents;
    SCOPED(drop_memory) char *where = NULL;
    struct block_position position = position_in_block(call);
    if (call->allocated_by || call->freed_by)
        where = xasprintf("%s bytes %s a block of size %s %s", format_count(position.distance).text,
                          position.side, format_count(call->block_size).text,
                          call->is_freed ? "free'd" : "alloc'd");
    else
        where = describe_place(report, call);
    part[0].text = xasprintf("Address 0x%" PRIx64 " is %s", call->address, where);
    part[0].stack = call->is_freed ? call->freed_by : call->allocated_by;
    if (call->is_freed && call->allocated_by)
        part[1] = (struct error_part){ xstrdup("Block was alloc'd at"), call->allocated_by };
}

static char *headline(const struct valgrind_report *report, const struct bad_call_record *call)
{
    static const char *const moments[] = { "", ", found when the block was freed",
                                           ", found later in a block from" };
    switch (call->kind) {
    case BAD_SIZE:
        return xasprintf("Argument 'size' of function %s has a fishy (possibly negative) value: %" PRId64,
                         sized_function(report->recording, call->stack), (int64_t)call->address);
    case BAD_FREE_MISMATCHED:
        return xstrdup("Mismatched free() / delete / delete []");
    case BAD_READ:
    case BAD_WRITE:
        return xasprintf("Invalid %s of size %" PRIu64 "%s", call->kind == BAD_READ ? "read" : "write",
                         call->size, moments[call->found]);
    case BAD_BUFFER:
        return xasprintf("Syscall param %s points to unaddressable byte(s)", call->detail);
    case BAD_OVERLAP:
        return xasprintf("Source and destination overlap in %s", call->detail);
    case BAD_POOL:
        return xstrdup("Illegal memory pool address");
    case BAD_CHECK:
        return xstrdup("Unaddressable byte(s) found during client check request");
    default:
        return xstrdup("Invalid free() / delete / delete[] / realloc()");
    }
}

struct valgrind_error describe_call(const struct valgrind_report *report, const struct bad_call_record *call)
{
    static const char *const kinds[] = {
        [BAD_FREE_INVALID] = "InvalidFree",
        [BAD_FREE_DOUBLE] = "InvalidFree",
        [BAD_FREE_MISMATCHED] = "MismatchedFree",
        [BAD_SIZE] = "FishyValue",
        [BAD_READ] = "InvalidRead",
        [BAD_WRITE] = "InvalidWrite",
        [BAD_BUFFER] = "SyscallParam",
        [BAD_OVERLAP] = "Overlap",
        [BAD_POOL] = "InvalidMemPool",
        [BAD_CHECK] = "ClientCheck",
    };
    struct valgrind_error error = { kinds[call->kind], .parts[0] = { headline(report, call), call->stack } };
    if (call->kind != BAD_SIZE && call->kind != BAD_OVERLAP)
        describe_address(report, call, &error.parts[1]);
    if (report->settings->generate)
        error.entry = entry_for_call(report->recording, call, report->settings->policy.callers);
    return error;
}

const char *crash_event(const struct crash_record *crash)
{
    if (crash->code <= 0)
        return NULL;
    switch (crash->signal) {
    case SIGSEGV:
        return crash->code == SEGV_MAPERR ? "Access not within mapped region"
               : crash->code == SI_KERNEL ? "General Protection Fault"
                                          : "Bad permissions for mapped region";
    case SIGBUS:
        return crash->code == BUS_ADRALN ? "Invalid address alignment" : "Non-existent physical address";
    case SIGILL:
        return "Illegal opcode";
    case SIGFPE:
        return crash->code == FPE_INTDIV ? "Integer divide by zero" : "Arithmetic exception";
    default:
        return NULL;
    }
}

/* CTest and test scripts would take a block that holds one of these for a report. */
static bool could_mislead(const char *preview)
{
    static const char *const words[] = { "Invalid",  "Mismatched", "uninitiali", "overlap",
                                         "at 0x",    " lost",      "reachable",  "no leaks",
                                         "SUMMARY",  "Syscall",    "Jump",       "Conditional",
                                         "Possible", "mutex",      "==",         NULL };
    return text_contains_any(preview, words);
}

static void add_change(struct text *text, const struct valgrind_verdict *verdict, uint64_t now,
                       uint64_t earlier)
{
    if (verdict->changes)
        text_format(text, " (%c%s)", now < earlier ? '-' : '+',
                    format_count(now < earlier ? earlier - now : now - earlier).text);
}

struct valgrind_error describe_leak(const struct valgrind_report *report,
                                    const struct valgrind_verdict *verdict, size_t index)
{
    static const char *const kinds[] = { "Leak_DefinitelyLost", "Leak_IndirectlyLost", "Leak_PossiblyLost",
                                         "Leak_StillReachable" };
    const struct leak_list *leaks = &verdict->leaks;
    const struct leak *leak = &leaks->rows.items[index];
    struct amount earlier = valgrind_earlier_amount(verdict, leak);
    struct text what = { 0 };
    text_add(&what, format_count(leak->bytes + leak->held.bytes).text);
    add_change(&what, verdict, leak->bytes + leak->held.bytes, earlier.bytes);
    if (leak->held.bytes)
        text_format(&what, " (%s direct, %s indirect)", format_count(leak->bytes).text,
                    format_count(leak->held.bytes).text);
    text_format(&what, " bytes in %s", format_count(leak->blocks).text);
    add_change(&what, verdict, leak->blocks, earlier.blocks);
    text_format(&what, " blocks are %s in loss record %s of %s", leak_kind_phrases[leak->kind],
                format_count(index + 1).text, format_count(leaks->rows.count).text);

    struct valgrind_error error = { .kind = kinds[leak->kind],
                                    .parts[0] = { text_take(&what), leak->stack } };
    if (report->settings->shows_contents && leak->preview && !could_mislead(leak->preview))
        error.parts[1].text = xasprintf("Block starts with \"%s\"", leak->preview);
    else if (leak->space != SPACE_HOST)
        error.parts[1].text =
            leak->bytes ? xasprintf("Block is %s memory that was never freed", space_names[leak->space])
                        : xstrdup("Block is a GPU object that was never released");
    if (report->settings->generate)
        error.entry = entry_for_leak(report->recording, leak, report->settings->policy.callers);
    return error;
}

void drop_valgrind_error(struct valgrind_error *error)
{
    for (size_t i = 0; i < COUNT_OF(error->parts); i++)
        free(error->parts[i].text);
    drop_entry(&error->entry);
}

bool leak_is_shown(const struct valgrind_settings *settings, const struct leak *leak)
{
    return settings->policy.leak_check == LEAK_CHECK_FULL &&
           (!leak->hidden_by || (leak->is_vendors && settings->shows_vendor)) &&
           settings->shown_kinds & LEAK_BIT(leak->kind);
}

bool leak_stops_run(const struct valgrind_settings *settings, const struct leak *leak)
{
    return settings->first_error_only && leak_is_shown(settings, leak) && !leak->is_vendors &&
           settings->policy.error_kinds & LEAK_BIT(leak->kind);
}

bool stops_at_first_error(const struct valgrind_settings *settings, const struct valgrind_verdict *verdict)
{
    if (!settings->first_error_only)
        return false;
    for (size_t i = 0; i < verdict->leaks.rows.count; i++)
        if (leak_stops_run(settings, &verdict->leaks.rows.items[i]))
            return true;
    return bad_calls_count(&verdict->calls) > 0;
}

struct valgrind_stack shown_frames(const struct valgrind_report *report, uint32_t stack)
{
    struct valgrind_stack frames = { 0 };
    valgrind_stack_make(&frames, report->recording, stack, report->settings->policy.callers, 0);
    if (!report->settings->below_main)
        frames.count = frames.shown;
    const struct valgrind_frame *last = frames.count ? &frames.items[frames.count - 1] : NULL;
    bool is_whole =
        last && !report->settings->below_main && (last->below_main || frame_is_main(last->source));
    if (frames.cut_mark && !is_whole)
        VECTOR_PUSH(&frames, (struct valgrind_frame){ .source = frames.cut_mark,
                                                      .symbol = frames.cut_mark->location.function });
    return frames;
}

const char *shown_function(const struct valgrind_report *report, const struct valgrind_frame *frame)
{
    if (frame->below_main && !report->settings->below_main)
        return VALGRIND_BELOW_MAIN;
    return report->settings->demangle && frame->function ? frame->function : frame->symbol;
}

uint64_t shown_address(const struct valgrind_frame *frame)
{
    uint64_t address = frame->source->frame.address;
    return address ? address - 1 : 0;
}

char *command_line(const struct process_record *process)
{
    struct text line = { 0 };
    text_add(&line, "Command: ");
    for (size_t i = 0; i + 1 < process->arguments_size; i++) {
        char byte = process->arguments[i];
        text_add(&line, byte && strchr(" \\<>", byte) ? "\\" : "");
        text_add_bytes(&line, byte ? &byte : " ", 1);
    }
    return text_take(&line);
}

uint32_t thread_number(struct recording *recording, uint32_t thread)
{
    const struct thread_record *record = recording_thread(recording, thread);
    int pid = recording_process(recording, record->process)->pid;
    uint32_t number = 1;
    if (!record->id || record->tid == pid)
        return number;
    struct thread_record other;
    SCOPED(drop_cursor) struct record_cursor *threads = RECORDING_READ(recording, &other, EVERY_OWNER);
    while (cursor_next(threads))
        number += other.process == record->process && other.tid != pid && other.id <= thread;
    return number;
}

struct figure valgrind_time(uint64_t nanoseconds)
{
    unsigned seconds = (unsigned)(nanoseconds / 1000000000);
    struct figure time;
    snprintf(time.text, sizeof time.text, "%02u:%02u:%02u:%02u.%03u", seconds / 86400, seconds / 3600 % 24,
             seconds / 60 % 60, seconds % 60, (unsigned)(nanoseconds / 1000000 % 1000));
    return time;
}
