#include "cli/limits/result_file.h"

#include "base/files.h"
#include "base/scoped.h"
#include "cli/job.h"
#include "views/usage.h"

struct error *result_file_prepare(const char *path, struct output_file **out)
{
    SCOPED(drop_memory) char *own_path = job_path(path);
    struct error *error = output_file_prepare(own_path, out);
    return error ? error_wrap(error, "cannot write the result %s", own_path) : NULL;
}

static struct error *write_text(void *text, int descriptor)
{
    int failure = file_write_fully(descriptor, text, strlen(text));
    return failure ? file_error(failure) : NULL;
}

struct error *result_file_save(struct output_file *file, const char *path, struct recording *recording,
                               int wait_status)
{
    if (!usage_find(recording).run)
        return NULL;
    SCOPED(drop_memory) char *json = usage_json(recording, wait_status);
    struct error *error = output_file_save(file, write_text, json);
    return error ? error_wrap(error, "cannot write the result %s", path) : NULL;
}
