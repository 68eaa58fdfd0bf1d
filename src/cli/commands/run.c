#include "analysis/leaks/bad_calls.h"
#include "analysis/profile/line_history.h"
#include "base/files.h"
#include "base/scoped.h"
#include "cli/console.h"
#include "cli/fast_memory.h"
#include "cli/job.h"
#include "cli/limits/result_file.h"
#include "cli/live_wording.h"
#include "cli/progress.h"
#include "cli/recording_files.h"
#include "cli/reports/output.h"
#include "cli/rule_files.h"
#include "cli/trace_file.h"
#include "supervisor/patches/hook_spec.h"
#include "views/leaks/gate.h"
#include "views/leaks/misuse.h"
#include "views/run/notices.h"
#include "views/run/usage.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/wait.h>

struct run_command {
    struct progress progress; /* First, so that the run can be the context of its callbacks. */
    const struct options *options;
    struct recording *recording;
    struct rules rules;
    char *path;  /* Where the recording is or will be; NULL if it could not be saved. */
    char *draft; /* What the partial recording on disk has, if there is one. */
    struct output_file *output, *result;
    struct trace_file trace;
    struct heat_setup *heat;
    struct text hooks;
};

static void drop_run(struct run_command *run)
{
    error_free(trace_file_close(&run->trace));
    recording_close(run->recording);
    rules_clear(&run->rules);
    free(run->heat);
    drop_text(&run->hooks);
    free(run->path);
    drop_draft_note(&run->draft);
    drop_output_file(&run->output);
    drop_output_file(&run->result);
}

static char *default_name(const char *program)
{
    uint32_t rank;
    SCOPED(drop_memory)
    char *middle = job_rank(&rank) ? xasprintf("%d.rank%u", getpid(), rank) : xasprintf("%d", getpid());
    return recording_default_name(program, middle);
}

static struct error *prepare_hooks(struct run_command *run)
{
    VECTOR_EACH (hook, &run->options->hooks)
        text_format(&run->hooks, "%s ", *hook);
    SCOPED(drop_vector) struct hook_specs specs = { 0 };
    return hook_specs_parse(run->hooks.bytes, &specs);
}

static struct error *prepare(struct run_command *run)
{
    const struct options *options = run->options;
    run->path = options->output ? xstrdup(options->output) : default_name(options->program[0]);
    struct error *error = limit_options_check(options);
    if (!error)
        error = run_page_check(options);
    if (!error)
        error = prepare_hooks(run);
    run->recording = recording_create(options->program);
    if (!error && options->enforced.result)
        error = result_file_prepare(options->enforced.result, &run->result);
    if (!error)
        error = rule_files_load(&options->rules, &run->rules, run->recording);
    if (!error)
        error = baseline_file_write(&options->rules, run->recording, NULL, &run->rules, 0);
    if (!error && (options->heat || options->cache) &&
        (error = supervisor_prepare_heat(options->cache, &run->heat)))
        error = error_wrap(error, "--cache");
    if (!error && (options->plan || options->fast_memory))
        error = fast_memory_prepare(options->plan, options->fast_memory);
    /* Without a heap profile, the summary is all that the recording would have. */
    if (options->enforced.no_heap && !options->output)
        free(TAKE(run->path));
    if (error || !run->path)
        return error;
    error = recording_prepare_output(run->path, &run->output);
    if (!error && options->trace)
        return trace_file_open(&run->trace, options->trace, run->recording, &options->filter);
    if (!error || options->output)
        return error;
    struct error *advice = error_new("%s; choose another place with -o", error_message(error));
    error_free(error);
    return advice;
}

static void write_trace(void *context, const struct block_event *events, size_t count)
{
    trace_file_write(&((struct run_command *)context)->trace, events, count);
}

static void report_attached(void *context, uint64_t pause)
{
    const struct run_command *run = context;
    fprintf(stderr, "memloupe: recording process %d, which was paused for %.1f ms; Ctrl-C ends that\n",
            run->options->attached_pid, (double)pause / 1e6);
}

static void note_draft(void *context, uint64_t time)
{
    struct run_command *run = context;
    recording_note_draft(&run->draft, run->path, time);
}

static struct view view_of(struct run_command *run, struct printer *printer)
{
    printer->stacks = run->options->all_frames ? STACKS_WHOLE : STACKS_FOLDED;
    return (struct view){ .printer = printer,
                          .code = { .recording = run->recording, .wrappers = &run->options->wrappers },
                          .rules = &run->rules,
                          .shows_contents = run->options->contents || isatty(STDERR_FILENO) };
}

