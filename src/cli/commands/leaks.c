/* memloupe leaks, and memloupe ctl PID leaks. */
#include "analysis/bad_calls.h"
#include "base/scoped.h"
#include "cli/console.h"
#include "cli/recording_files.h"
#include "cli/rule_files.h"
#include "cli/values.h"
#include "supervisor/supervisor.h"
#include "views/units.h"

/* The table has no rows for them. */
static void mention_bad_calls(struct printer *remarks, struct view *view, uint32_t process)
{
    SCOPED(drop_bad_call_list) struct bad_call_list calls = { 0 };
    bad_calls_find(&calls, view->code.recording, view->rules, process, 0);
    if (!bad_calls_count(&calls))
        return;
    print(remarks, STYLE_WARNING, "Note: ");
    print_wrapped(remarks, STYLE_PLAIN,
                  "This table leaves out %s; see `memloupe leaks` or the SQL view bad_calls.",
                  format_counted(bad_calls_count(&calls), "bad call").text);
}

static struct error *show(struct view *view, const struct options *options)
{
    struct recording *recording = view->code.recording;
    uint32_t scan = options->leaks.scan;
    uint32_t process = recording_scan(recording, scan)->process;
    view_leaks(view, &options->leaks);

    bool for_people = view->format == FORMAT_TEXT && !options->leaks.as_suppressions;
    if (scan && for_people) {
        print_end(view->printer);
        view_growth(view, process, scan);
    }
    SCOPED(drop_printer) struct printer remarks = console_printer(stderr);
    fflush(stdout);
    if (view->format != FORMAT_TEXT && !options->leaks.as_suppressions)
        mention_bad_calls(&remarks, view, process);
    if (options->rules.show_unused)
        view_unused_suppressions(for_people ? view->printer : &remarks, view->rules);
    return baseline_file_write(&options->rules, recording, view->rules, scan);
}

int command_leaks(const struct options *options)
{
    return view_operand(options, show);
}

static struct error *check_action(const char *action)
{
    static const char *const planned[] = { "reset", "mark", "pause", "resume", "snapshot", NULL };
    if (text_index(action, strlen(action), planned) >= 0)
        return error_new("the action \"%s\" is not available yet", action);
    return strcmp(action, "leaks") == 0 ? NULL : error_new("\"%s\" is not an action; try \"leaks\"", action);
}

int command_ctl(const struct options *options)
{
    struct options of_scan = *options;
    int pid = 0;
    SCOPED(close_descriptor) int descriptor = -1;
    SCOPED(drop_recording) struct recording *recording = NULL;
    struct error *error = parse_number(options->operands.items[0], &pid);
    if (!error)
        error = check_action(options->operands.items[1]);
    if (!error)
        error = supervisor_request_scan(pid, &descriptor, &of_scan.leaks.scan);
    if (!error)
        error = recording_open_descriptor(descriptor, &recording);
    return error ? console_fail(error, EXIT_USAGE) : view_recording(recording, &of_scan, show);
}
