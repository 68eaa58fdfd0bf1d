#include "base/scoped.h"
#include "cli/console.h"
#include "cli/options.h"
#include "cli/valgrind/mode.h"
#include "supervisor/supervisor.h"

#include <errno.h>
#include <unistd.h>

static int usage_failure(enum command_id command, struct error *error)
{
    int status = console_fail(error, command == COMMAND_RUN || command == COMMAND_ATTACH ? EXIT_OWN_FAILURE
                                                                                         : EXIT_USAGE);
    fprintf(stderr, "See `memloupe help %s`.\n", commands[command].name);
    return status;
}

static int execute(enum command_id command, char *const *arguments)
{
    SCOPED(drop_options) struct options options = { 0 };
    struct error *error = options_parse(command, arguments, &options);
    if (error)
        return usage_failure(command, error);
    if (!options.help)
        return commands[command].execute(&options);
    SCOPED(drop_printer) struct printer printer = console_printer(stdout);
    print_help(&printer, command);
    return console_finish(0);
}

/* Whether a flag that only Valgrind has comes before the program. */
static bool asks_for_valgrind(char *const *arguments)
{
    for (char *const *next = arguments; *next && (*next)[0] == '-' && strcmp(*next, "--") != 0; next++) {
        const struct option_spec *own = option_find(COMMAND_RUN, *next);
        if (!own)
            return valgrind_has_flag(*next);
        bool value_follows = own->value && ((*next)[1] == '-' ? !strchr(*next, '=') : !(*next)[2]);
        next += value_follows && next[1];
    }
    return false;
}

/* Without "run", a word that names no program is more likely a misspelt or forgotten command. */
static int run_by_default(char *const *arguments)
{
    const char *name = arguments[0];
    SCOPED(drop_memory) char *path = NULL;
    struct error *error = *name == '-' ? NULL : supervisor_find_program(name, &path);
    int number = error ? error_number(error) : 0;
    error_free(error);
    if (number && text_ends_with(name, ".mlp"))
        return console_fail(
            error_new("%s is not a program; to read a recording, use `memloupe summary %s`", name, name),
            exit_status_of_exec(number));
    if (number == ENOENT && !strchr(name, '/') && access(name, X_OK) == 0)
        return console_fail(
            error_new("%s is not in PATH; for the one in this folder, write ./%s", name, name),
            exit_status_of_exec(number));
    if (number == ENOENT && !strchr(name, '/'))
        return console_fail(
            command_suggest(
                name,
                error_new("\"%s\" is neither a command (see `memloupe help`) nor a program in PATH", name)),
            exit_status_of_exec(number));
    return execute(COMMAND_RUN, arguments);
}

int main(int count, char **arguments)
{
    if (count < 2) {
        SCOPED(drop_printer) struct printer printer = console_printer(stderr);
        print_help(&printer, COMMAND_COUNT);
        return EXIT_USAGE;
    }
    const char *first = arguments[1];
    if (strcmp(first, "--version") == 0) {
        puts("memloupe " MEMLOUPE_VERSION);
        return console_finish(0);
    }
    if (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0)
        return execute(COMMAND_HELP, arguments + 2);
    if (asks_for_valgrind(arguments + 1))
        return valgrind_main(arguments);
    enum command_id command = command_find(first);
    return command == COMMAND_COUNT ? run_by_default(arguments + 1) : execute(command, arguments + 2);
}
