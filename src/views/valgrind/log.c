#include "views/valgrind/report.h"

#include "analysis/code/names.h"
#include "base/scoped.h"
#include "base/sort.h"
#include "views/leaks/findings.h"
#include "views/leaks/misuse.h"
#include "views/run/notices.h"
#include "views/valgrind/errors.h"

#include <inttypes.h>
#include <signal.h>

#define SAY(report, ...) print_line((report)->printer, STYLE_PLAIN, __VA_ARGS__)

static bool is_talkative(const struct valgrind_report *report)
{
    return report->settings->verbosity > 0 && !report->settings->xml;
}

void log_preamble(const struct valgrind_report *report, const struct process_record *process,
                  bool with_parent)
{
    if (!is_talkative(report))
        return;
    for (size_t i = 0; i < PREAMBLE_LINES; i++)
        SAY(report, "%s", preamble_line(report->settings, i));
    SCOPED(drop_memory) char *command = command_line(process);
    SAY(report, "%s", command);
    if (with_parent)
        SAY(report, "Parent PID: %d", process->parent_pid);
    print_end(report->printer);
}

static const char *shown_path(const struct valgrind_settings *settings, const char *path)
{
    for (size_t i = 0; i < settings->path_cuts.count; i++) {
        const char *cut = settings->path_cuts.items[i];
        if (*cut && strstr(path, cut))
            return strstr(path, cut) + strlen(cut);
    }
    return settings->path_cuts.count ? path : text_file_name(path);
}

static void log_stack(const struct valgrind_report *report, uint32_t stack)
{
    SCOPED(drop_vector) struct valgrind_stack frames = shown_frames(report, stack);
    VECTOR_EACH (frame, &frames) {
        const struct stack_frame *source = frame->source;
        const char *function = shown_function(report, frame);
        print(report->printer, STYLE_PLAIN, "   %s 0x%" PRIX64 ": %s", frame == frames.items ? "at" : "by",
              shown_address(frame), function ? function : "???");
        if (frame_has_line(source))
            SAY(report, " (%s:%u)", shown_path(report->settings, source->location.file),
                source->location.line);
        else if (source->module || source->frame.is_allocator)
            SAY(report, " (in %s)", source->module ? source->module : ALLOCATOR_OBJECT);
        else
            print_end(report->printer);
    }
}

static void log_error(const struct valgrind_report *report, struct valgrind_error error, bool with_entry)
{
    const char *markers = report->settings->markers ? report->settings->markers : "";
    size_t begin_length = strcspn(markers, ",");
    if (begin_length)
        SAY(report, "%.*s", (int)begin_length, markers);
    for (size_t i = 0; i < COUNT_OF(error.parts) && error.parts[i].text; i++) {
        SAY(report, "%s%s", i ? " " : "", error.parts[i].text);
        log_stack(report, error.parts[i].stack);
    }
    print_end(report->printer);
    if (markers[begin_length] && markers[begin_length + 1])
        SAY(report, "%s", markers + begin_length + 1);
    if (with_entry && error.entry.kind)
        print_entry(report->printer, &error.entry, "<" ENTRY_NAME ">");
    drop_valgrind_error(&error);
}

void log_call(const struct valgrind_report *report, const struct bad_call *call)
{
    if (!(*map_slot(report->printed,
                    valgrind_context_of(report->recording, &report->settings->policy, call)))++)
        log_error(report, describe_call(report, &call->record), true);
}

/* These two return how many they have shown. */
static size_t log_calls(const struct valgrind_report *report, const struct bad_call_list *calls)
{
    size_t printed = 0;
    for (size_t i = 0; i < calls->rows.count && !(printed && report->settings->first_error_only); i++) {
        if (!calls->rows.items[i].suppression) {
            log_call(report, &calls->rows.items[i]);
            printed++;
        }
    }
    return printed;
}