static int report_requested_check(void *context, struct requested_check *check)
{
    struct run_command *run = context;
    struct leak_query query = { .process = check->process, .scan = check->scan, .kinds = LEAKS_LOST };
    SCOPED(drop_leak_list) struct leak_list leaks = leaks_find(run->recording, NULL, &run->rules, &query);
    size_t count = leaks_count_errors(&leaks);
    if (check->purpose == CHECK_FINALLY)
        return count ? run->options->error_exitcode : 0;
    if (count && !run->options->quiet) {
        progress_clear(&run->progress);
        SCOPED(drop_printer) struct printer printer = console_printer(stderr);
        SCOPED(drop_view) struct view view = view_of(run, &printer);
        print_line(&printer, STYLE_STRONG, "memloupe: the program asked for a leak check");
        view_leaks(&view, &(struct leaks_options){ .scan = check->scan });
    }
    return (int)count;
}

static bool report_bad_call(void *context, const struct bad_call_record *record)
{
    struct run_command *run = context;
    struct bad_call call = { .record = *record };
    if (!bad_call_judge(&call, run->recording, &run->rules, 0) || call.suppression)
        return false;
    progress_clear(&run->progress);
    SCOPED(drop_printer) struct printer printer = console_printer(stderr);
    SCOPED(drop_view) struct view view = view_of(run, &printer);
    print(&printer, STYLE_STRONG, "memloupe: ");
    print_bad_call(&view, record, recording_process(run->recording, record->process)->parent);
    return false;
}

/* The run may have been long, so a recording that does not fit where it was meant to go is kept elsewhere. */
static char *save_elsewhere(struct run_command *run)
{
    const char *const folders[] = { getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm" };
    SCOPED(drop_memory) char *name = default_name(run->options->program[0]);
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        /* In a folder of its own, since anyone can plant a link in these. */
        SCOPED(drop_memory) char *folder = xasprintf("%s/memloupe-XXXXXX", folders[i] ? folders[i] : "");
        if (!folders[i] || !*folders[i] || !mkdtemp(folder))
            continue;
        SCOPED(drop_memory) char *path = xasprintf("%s/%s", folder, name);
        SCOPED(drop_output_file) struct output_file *file = NULL;
        struct error *error = recording_prepare_output(path, &file);
        if (!error)
            error = recording_save(run->recording, file, path);
        if (!error)
            return TAKE(path);
        error_free(error);
        rmdir(folder);
    }
    return NULL;
}

static struct error *save(struct run_command *run)
{
    job_note_rank(run->recording);
    if (run->output && recording_spares_older(run->recording, run->output, run->path)) {
        free(TAKE(run->path));
        return NULL;
    }
    struct error *error = run->output ? recording_save(run->recording, run->output, run->path) : NULL;
    if (!error) {
        drop_draft_note(&run->draft);
        return NULL;
    }
    free(run->path);
    run->path = save_elsewhere(run);
    struct error *outcome =
        run->path
            ? error_new("%s; the recording is in %s instead", error_message(error), run->path)
            : error_new("%s; %s", error_message(error), run->draft ? run->draft : "the recording is lost");
    error_free(error);
    return outcome;
}

/* Returns the number of errors. */
static size_t report(struct run_command *run, struct error **page_failure)
{
    const struct options *options = run->options;
    SCOPED(drop_printer) struct printer printer = console_printer(stderr);
    SCOPED(drop_view) struct view view = view_of(run, &printer);
    printer.file = NULL;
    if (options->quiet) {
        print_notices(&view, EVERY_OWNER, false);
    } else {
        struct stat status;
        bool readable = run->path && stat(run->path, &status) == 0 && S_ISREG(status.st_mode);
        print_end(&printer);
        view_summary(&view, readable ? run->path : NULL);
    }
    if (options->rules.show_unused || (options->quiet && options->error_exitcode)) {
        /* Every kind, since an entry may be there for reachable blocks. */
        SCOPED(drop_leak_list)
        struct leak_list leaks =
            leaks_find(run->recording, NULL, &run->rules, &(struct leak_query){ .kinds = LEAKS_ALL });
        SCOPED(drop_bad_call_list) struct bad_call_list calls = { 0 };
        bad_calls_find(&calls, run->recording, NULL, &run->rules, EVERY_OWNER, 0);
        view.errors = leaks_count_errors(&leaks) + bad_calls_count(&calls);
    }
    if (options->rules.show_unused)
        view_unused_suppressions(&printer, &run->rules);
    uint32_t rank = 0;
    bool is_rank = job_rank(&rank);
    if (is_rank && !rank && !options->quiet)
        print_line(&printer, STYLE_PLAIN,
                   "This is rank 0. Each rank has its own recording; `memloupe merge` joins them.");
    /* A thousand summaries would bury the job's own output. */
    if (!is_rank || !rank || options->quiet)
        fputs(text_string(&printer.pending), stderr);
    else if (view.errors)
        fprintf(stderr, "memloupe: rank %u has leaks or bad calls\n", rank);
    size_t errors = view.errors;
    *page_failure = run_page_save(&view, options);
    return errors;
}

