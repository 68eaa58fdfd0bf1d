#include "analysis/profile/overview.h"
#include "base/files.h"
#include "base/scoped.h"
#include "cli/console.h"
#include "cli/recording_files.h"
#include "cli/values.h"
#include "supervisor/supervisor.h"
#include "views/run/scope.h"

const char *const ctl_actions[] = { "mark", "reset", "pause", "resume", "snapshot", "leaks", "owners", NULL };

enum { CTL_SNAPSHOT = MARK_RESUME + 1, CTL_LEAKS, CTL_OWNERS };

static struct error *check_operand(int action, const char *operand, const struct options *options)
{
    if (action == MARK_PHASE && (!operand || !*operand))
        return error_new("mark needs a name for the phase");
    if (action == MARK_PHASE && strlen(operand) > LONGEST_PHASE)
        return error_new("the name of a phase can have at most %d bytes", LONGEST_PHASE);
    if (operand && action != MARK_PHASE && (action != CTL_SNAPSHOT || options->output))
        return error_new("unexpected argument \"%s\"", operand);
    return options->output && action != CTL_SNAPSHOT ? error_new("-o is for the action snapshot") : NULL;
}

static char *unused_name(const struct process_record *process)
{
    for (unsigned number = 1;; number++) {
        SCOPED(drop_memory) char *middle = xasprintf("%d.snapshot-%u", process->pid, number);
        SCOPED(drop_memory)
        char *name = recording_default_name(process_name(process).text, middle);
        if (access(name, F_OK) != 0)
            return TAKE(name);
    }
}

static struct error *save_snapshot(struct recording *recording, uint32_t scan, const char *chosen)
{
    /* To whoever reads the snapshot, this scan is the process's last. */
    struct process_record process = *recording_process(
        recording, scan ? recording_scan(recording, scan)->process : overview_find(recording).program);
    process.scan = scan;
    RECORDING_ADD(recording, &process);
    SCOPED(drop_memory) char *path = chosen ? xstrdup(chosen) : unused_name(&process);
    SCOPED(drop_output_file) struct output_file *file = NULL;
    struct error *error = recording_prepare_output(path, &file);
    if (!error)
        error = recording_save(recording, file, path);
    SCOPED(drop_printer) struct printer printer = console_printer(stdout);
    if (!error && !chosen)
        print_line(&printer, STYLE_PLAIN, "%s", path);
    return error;
}

/* A server is asked again and again, so the answer is short unless --limit says otherwise. */
static struct error *show_growth_and_leaks(struct view *view, const struct options *options)
{
    enum { USUAL_GROWING_LINES = 3, USUAL_LEAKING_LINES = 5 };
    if (view->format != FORMAT_TEXT || options->leaks.as_suppressions)
        return show_leaks(view, options);
    uint32_t scan = options->leaks.scan;
    uint32_t process = recording_scan(view->code.recording, scan)->process;
    view->limit = options->limit < 0 ? USUAL_GROWING_LINES : view->limit;
    if (scan) {
        view_growth(view, process, scan);
        print_end(view->printer);
    }
    view->limit = options->limit < 0 ? USUAL_LEAKING_LINES : view->limit;
    struct error *error = show_leaks(view, options);
    SCOPED(drop_memory) char *others = scan ? other_processes_note(view->code.recording, process) : NULL;
    if (others)
        print_note(view->printer, others);
    return error;
}

static int use_scan(int pid, int action, const char *operand, const struct options *options)
{
    struct options of_scan = *options;
    SCOPED(close_descriptor) int descriptor = -1;
    SCOPED(drop_recording) struct recording *recording = NULL;
    struct error *error = supervisor_request_scan(pid, &descriptor, &of_scan.leaks.scan);
    if (!error)
        error = recording_open_descriptor(descriptor, &recording);
    if (!error && action >= CTL_LEAKS)
        return view_recording(recording, &of_scan,
                              action == CTL_OWNERS ? show_owners : show_growth_and_leaks);
    if (!error)
        error = save_snapshot(recording, of_scan.leaks.scan, operand ? operand : options->output);
    return error ? console_fail(error, EXIT_USAGE) : console_finish(0);
}

int command_ctl(const struct options *options)
{
    const char *const *operands = options->operands.items;
    const char *operand = options->operands.count > 2 ? operands[2] : NULL;
    int action = text_index(operands[1], strlen(operands[1]), ctl_actions);
    int pid = 0;
    struct error *error = parse_number(operands[0], &pid);
    if (!error)
        error = action < 0 ? not_one_of(operands[1], strlen(operands[1]), ctl_actions)
                           : check_operand(action, operand, options);
    if (!error && action >= CTL_SNAPSHOT)
        return use_scan(pid, action, operand, options);
    if (!error)
        error = supervisor_give_order(pid, (enum mark_action)action, operand);
    return error ? console_fail(error, EXIT_USAGE) : 0;
}