static size_t log_leaks(const struct valgrind_report *report, const struct valgrind_verdict *verdict)
{
    const struct leak_list *leaks = &verdict->leaks;
    size_t printed = 0;
    for (size_t i = 0; i < leaks->rows.count; i++) {
        const struct leak *leak = &leaks->rows.items[i];
        if (!leak_is_shown(report->settings, leak) || !valgrind_leak_matters(verdict, leak))
            continue;
        log_error(report, describe_leak(report, verdict, i), true);
        printed++;
        if (leak_stops_run(report->settings, leak))
            break;
    }
    return printed;
}

static void log_amount(const struct valgrind_report *report, const char *label, struct amount amount)
{
    SAY(report, "%18s: %s bytes in %s blocks", label, format_count(amount.bytes).text,
        format_count(amount.blocks).text);
}

static void log_leak_summary(const struct valgrind_report *report, const struct valgrind_verdict *verdict)
{
    const struct leak_list *leaks = &verdict->leaks;
    if (!verdict->in_use.blocks) {
        SAY(report, "All heap blocks were freed -- no leaks are possible");
        print_end(report->printer);
        return;
    }
    SAY(report, "LEAK SUMMARY:");
    for (enum leak_kind kind = LEAK_DEFINITE; kind <= LEAK_REACHABLE; kind++)
        log_amount(report, leak_kind_phrases[kind], leaks->totals[kind]);
    log_amount(report, "suppressed",
               (struct amount){ leaks->hidden.bytes + leaks->vendors.bytes,
                                leaks->hidden.blocks + leaks->vendors.blocks });
    if (leaks->vendors.blocks)
        SAY(report, "Of the suppressed, %s bytes are the vendor libraries' own; --show-vendor lists them.",
            format_count(leaks->vendors.bytes).text);
    if (report->settings->policy.leak_check != LEAK_CHECK_FULL) {
        if (leaks->hidden.blocks + leaks->vendors.blocks < verdict->in_use.blocks)
            SAY(report, "Rerun with --leak-check=full to see details of leaked memory");
    } else if (leaks->totals[LEAK_REACHABLE].blocks &&
               !(report->settings->shown_kinds & LEAK_BIT(LEAK_REACHABLE))) {
        SAY(report, "Reachable blocks (those to which a pointer was found) are not shown.");
        SAY(report, "To see them, rerun with: --leak-check=full --show-leak-kinds=all");
    }
    print_end(report->printer);
}

void log_check(const struct valgrind_report *report, const struct valgrind_verdict *verdict)
{
    if (!report->settings->xml)
        log_leaks(report, verdict);
    if (is_talkative(report))
        log_leak_summary(report, verdict);
}

void log_message(const struct valgrind_report *report, const char *text, uint32_t stack, int pid,
                 bool *is_in_line)
{
    struct printer *printer = report->printer;
    const char *usual_prefix = TAKE(printer->prefix);
    while (*text) {
        size_t length = strcspn(text, "\n");
        if (!*is_in_line)
            print(printer, STYLE_PLAIN, "**%d** ", pid);
        print(printer, STYLE_PLAIN, "%.*s", (int)length, text);
        *is_in_line = !text[length];
        if (text[length])
            print_end(printer);
        text += length + !*is_in_line;
    }
    if (stack && *is_in_line)
        print_end(printer);
    *is_in_line &= !stack;
    printer->column = 0;
    printer->prefix = usual_prefix;
    log_stack(report, stack);
}

static int compare_descriptors(const void *first, const void *second)
{
    return ((const struct descriptor_record *)second)->number -
           ((const struct descriptor_record *)first)->number;
}

