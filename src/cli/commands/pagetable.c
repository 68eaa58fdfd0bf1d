#include "cli/console.h"
#include "cli/options.h"

int command_pagetable(const struct options *options)
{
    (void)options;
    return console_fail(error_new("the command \"pagetable\" is not available yet"), EXIT_USAGE);
}
