#include "cli/valgrind/mode.h"

#include "analysis/profile/line_history.h"
#include "analysis/valgrind/history.h"
#include "base/files.h"
#include "base/scoped.h"
#include "cli/console.h"
#include "cli/live_wording.h"
#include "cli/recording_files.h"
#include "cli/rule_files.h"
#include "cli/valgrind/destination.h"
#include "supervisor/overrule.h"
#include "supervisor/supervisor.h"
#include "views/leaks/gate.h"

#include <errno.h>
#include <limits.h>

enum { EXIT_BAD_FLAGS = 1 };

/* The release whose log and frame names are followed. Scripts compare it with the version that they need. */
#define IMITATED_VERSION "valgrind-3.19.0"

struct open_document {
    int pid;
    struct xml_document document;
};

struct stand_in {
    char *const *arguments;
    struct valgrind_flags flags;
    int pid;       /* The program's. */
    int overruler; /* The channel to a parent that can replace the program's status, or -1. */
    bool program_fails;
    bool program_started, saved, write_failed;
    struct recording *recording;
    struct rules rules;
    struct destination log, xml;
    VECTOR(struct open_document) documents;
    struct output_file *output;
    char *draft; /* What the partial recording on disk has, if there is one. */
    struct printer printer;
    char *prefix;
    bool is_in_line; /* Of a message of the program's. */
    struct check_history history;
    struct map printed; /* As in a report. */
};

static void drop_stand_in(struct stand_in *session)
{
    drop_valgrind_flags(&session->flags);
    recording_close(session->recording);
    rules_clear(&session->rules);
    drop_destination(&session->log);
    drop_destination(&session->xml);
    free(session->documents.items);
    drop_output_file(&session->output);
    drop_draft_note(&session->draft);
    drop_printer(&session->printer);
    free(session->prefix);
    map_clear(&session->printed);
    drop_check_history(&session->history);
    close_descriptor(&session->overruler);
}

static struct valgrind_report start_xml(struct stand_in *session)
{
    session->printer.prefix = NULL;
    return (struct valgrind_report){ &session->printer, session->recording, &session->rules,
                                     &session->flags.settings, &session->printed };
}

static struct valgrind_report start_log(struct stand_in *session, int pid, uint64_t time)
{
    struct valgrind_report report = start_xml(session);
    if (session->is_in_line)
        print_end(&session->printer);
    session->is_in_line = false;
    free(session->prefix);
    session->printer.prefix = session->prefix = session->flags.time_stamps
                                                    ? xasprintf("==%s %d== ", valgrind_time(time).text, pid)
                                                    : xasprintf("==%d== ", pid);
    return report;
}

/* The supervisor has nobody to return an error to, so the first one goes to standard error. */
static void complain(struct stand_in *session, struct error *error)
{
    if (error && !session->write_failed && error_number(error) != EPIPE)
        console_fail(error, 0);
    else
        error_free(error);
    session->write_failed |= error != NULL;
}

static void send_to(struct stand_in *session, struct destination *destination, int pid)
{
    complain(session, destination_write(destination, pid, &session->printer.pending));
    session->printer.pending.length = 0;
}

/* Processes that share one XML file share its document, so that it stays well formed. */
static struct open_document *document_of(struct stand_in *session, int pid)
{
    VECTOR_EACH (open, &session->documents)
        if (open->pid == pid || !session->xml.pattern)
            return open;
    return NULL;
}

static void close_document(struct stand_in *session, struct open_document *open)
{
    struct valgrind_report report = start_xml(session);
    xml_finish(&report, &open->document);
    send_to(session, &session->xml, open->pid);
    *open = session->documents.items[--session->documents.count];
}

static bool is_silent(const struct stand_in *session, const struct process_record *process)
{
    return process->is_vendors || (process->forked && session->flags.silent_children);
}

static void introduce(struct stand_in *session, const struct process_record *process)
{
    const struct valgrind_flags *flags = &session->flags;
    if (!process->forked || session->log.pattern) {
        struct valgrind_report report = start_log(session, process->pid, process->started);
        log_preamble(&report, process, flags->log.pattern || flags->log.descriptor != STDERR_FILENO);
        send_to(session, &session->log, process->pid);
    }
    if (flags->settings.xml && (!process->id || session->xml.pattern) &&
        !document_of(session, process->pid)) {
        struct valgrind_report report = start_xml(session);
        xml_start(&report, process, session->arguments, (size_t)(flags->program - session->arguments));
        send_to(session, &session->xml, process->pid);
        VECTOR_PUSH(&session->documents, (struct open_document){ .pid = process->pid });
    }
}