static void log_descriptors(const struct valgrind_report *report, uint32_t process)
{
    SCOPED(arena_clear) struct arena arena = { 0 };
    SCOPED(drop_vector) VECTOR(struct descriptor_record) listed = { 0 };
    size_t open = 0;
    size_t standard = 0;
    struct descriptor_record record;
    SCOPED(drop_cursor) struct record_cursor *records = RECORDING_READ(report->recording, &record, process);
    for (; cursor_next(records); open++) {
        standard += record.number <= STDERR_FILENO;
        record.target = arena_text(&arena, record.target ? record.target : "");
        if (record.number > STDERR_FILENO || report->settings->descriptors == DESCRIPTORS_ALL)
            VECTOR_PUSH(&listed, record);
    }
    if (!listed.count && !is_talkative(report))
        return;
    VECTOR_SORT(&listed, compare_descriptors);
    SAY(report, "FILE DESCRIPTORS: %zu open (%zu std) at exit.", open, standard);
    VECTOR_EACH (descriptor, &listed) {
        bool named = *descriptor->target && !text_starts_with(descriptor->target, "pipe:");
        SAY(report, "Open file descriptor %d:%s%s", descriptor->number, named ? " " : "",
            named ? descriptor->target : "");
        if (descriptor->inherited)
            SAY(report, "   <inherited from parent>");
        else
            log_stack(report, descriptor->stack);
        print_end(report->printer);
    }
    print_end(report->printer);
}

static void log_heap_summary(const struct valgrind_report *report, const struct valgrind_verdict *verdict)
{
    const struct process_record *process = verdict->process;
    SAY(report, "HEAP SUMMARY:");
    struct uncounted_record more;
    SCOPED(drop_cursor) struct record_cursor *records = RECORDING_READ(report->recording, &more, process->id);
    if (!cursor_next(records))
        more = (struct uncounted_record){ 0 };
    /* With pools, the loss records have their blocks in place of the heap's. */
    struct amount own = { process->live + more.live, process->live_blocks + more.live_blocks };
    log_amount(report, "in use at exit", more.allocations && !process->forked ? own : verdict->in_use);
    SAY(report, "  total heap usage: %s allocs, %s frees, %s bytes allocated",
        format_count(process->allocations + more.allocations).text,
        format_count(process->frees + more.frees).text,
        format_count(process->allocated + more.allocated).text);
    print_end(report->printer);
}

static void log_counts(const struct valgrind_report *report, const struct valgrind_verdict *verdict)
{
    SAY(report,
        "ERROR SUMMARY: %" PRIu64 " errors from %" PRIu64 " contexts (suppressed: %" PRIu64 " from %" PRIu64
        ")",
        verdict->found.errors, verdict->found.contexts, verdict->suppressed.errors,
        verdict->suppressed.contexts);
}

static bool log_used_suppressions(const struct valgrind_report *report,
                                  const struct valgrind_verdict *verdict)
{
    SCOPED(drop_memory) char *prefix = xasprintf("--%d-- ", verdict->process->pid);
    const char *usual_prefix = report->printer->prefix;
    report->printer->prefix = prefix;
    if (verdict->uses.count)
        print_end(report->printer);
    VECTOR_EACH (use, &verdict->uses) {
        print(report->printer, STYLE_PLAIN, "used_suppression: %6" PRIu64 " %s %s:%u", use->count,
              use->entry->name, use->entry->path ? use->entry->path : "(built in)", use->entry->line);
        if (use->hidden.blocks)
            print(report->printer, STYLE_PLAIN, " suppressed: %s bytes in %s blocks",
                  format_count(use->hidden.bytes).text, format_count(use->hidden.blocks).text);
        print_end(report->printer);
    }
    report->printer->prefix = usual_prefix;
    return verdict->uses.count;
}

static void log_error_list(const struct valgrind_report *report, const struct valgrind_verdict *verdict)
{
    size_t number = 0;
    for (size_t i = verdict->calls.rows.count; i-- > 0;) {
        const struct bad_call *call = &verdict->calls.rows.items[i];
        if (call->suppression)
            continue;
        print_end(report->printer);
        SAY(report, "%" PRIu64 " errors in context %zu of %" PRIu64 ":", call->record.count, ++number,
            verdict->found.contexts);
        log_error(report, describe_call(report, &call->record), false);
    }
    bool any_used = log_used_suppressions(report, verdict);
    if (any_used)
        print_end(report->printer);
    if (number || any_used)
        log_counts(report, verdict);
}

