#include "supervisor/inject/shelter.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/files.h"
#include "base/scoped.h"
#include "base/text.h"

struct report {
    uint64_t figure;
    int number;
    char message[1000];
};

_Noreturn static void be_child(struct error *(*step)(void *, uint64_t *), void *context, int parent)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    setsid();
    struct report report = { 0 };
    struct error *error = step(context, &report.figure);
    if (error) {
        report.number = error_number(error);
        snprintf(report.message, sizeof report.message, "%s", error_message(error));
    }
    _exit(file_write_fully(parent, &report, sizeof report));
}

static struct error *error_of(struct report *report)
{
    /* error_errno adds this again. */
    SCOPED(drop_memory) char *ending = xasprintf(": %s", strerror(report->number));
    if (!report->number || !text_ends_with(report->message, ending))
        return *report->message ? error_new("%s", report->message) : NULL;
    report->message[strlen(report->message) - strlen(ending)] = '\0';
    return error_errno(report->number, "%s", report->message);
}

struct error *shelter_run(struct error *(*step)(void *context, uint64_t *figure), void *context,
                          uint64_t *figure)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_errno(errno, "cannot make a pipe");
    SCOPED(close_descriptor) int reports = ends[0];
    int child = fork();
    if (child == 0)
        be_child(step, context, ends[1]);
    close(ends[1]);
    if (child < 0)
        return error_errno(errno, "cannot start a process");
    struct report report;
    bool has_reported = file_read_fully(reports, &report, sizeof report) == sizeof report;
    TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    *figure = has_reported ? report.figure : 0;
    return has_reported ? error_of(&report) : error_new("memloupe's tracer was killed");
}
