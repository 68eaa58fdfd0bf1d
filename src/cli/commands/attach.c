#include <limits.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/scoped.h"
#include "cli/console.h"
#include "cli/options.h"
#include "cli/values.h"
#include "supervisor/inject/host.h"

int command_attach(const struct options *options)
{
    struct options own = *options;
    struct error *error = parse_number(options->operands.items[0], &own.attached_pid);
    if (!error && own.attached_pid <= 0)
        error = error_new("there is no process %d", own.attached_pid);
    if (error)
        return console_fail(error, EXIT_OWN_FAILURE);
    SCOPED(drop_text) struct text line = host_read_file(own.attached_pid, "cmdline");
    SCOPED(drop_vector) VECTOR(char *) command = { 0 };
    /* A server may have written a title over its arguments, with any number of NULs after it. */
    while (line.length > 1 && !line.bytes[line.length - 1] && !line.bytes[line.length - 2])
        line.length--;
    for (size_t at = 0; at < line.length; at += strlen(line.bytes + at) + 1)
        VECTOR_PUSH(&command, line.bytes + at);
    /* The first names the recording, so it must be the program and no such title. */
    SCOPED(drop_memory) char *link = xasprintf("/proc/%d/exe", own.attached_pid);
    char program[PATH_MAX] = "";
    *VECTOR_REACH(&command, 0) = readlink(link, program, sizeof program - 1) > 0 ? program : "process";
    VECTOR_PUSH(&command, NULL);
    own.program = command.items;
    return command_run(&own);
}