static bool fails_as_unchecked(struct run_command *run)
{
    if (!run->options->error_exitcode || run->options->allows_partial)
        return false;
    SCOPED(drop_printer) struct printer printer = console_printer(stderr);
    return print_gate_failure(&printer, run->recording,
                              unchecked_find(run->recording, &(struct unchecked_query){ 0 }));
}

static int finish(struct run_command *run, int wait_status, struct error *failure)
{
    const struct options *options = run->options;
    struct error *saving = save(run);
    struct error *trace = trace_file_close(&run->trace);
    struct error *result =
        run->result ? result_file_save(run->result, options->enforced.result, run->recording, wait_status)
                    : NULL;
    struct error *page = NULL;
    size_t errors = report(run, &page);
    errors += fails_as_unchecked(run);
    struct error *baseline = baseline_file_write(&options->rules, run->recording, NULL, &run->rules, 0);
    struct error *failures[] = { failure, saving, baseline, trace, result, page };
    int status = 0;
    for (size_t i = 0; i < COUNT_OF(failures); i++)
        status = failures[i] ? console_fail(failures[i], EXIT_OWN_FAILURE) : status;
    if (status)
        return status;
    if (usage_find(run->recording).hit)
        return EXIT_LIMIT_HIT;
    if (WIFSIGNALED(wait_status))
        return supervisor_die_of(WTERMSIG(wait_status));
    return errors && options->error_exitcode ? options->error_exitcode : WEXITSTATUS(wait_status);
}

static int run_program(const struct options *options)
{
    SCOPED(drop_memory) char *program = NULL;
    struct error *error =
        options->attached_pid ? NULL : supervisor_find_program(options->program[0], &program);
    if (error)
        return console_fail(error, exit_status_of_exec(error_number(error)));
    SCOPED(drop_run) struct run_command run = { .options = options };
    error = prepare(&run);
    if (error)
        return console_fail(error, EXIT_OWN_FAILURE);

    SCOPED(drop_memory) char *vendors = vendor_patterns(&options->rules.vendor);
    struct supervisor_config config = {
        .command = options->program,
        .attached_pid = options->attached_pid,
        .duration = options->duration,
        .checks_heap = options->checks_heap,
        .detail = options->detail,
        .owners = options->owners,
        .trace = options->trace,
        .after = options->after,
        .sample_interval = options->sample_interval,
        .heat = run.heat,
        .serves_plan = options->plan,
        .measures_usage = limit_options_need_usage(&options->enforced),
        .limits = limit_options_resolve(&options->enforced),
        .no_heap = options->enforced.no_heap,
        .gpu_timing = options->gpu_timing,
        .python = options->python,
        .vendors = vendors,
        .hooks = run.hooks.bytes,
        .outputs = { options->report.page, options->rules.write_baseline },
        .checkpoints = run.output,
        .wording = &live_wording,
        .callbacks = { .context = &run,
                       .attached = report_attached,
                       .waiting = progress_waiting,
                       .checked = report_requested_check,
                       .faulted = options->checks_heap && !options->quiet ? report_bad_call : NULL,
                       .traced = write_trace,
                       .find_lines = line_history_keys,
                       .saving = job_note_rank,
                       .saved = note_draft,
                       .progress = options->quiet ? NULL : progress_update },
    };
    struct run_outcome outcome = { 0 };
    error = (options->attached_pid ? supervisor_attach : supervisor_run)(&config, run.recording, &outcome);
    console_survive_failed_writes();
    progress_clear(&run.progress);
    if (!outcome.started)
        return console_fail(error,
                            outcome.exec_error ? exit_status_of_exec(outcome.exec_error) : EXIT_OWN_FAILURE);
    return finish(&run, outcome.wait_status, error);
}

int command_run(const struct options *options)
{
    struct options own = *options;
    const char **outputs[] = { &own.output, &own.trace, &own.report.page, &own.enforced.result };
    char *paths[COUNT_OF(outputs)];
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        *outputs[i] = paths[i] = *outputs[i] ? job_path(*outputs[i]) : NULL;
    int status = run_program(&own);
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        free(paths[i]);
    return status;
}