/* This comes before the exec, so that it precedes the program's own output. */
static void introduce_program(struct stand_in *session)
{
    SCOPED(drop_text) struct text arguments = { 0 };
    for (char *const *word = session->flags.program; *word; word++)
        text_add_bytes(&arguments, *word, strlen(*word) + 1);
    introduce(session, &(struct process_record){ .pid = session->pid,
                                                 .parent_pid = getppid(),
                                                 .arguments = arguments.bytes,
                                                 .arguments_size = arguments.length });
}

static void on_started(void *context, uint32_t id)
{
    struct stand_in *session = context;
    const struct process_record *process = recording_process(session->recording, id);
    if (session->program_started && !is_silent(session, process))
        introduce(session, process);
    session->program_started = true;
}

static void write_xml(struct stand_in *session, const struct valgrind_settings *settings,
                      const struct valgrind_verdict *verdict, bool ended)
{
    const struct process_record *process = verdict->process;
    struct open_document *open = document_of(session, process->pid);
    if (!open)
        return;
    bool last = ended && open->pid == process->pid &&
                (process->ending != ENDING_EXEC || !session->flags.trace_children);
    struct valgrind_report report = start_xml(session);
    report.settings = settings;
    xml_errors(&report, &open->document, verdict, last);
    send_to(session, &session->xml, open->pid);
    if (last)
        close_document(session, open);
}

static void tell_amounts(struct requested_check *check, const struct leak_list *leaks)
{
    const struct amount *totals = leaks->totals;
    const struct amount amounts[] = {
        { totals[LEAK_DEFINITE].bytes + totals[LEAK_INDIRECT].bytes,
          totals[LEAK_DEFINITE].blocks + totals[LEAK_INDIRECT].blocks },
        totals[LEAK_POSSIBLE],
        totals[LEAK_REACHABLE],
        { leaks->hidden.bytes + leaks->vendors.bytes, leaks->hidden.blocks + leaks->vendors.blocks },
    };
    for (size_t i = 0; i < COUNT_OF(amounts); i++) {
        check->bytes[i] = amounts[i].bytes;
        check->blocks[i] = amounts[i].blocks;
    }
}

static int on_checked(void *context, struct requested_check *check)
{
    struct stand_in *session = context;
    struct valgrind_settings settings = session->flags.settings;
    enum check_purpose purpose = check->purpose;
    if (purpose != CHECK_FINALLY)
        settings.policy.leak_check = purpose == CHECK_TO_SUM_UP ? LEAK_CHECK_SUMMARY : LEAK_CHECK_FULL;
    SCOPED(drop_valgrind_verdict)
    struct valgrind_verdict verdict =
        valgrind_judge(session->recording, &session->rules, &settings.policy, check->process, check->scan);
    if (purpose == CHECK_FINALLY)
        return verdict.found.errors ? session->flags.error_exitcode & 0xff : 0;
    if (purpose == CHECK_TO_LIST_ADDED || purpose == CHECK_TO_LIST_CHANGED)
        history_compare(&session->history, session->recording, &settings.policy, &verdict,
                        purpose == CHECK_TO_LIST_ADDED ? CHANGES_UPWARDS : CHANGES_ANY);
    history_add(&session->history, &verdict, purpose != CHECK_TO_COUNT);
    tell_amounts(check, &verdict.leaks);
    if (!is_silent(session, verdict.process)) {
        struct valgrind_report report =
            start_log(session, verdict.process->pid, recording_scan(session->recording, check->scan)->time);
        report.settings = &settings;
        log_check(&report, &verdict);
        send_to(session, &session->log, verdict.process->pid);
        write_xml(session, &settings, &verdict, false);
    }
    return (int)verdict.found.errors;
}

static void on_printed(void *context, const struct client_message *message)
{
    struct stand_in *session = context;
    const struct process_record *process = recording_process(session->recording, message->process);
    const struct open_document *open = document_of(session, process->pid);
    if (!is_silent(session, process) && open) {
        struct valgrind_report report = start_xml(session);
        xml_message(&report, message->text, message->stack, message->thread);
        send_to(session, &session->xml, open->pid);
    } else if (!is_silent(session, process)) {
        bool is_in_line = session->is_in_line;
        session->is_in_line = false;
        struct valgrind_report report = start_log(session, process->pid, process->started);
        log_message(&report, message->text, message->stack, process->pid, &is_in_line);
        session->is_in_line = is_in_line;
        send_to(session, &session->log, process->pid);
    }
}

static struct valgrind_verdict judge_process(struct stand_in *session, uint32_t process)
{
    struct valgrind_verdict verdict =
        valgrind_judge(session->recording, &session->rules, &session->flags.settings.policy, process, 0);
    history_count_errors(&session->history, &verdict);
    return verdict;
}

