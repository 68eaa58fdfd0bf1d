#include "base/scoped.h"
#include "cli/console.h"
#include "cli/options.h"

enum { OPTION_COLUMN = 26 };

static void print_overview(struct printer *printer)
{
    print_line(printer, STYLE_PLAIN, "memloupe shows where a program's memory goes, and what it leaks.");
    print_end(printer);
    print_line(printer, STYLE_STRONG, "Usage: memloupe PROGRAM [ARGUMENTS...]");
    print_line(printer, STYLE_STRONG, "       memloupe COMMAND [OPTIONS] ...");
    print_end(printer);
    for (const struct command *command = commands; command < commands + COMMAND_COUNT; command++) {
        print(printer, STYLE_STRONG, "  %-11s", command->name);
        print_line(printer, STYLE_PLAIN, "%s", command->summary);
    }
    print_end(printer);
    print_wrapped(
        printer, STYLE_PLAIN,
        "A command that is given no FILE reads the newest *.mlp in the current folder. To stand in for "
        "Valgrind's leak check, use memloupe-valgrind. --version shows the version.");
}

static void print_option(struct printer *printer, const struct option_spec *spec)
{
    if (spec->letter)
        print(printer, STYLE_STRONG, "  -%c, --%s", spec->letter, spec->name);
    else
        print(printer, STYLE_STRONG, "  --%s", spec->name);
    if (spec->value)
        print(printer, STYLE_PLAIN, " %s", spec->value);
    print_description(printer, spec->help);
}

void print_description(struct printer *printer, const char *description)
{
    if (printer->column + 2 > OPTION_COLUMN)
        print_end(printer);
    print(printer, STYLE_PLAIN, "%*s", (int)(OPTION_COLUMN - printer->column), "");
    print_wrapped(printer, STYLE_PLAIN, "%s", description);
}

void print_help(struct printer *printer, enum command_id command)
{
    if (command == COMMAND_COUNT) {
        print_overview(printer);
        return;
    }
    print_line(printer, STYLE_STRONG, "Usage: memloupe %s [OPTIONS] %s", commands[command].name,
               commands[command].operands);
    print_end(printer);
    print_wrapped(printer, STYLE_PLAIN, "%s%s %s", commands[command].summary,
                  text_ends_with(commands[command].summary, ".") ? "" : ".",
                  commands[command].details ? commands[command].details : "");
    print_end(printer);
    for (const struct option_spec *spec = option_specs; spec->name; spec++)
        if (spec->commands & 1U << command)
            print_option(printer, spec);
}

int command_help(const struct options *options)
{
    enum command_id command =
        options->operands.count ? command_find(options->operands.items[0]) : COMMAND_COUNT;
    if (options->operands.count && command == COMMAND_COUNT)
        return console_fail(
            command_suggest(options->operands.items[0],
                            error_new("there is no command \"%s\"", options->operands.items[0])),
            EXIT_USAGE);
    SCOPED(drop_printer) struct printer printer = console_printer(stdout);
    print_help(&printer, command);
    return console_finish(0);
}
