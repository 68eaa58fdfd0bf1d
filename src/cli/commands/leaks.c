#include "analysis/leaks/bad_calls.h"
#include "base/scoped.h"
#include "cli/console.h"
#include "cli/recording_files.h"
#include "cli/rule_files.h"
#include "views/format/units.h"
#include "views/leaks/gate.h"

/* The table has no rows for them. */
static void mention_bad_calls(struct printer *remarks, struct view *view, uint32_t process)
{
    SCOPED(drop_bad_call_list) struct bad_call_list calls = { 0 };
    bad_calls_find(&calls, view->code.recording, view->filter, view->rules, process, 0);
    if (!bad_calls_count(&calls))
        return;
    print(remarks, STYLE_WARNING, "Note: ");
    print_wrapped(remarks, STYLE_PLAIN,
                  "This table leaves out %s; see `memloupe leaks` or the SQL view bad_calls.",
                  format_counted(bad_calls_count(&calls), "bad call").text);
}

struct error *show_leaks(struct view *view, const struct options *options)
{
    struct recording *recording = view->code.recording;
    uint32_t scan = options->leaks.scan;
    uint32_t process = recording_scan(recording, scan)->process;
    view->shows_contents = true;
    view_leaks(view, &options->leaks);

    bool for_people = view->format == FORMAT_TEXT && !options->leaks.as_suppressions;
    SCOPED(drop_printer) struct printer remarks = console_printer(stderr);
    fflush(stdout);
    if (view->format != FORMAT_TEXT && !options->leaks.as_suppressions)
        mention_bad_calls(&remarks, view, process);
    if (options->rules.show_unused)
        view_unused_suppressions(for_people ? view->printer : &remarks, view->rules);
    /* A scan on request is of one process, which it has seen. */
    if (options->error_exitcode && !options->allows_partial && !scan)
        view->errors += print_gate_failure(&remarks, recording,
                                           unchecked_find(recording, &(struct unchecked_query){ 0 }));
    return baseline_file_write(&options->rules, recording, view->filter, view->rules, scan);
}

int command_leaks(const struct options *options)
{
    return view_operand(options, show_leaks);
}