static int on_errors_wanted(void *context, uint32_t process)
{
    SCOPED(drop_valgrind_verdict) struct valgrind_verdict verdict = judge_process(context, process);
    return verdict.found.errors < INT_MAX ? (int)verdict.found.errors : INT_MAX;
}

static bool on_faulted(void *context, const struct bad_call_record *record)
{
    struct stand_in *session = context;
    const struct valgrind_settings *settings = &session->flags.settings;
    const struct process_record *process = recording_process(session->recording, record->process);
    struct bad_call call = { .record = *record };
    if (!bad_call_judge(&call, session->recording, &session->rules, settings->policy.callers) ||
        call.suppression || !valgrind_context_of(session->recording, &settings->policy, &call))
        return false;
    struct open_document *open = document_of(session, process->pid);
    if (!is_silent(session, process) && open) {
        struct valgrind_report report = start_xml(session);
        xml_call(&report, &open->document, &call);
        send_to(session, &session->xml, open->pid);
    } else if (!is_silent(session, process) && !settings->xml) {
        struct valgrind_report report = start_log(session, process->pid, record->time);
        log_call(&report, &call);
        send_to(session, &session->log, process->pid);
    }
    return settings->first_error_only;
}

static void on_saved(void *context, uint64_t time)
{
    struct stand_in *session = context;
    recording_note_draft(&session->draft, session->flags.output, time);
}

static void save(struct stand_in *session)
{
    if (!session->output || session->saved)
        return;
    session->saved = true;
    if (recording_spares_older(session->recording, session->output, session->flags.output))
        return;
    struct error *error = recording_save(session->recording, session->output, session->flags.output);
    if (error && session->draft)
        complain(session, error_new("%s; %s", error_message(error), session->draft));
    complain(session, error);
    drop_draft_note(&session->draft);
}

static bool has_gate(const struct valgrind_flags *flags)
{
    return flags->error_exitcode && !flags->allows_partial;
}

/* The program answers for its children too, since one that was not checked keeps its own status. */
static bool fails_as_unchecked(struct stand_in *session, const struct process_record *process,
                               bool is_program)
{
    /* The program may yet kill a child that runs untracked, which then does not count. */
    bool may_be_killed = !is_program && process->ending == ENDING_RUNNING;
    if (!has_gate(&session->flags) || process->ending == ENDING_EXEC || may_be_killed)
        return false;
    struct unchecked_query query = { .process = is_program ? EVERY_OWNER : process->id,
                                     .ignores_leaks =
                                         session->flags.settings.policy.leak_check != LEAK_CHECK_FULL,
                                     .ignores_running = true };
    struct valgrind_report report = start_log(session, process->pid, process->ended);
    bool fails =
        print_gate_failure(report.printer, session->recording, unchecked_find(session->recording, &query));
    if (fails)
        send_to(session, &session->log, process->pid);
    return fails;
}

static int on_ended(void *context, uint32_t id)
{
    struct stand_in *session = context;
    const struct valgrind_flags *flags = &session->flags;
    /* Its findings are lost, so it must not pass. */
    if (recording_failed(session->recording)) {
        complain(session, error_wrap(recording_error(session->recording), "cannot record"));
        session->program_fails = true;
        return flags->error_exitcode ? flags->error_exitcode & 0xff : -1;
    }
    SCOPED(drop_valgrind_verdict)
    struct valgrind_verdict verdict = judge_process(session, id);
    const struct process_record *process = verdict.process;
    bool program_ends = process->pid == session->pid && process->ending != ENDING_EXEC;
    if (!is_silent(session, process)) {
        struct valgrind_report report = start_log(session, process->pid, process->ended);
        log_ending(&report, &verdict);
        if (program_ends && flags->rules.show_unused)
            view_unused_suppressions(report.printer, &session->rules);
        send_to(session, &session->log, process->pid);
        write_xml(session, &flags->settings, &verdict, true);
    }
    if (flags->rules.write_baseline && verdict.leaks.rows.count)
        complain(session,
                 baseline_file_extend(flags->rules.write_baseline, session->recording, &verdict.leaks,
                                      LEAKS_LOST | flags->settings.policy.error_kinds));
    /* Whoever waits for the program expects the recording at once; it is saved again after any orphans. */
    session->saved = false;
    if (program_ends)
        save(session);
    bool fails = fails_as_unchecked(session, process, program_ends) || verdict.found.errors;
    session->program_fails |= program_ends && fails;
    fails &= flags->error_exitcode && process->ending == ENDING_EXIT;
    fails |= stops_at_first_error(&flags->settings, &verdict);
    return fails && !process->is_vendors ? flags->error_exitcode & 0xff : -1;
}

static void on_program_gone(void *context)
{
    struct stand_in *session = context;
    overrule_conclude(&session->overruler,
                      session->program_fails ? session->flags.error_exitcode & 0xff : -1);
}

