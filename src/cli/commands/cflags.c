#include "base/scoped.h"
#include "cli/console.h"
#include "cli/options.h"
#include "supervisor/supervisor.h"

static const char *const wrapped[] = { "memcpy",        "memmove",       "mempcpy",     "memset",
                                       "memchr",        "memcmp",        "bcmp",        "__memcpy_chk",
                                       "__memmove_chk", "__mempcpy_chk", "__memset_chk" };

int command_cflags(const struct options *options)
{
    (void)options;
    SCOPED(drop_memory) char *library = NULL;
    SCOPED(drop_memory) char *specs = NULL;
    struct error *error = supervisor_find_library("libmemloupe-exact.so", &library);
    if (!error)
        error = supervisor_find_library("exact.specs", &specs);
    if (!error && strpbrk(library, " \t\n,*?["))
        error = error_new(
            "the path %s would not survive the shell or the compiler; install memloupe under a plainer one",
            library);
    if (error)
        return console_fail(error, EXIT_USAGE);
    printf(
        "-g -fsanitize=kernel-address -fno-plt -specs=%s -Qunused-arguments -finstrument-function-entry-bare"
        " -mllvm -asan-instrumentation-with-call-threshold=0 -mllvm -asan-stack=0 -mllvm -asan-globals=0 "
        "-mllvm -asan-opt=0"
        " -Wl,--push-state,--no-as-needed,%s,--pop-state",
        specs, library);
    for (size_t i = 0; i < COUNT_OF(wrapped); i++)
        printf(",--wrap=%s", wrapped[i]);
    putchar('\n');
    return console_finish(0);
}
