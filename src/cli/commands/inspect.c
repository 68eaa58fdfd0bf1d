#include "supervisor/inspect/inspect.h"

#include "base/files.h"
#include "base/scoped.h"
#include "cli/console.h"
#include "cli/recording_files.h"
#include "cli/values.h"
#include "views/format/units.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

static struct error *read_core(const char *path, struct inspection *inspection)
{
    SCOPED(close_descriptor) int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0)
        return file_error(errno);
    if (!S_ISREG(status.st_mode) || !status.st_size)
        return error_new("it is not a core file");
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (bytes == MAP_FAILED)
        return file_error(errno);
    struct error *error = inspect_core(bytes, (size_t)status.st_size, inspection);
    munmap(bytes, (size_t)status.st_size);
    return error;
}

static struct error *inspect(const char *operand, struct inspection *inspection)
{
    int pid = 0;
    bool is_pid = *operand && !operand[strspn(operand, "0123456789")];
    struct error *error = is_pid ? parse_number(operand, &pid) : NULL;
    if (!error)
        error = is_pid ? inspect_process(pid, inspection) : read_core(operand, inspection);
    return error ? error_wrap(error, "cannot inspect %s%s", is_pid ? "process " : "", operand) : NULL;
}

static struct error *show(struct view *view, const struct options *options)
{
    view_summary(view, options->output);
    return NULL;
}

int command_inspect(const struct options *options)
{
    struct options named = *options;
    struct inspection inspection = { 0 };
    SCOPED(drop_output_file) struct output_file *file = NULL;
    /* Before the process is paused for nothing. */
    struct error *error = !options->output ? NULL
                          : file_is_same(options->output, options->operands.items[0])
                              ? error_new("%s is both the core and the output", options->output)
                              : recording_prepare_output(options->output, &file);
    if (!error)
        error = inspect(options->operands.items[0], &inspection);
    SCOPED(drop_recording) struct recording *recording = inspection.recording;
    if (error)
        return console_fail(error, EXIT_USAGE);
    const struct process_record *process = recording_process(recording, 1);
    SCOPED(drop_memory) char *middle = xasprintf("%d.inspected", process->pid);
    SCOPED(drop_memory)
    char *usual = recording_default_name(process_name(process).text, middle);
    named.output = options->output ? options->output : usual;
    error = file ? NULL : recording_prepare_output(usual, &file);
    if (error || (error = recording_save(recording, file, named.output)))
        return console_fail(error, EXIT_USAGE);
    SCOPED(drop_printer) struct printer remarks = console_printer(stderr);
    if (inspection.pause && !options->quiet)
        print_line(&remarks, STYLE_PLAIN, "The process was paused for %s.",
                   format_duration(inspection.pause).text);
    return options->quiet ? 0 : view_recording(recording, &named, show);
}