static struct error *guard_status(struct stand_in *session, const char *program)
{
    const struct valgrind_flags *flags = &session->flags;
    struct overrule_needs needs = { .follows_exec = flags->trace_children,
                                    .needs_scan = flags->settings.policy.leak_check == LEAK_CHECK_FULL ||
                                                  flags->settings.checks_heap };
    return has_gate(flags) && overrule_is_needed(program, flags->program, needs)
               ? overrule_begin(&session->overruler)
               : NULL;
}

static struct error *prepare(struct stand_in *session)
{
    const struct valgrind_flags *flags = &session->flags;
    session->recording = recording_create(flags->program);
    struct error *error = destination_open(&session->log, &flags->log);
    if (!error && flags->settings.xml)
        error = destination_open(&session->xml, &flags->xml);
    if (!error)
        error = rule_files_load(&flags->rules, &session->rules, flags->output ? session->recording : NULL);
    if (!error)
        error = baseline_file_write(&flags->rules, session->recording, NULL, &session->rules, 0);
    if (!error && flags->output)
        error = recording_prepare_output(flags->output, &session->output);
    if (flags->default_suppressions)
        suppressions_add_defaults(&session->rules.suppressions);
    return error;
}

static bool needs_scan(const struct valgrind_flags *flags)
{
    const struct valgrind_settings *settings = &flags->settings;
    if (settings->policy.leak_check != LEAK_CHECK_SUMMARY)
        return settings->policy.leak_check == LEAK_CHECK_FULL;
    /* Under -q, a summary is neither printed nor an error. */
    return settings->verbosity || settings->error_list || flags->output || flags->rules.write_baseline ||
           flags->rules.show_unused;
}

static int supervise(struct stand_in *session)
{
    const struct valgrind_flags *flags = &session->flags;
    SCOPED(drop_memory) char *vendors = vendor_patterns(&flags->rules.vendor);
    struct supervisor_config config = {
        .command = flags->program,
        .valgrind_mode = true,
        .has_gate = has_gate(flags),
        .skip_scan = !needs_scan(flags),
        .skip_libc_release = !flags->release_libc,
        .skip_cxx_release = !flags->release_cxx,
        .skip_exec = !flags->trace_children,
        .skip_programs = flags->skip_programs,
        .skip_arguments = flags->skip_arguments,
        .track_descriptors = flags->settings.descriptors,
        .checks_heap = flags->settings.checks_heap,
        .guards_starts = flags->guards_starts,
        .heap_settings = &flags->heap,
        .vendors = vendors,
        .outputs = { flags->rules.write_baseline },
        .name_only_findings = !flags->output,
        .checkpoints = session->output,
        .wording = &live_wording,
        .callbacks = { .context = session,
                       .started = on_started,
                       .checked = on_checked,
                       .printed = on_printed,
                       .count_errors = on_errors_wanted,
                       .find_lines = flags->output ? line_history_keys : NULL,
                       .faulted = on_faulted,
                       .ended = on_ended,
                       .saved = on_saved,
                       .program_gone = on_program_gone },
    };
    introduce_program(session);
    struct run_outcome outcome = { 0 };
    struct error *error = supervisor_exec(&config, session->recording, &outcome);
    while (session->documents.count)
        close_document(session, session->documents.items);
    if (!outcome.started)
        return console_fail(error,
                            outcome.exec_error ? exit_status_of_exec(outcome.exec_error) : EXIT_BAD_FLAGS);
    complain(session, error);
    save(session);
    return 0;
}

int valgrind_main(char *const *arguments)
{
    SCOPED(drop_stand_in)
    struct stand_in session = {
        .arguments = arguments, .overruler = -1, .log.descriptor = -1, .xml.descriptor = -1
    };
    struct error *error = valgrind_flags_read(arguments, &session.flags);
    if (error) {
        console_fail(error, 0);
        return console_fail(error_new("Use --help for more information."), EXIT_BAD_FLAGS);
    }
    if (session.flags.version || session.flags.help) {
        SCOPED(drop_printer) struct printer printer = console_printer(stdout);
        if (session.flags.version)
            print_line(&printer, STYLE_PLAIN, IMITATED_VERSION "%s",
                       session.flags.settings.verbosity > 1 ? "-memloupe-" MEMLOUPE_VERSION : "");
        else
            print_valgrind_help(&printer);
        return console_finish(0);
    }
    SCOPED(drop_memory) char *program = NULL;
    error = supervisor_find_program(session.flags.program[0], &program);
    if (error)
        return console_fail(error, exit_status_of_exec(error_number(error)));
    error = guard_status(&session, program);
    session.pid = getpid();
    if (!error)
        error = prepare(&session);
    return error ? console_fail(error, EXIT_BAD_FLAGS) : supervise(&session);
}