/* Even -q prints these, since silence would mean that all is well. */
static void log_notices(const struct valgrind_report *report, const struct valgrind_verdict *verdict)
{
    const struct process_record *process = verdict->process;
    bool explained = false;
    struct notice_record notice;
    SCOPED(drop_cursor)
    struct record_cursor *notices = RECORDING_READ(report->recording, &notice, process->id);
    while (cursor_next(notices)) {
        if (notice.kind == NOTICE_STACKS_CUT || notice.kind == NOTICE_THREADS_MERGED)
            continue;
        SCOPED(drop_memory) char *text = notice_text(report->recording, &notice);
        SAY(report, "memloupe: %s", text);
        explained = true;
    }
    if (!explained && !verdict->scanned && process->ending != ENDING_EXEC && is_talkative(report) &&
        report->settings->policy.leak_check != LEAK_CHECK_NO)
        SAY(report, "memloupe: the process ended before it could be checked for leaks.");
}

static void log_signal(const struct valgrind_report *report, const struct process_record *process)
{
    int number = process->status;
    bool fault = number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE;
    if (process->ending != ENDING_SIGNAL || number == SIGKILL || !(fault || is_talkative(report)))
        return;
    print_end(report->printer);
    SAY(report, "Process terminating with default action of signal %d (%s)", number,
        format_signal(number).text);
    struct crash_record crash = crash_of(report->recording, process->id);
    if (crash_event(&crash) && crash.code == SI_KERNEL)
        SAY(report, " %s", crash_event(&crash));
    else if (crash_event(&crash))
        SAY(report, " %s at address 0x%" PRIX64, crash_event(&crash), crash.address);
    log_stack(report, crash.stack);
    if (crash.has_freed_word)
        SAY(report, " %s", freed_word_advice);
}

/* Even -q says when far less was checked than a reader would think. */
static void log_coverage(const struct valgrind_report *report, const struct process_record *process)
{
    struct coverage coverage = coverage_of(report->recording, process->id);
    if (!coverage.is_checked || (!is_talkative(report) && !coverage.lacks_guards))
        return;
    SCOPED(drop_memory) char *text = coverage_text(coverage);
    SAY(report, "memloupe: %s", text);
}

static void log_leak_check(const struct valgrind_report *report, const struct valgrind_verdict *verdict,
                           size_t *printed)
{
    bool talkative = is_talkative(report);
    if (talkative)
        log_heap_summary(report, verdict);
    *printed += log_leaks(report, verdict);
    if (stops_at_first_error(report->settings, verdict))
        return;
    if (talkative && verdict->scanned) {
        log_leak_summary(report, verdict);
    } else if (talkative && report->settings->policy.leak_check == LEAK_CHECK_NO) {
        SAY(report, "For a detailed leak analysis, rerun with: --leak-check=full");
        print_end(report->printer);
    }
}

static void log_first_error_exit(const struct valgrind_report *report)
{
    print_end(report->printer);
    SAY(report, "Exit program on first error (--exit-on-first-error=yes)");
}

void log_ending(const struct valgrind_report *report, const struct valgrind_verdict *verdict)
{
    const struct valgrind_settings *settings = report->settings;
    const struct process_record *process = verdict->process;
    size_t printed = settings->xml ? 0 : log_calls(report, &verdict->calls);
    log_notices(report, verdict);
    if (process->ending == ENDING_EXEC || !process->tracked)
        return;
    if (printed && settings->first_error_only) {
        log_first_error_exit(report);
        return;
    }
    if (!settings->xml)
        log_signal(report, process);
    if (is_talkative(report))
        print_end(report->printer);
    if (settings->descriptors)
        log_descriptors(report, process->id);
    if (settings->xml)
        return;
    log_leak_check(report, verdict, &printed);
    if (stops_at_first_error(settings, verdict)) {
        log_first_error_exit(report);
        return;
    }
    if (printed && !settings->verbosity && settings->expects_value_checks)
        SAY(report, "memloupe: %s", preamble_line(settings, PREAMBLE_LINES - 1));
    log_coverage(report, process);

    bool listing = settings->error_list || settings->verbosity > 1;
    if (settings->verbosity && !listing)
        SAY(report, "For lists of detected and suppressed errors, rerun with: -s");
    if (settings->verbosity || listing)
        log_counts(report, verdict);
    if (listing)
        log_error_list(report, verdict);
}
