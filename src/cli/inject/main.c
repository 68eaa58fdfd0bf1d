/* memloupe-inject, through which static programs and those for musl are started. */
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/options.h"
#include "supervisor/inject/launch.h"

int main(int count, char **arguments)
{
    (void)count;
    struct error *error = injector_become_program(arguments, environ);
    fprintf(stderr, "memloupe: %s\n", error_message(error));
    return EXIT_CANNOT_RUN;
}
