#include "cli/reports/output.h"

#include "base/files.h"
#include "base/scoped.h"
#include "cli/console.h"
#include "cli/recording_files.h"
#include "views/report/report.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

struct writer {
    struct error *(*write_contents)(void *context, FILE *file);
    void *context;
};

static bool is_standard_output(const char *path)
{
    return strcmp(path, "-") == 0;
}

static bool is_recording(const char *path)
{
    static const char signature[] = "SQLite format 3";
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return text_ends_with(path, ".mlp");
    char start[sizeof signature] = "";
    SCOPED(close_descriptor) int file = open(path, O_RDONLY | O_CLOEXEC);
    return file >= 0 && file_read_fully(file, start, sizeof start) > 0 &&
           memcmp(start, signature, sizeof start) == 0;
}

static struct error *check_kind(const char *path)
{
    if (is_recording(path))
        return error_new("that is the name of a recording; choose another");
    return file_is_program(path) ? error_new("it is a program; choose another name") : NULL;
}

static struct error *prepare(const char *path, struct output_file **file)
{
    struct error *error = check_kind(path);
    return error ? error : output_file_prepare(path, file);
}

struct error *output_check(const char *path)
{
    /* The reader of a pipe would take this opening and closing for the whole output. */
    struct stat status;
    if (is_standard_output(path) || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)))
        return NULL;
    SCOPED(drop_output_file) struct output_file *file = NULL;
    struct error *error = prepare(path, &file);
    return error ? error_wrap(error, "cannot write %s", path) : NULL;
}

static struct error *write_stream(void *context, int descriptor)
{
    const struct writer *writer = context;
    int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    FILE *file = copy < 0 ? NULL : fdopen(copy, "w");
    if (!file) {
        close_descriptor(&copy);
        return file_error(errno);
    }
    struct error *error = writer->write_contents(writer->context, file);
    bool has_failed = ferror(file);
    int cause = errno;
    if (fclose(file) != 0 && !error)
        return file_error(errno);
    return !error && has_failed ? file_error(cause ? cause : EIO) : error;
}

struct error *output_save(const char *path, struct error *(*write_contents)(void *context, FILE *file),
                          void *context)
{
    if (is_standard_output(path))
        return write_contents(context, stdout);
    console_survive_failed_writes();
    SCOPED(drop_output_file) struct output_file *file = NULL;
    struct error *error = prepare(path, &file);
    if (!error)
        error = output_file_save(file, write_stream, &(struct writer){ write_contents, context });
    return error ? error_wrap(error, "cannot write %s", path) : NULL;
}

static struct error *write_text(void *text, FILE *file)
{
    fputs(text, file);
    return NULL;
}

struct error *page_save(const char *path, struct view *old, struct view *view, const struct options *options)
{
    struct page_options page = { options->report.without_source,
                                 options->contents && !options->report.without_source, &options->source_map };
    SCOPED(drop_memory) char *html = NULL;
    struct error *error = NULL;
    if (old) {
        SCOPED(drop_comparison) struct comparison comparison = comparison_make(old, view);
        html = report_comparison_page(&comparison, &page);
        error = recording_error(old->code.recording);
    } else {
        html = report_page(view, &page);
    }
    error = error ? error : recording_error(view->code.recording);
    return error ? error : output_save(path, write_text, html);
}

struct error *run_page_check(const struct options *options)
{
    const char *path = options->report.page;
    if (!path)
        return options->report.without_source ? error_new("--no-source goes with --html") : NULL;
    if (options->output && strcmp(options->output, path) == 0)
        return error_new("--html and -o name the same file");
    return is_standard_output(path) ? error_new("--html needs a file; standard output is the program's")
                                    : output_check(path);
}

struct error *run_page_save(struct view *view, const struct options *options)
{
    return options->report.page ? page_save(options->report.page, NULL, view, options) : NULL;
}
