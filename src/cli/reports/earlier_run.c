#include "cli/reports/earlier_run.h"

#include "cli/rule_files.h"

struct error *earlier_run_open(struct earlier_run *run, const char *path, const struct options *options)
{
    struct recording *recording = NULL;
    struct error *error = recording_open(path, &recording);
    if (error)
        return error;
    run->filter = (struct filter){ .recording = recording, .query = &options->filter };
    run->view = (struct view){ .code = { .recording = recording, .wrappers = &options->wrappers },
                               .rules = &run->rules,
                               .filter = filter_query_is_empty(&options->filter) ? NULL : &run->filter };
    error = rules_add_stored(&run->rules, recording);
    return error ? error : rule_files_load(&options->rules, &run->rules, NULL);
}

struct error *earlier_run_error(struct earlier_run *run, const char *path)
{
    struct error *error = run->view.code.recording ? recording_error(run->view.code.recording) : NULL;
    return error ? error_wrap(error, "cannot read %s", path) : NULL;
}

void drop_earlier_run(struct earlier_run *run)
{
    struct recording *recording = run->view.code.recording;
    drop_view(&run->view);
    drop_filter(&run->filter);
    rules_clear(&run->rules);
    drop_recording(&recording);
}
