#include "cli/manual/writers.h"
#include "cli/options.h"

static void put_roff(const char *text)
{
    fputs(*text == '.' || *text == '\'' ? "\\&" : "", stdout);
    for (; *text; text++)
        printf(*text == '-' ? "\\-" : *text == '\\' ? "\\e" : *text == '`' ? "\\(ga" : "%c", *text);
}

static void put_line(const char *text)
{
    put_roff(text);
    putchar('\n');
}

/* Those that most commands have are listed once. */
static bool is_common(const struct option_spec *spec)
{
    enum { MANY = 5 };
    return __builtin_popcount(spec->commands) > MANY;
}

static void put_option(const struct option_spec *spec)
{
    printf(spec->letter ? ".TP\n\\fB\\-%c\\fR, \\fB\\-\\-" : ".TP\n\\fB\\-\\-", spec->letter);
    put_roff(spec->name);
    fputs(spec->value ? "\\fR \\fI" : "", stdout);
    put_roff(spec->value ? spec->value : "");
    puts("\\fR");
    put_line(spec->help);
}

static void put_command(enum command_id id)
{
    const struct command *command = &commands[id];
    printf(".SS memloupe %s%s", command->name, *command->operands ? " " : "");
    put_line(command->operands);
    put_roff(command->summary);
    puts(text_ends_with(command->summary, ".") ? "" : ".");
    if (command->details)
        put_line(command->details);
    for (const struct option_spec *spec = option_specs; spec->name; spec++)
        if (spec->commands & 1U << id && !is_common(spec))
            put_option(spec);
}

void write_man_page(void)
{
    puts(".TH MEMLOUPE 1 \"\" \"memloupe " MEMLOUPE_VERSION "\"\n"
         ".SH NAME\nmemloupe, memloupe\\-valgrind \\- find what a program leaks, and where its memory goes\n"
         ".SH SYNOPSIS\n\\fBmemloupe\\fR \\fIPROGRAM\\fR [\\fIARGUMENTS\\fR...]\n.br\n"
         "\\fBmemloupe\\fR \\fICOMMAND\\fR [\\fIOPTIONS\\fR] ...\n.br\n"
         "\\fBmemloupe\\-valgrind\\fR [\\fIFLAGS\\fR] \\fIPROGRAM\\fR [\\fIARGUMENTS\\fR...]\n"
         ".SH DESCRIPTION\nmemloupe runs an unmodified program, with its threads and children, and counts "
         "every allocation\n"
         "with its stack.\nIt writes a recording, which the other commands read.\n"
         "A command that is given no FILE reads the newest *.mlp in the current folder.\n.PP\n"
         "memloupe\\-valgrind stands in for Valgrind's leak check; its \\-\\-help lists the flags.\n.SH "
         "COMMANDS");
    for (enum command_id id = 0; id < COMMAND_COUNT; id++)
        put_command(id);
    puts(".SH COMMON OPTIONS\n\\fBmemloupe help\\fR \\fICOMMAND\\fR shows which of these a command takes.");
    for (const struct option_spec *spec = option_specs; spec->name; spec++)
        if (is_common(spec))
            put_option(spec);
    puts(".SH EXIT STATUS\nrun exits with the program's status; 124 is a limit that was hit, 125 a failure "
         "of memloupe,\n"
         "126 a program that cannot be run, and 127 one that was not found.\nThe other commands exit with 2 "
         "on bad usage or input.\n"
         ".SH SEE ALSO\nThe full manual is in share/doc/memloupe.");
}
