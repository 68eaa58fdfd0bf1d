#include "cli/limits/result_file.h"

#include "base/files.h"
#include "base/scoped.h"
#include "views/run/usage.h"

struct error *result_file_prepare(const char *path, struct output_file **out)
{
    struct error *error = output_file_prepare(path, out);
    return error ? error_wrap(error, "cannot write the result %s", path) : NULL;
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
