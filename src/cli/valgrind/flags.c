#include "cli/valgrind/flags.h"

#include "analysis/valgrind/stack.h"
#include "base/files.h"
#include "base/lines.h"
#include "base/scoped.h"
#include "cli/console.h"
#include "cli/spelling.h"
#include "cli/valgrind/mode.h"

#include <sys/stat.h>

/* "--memcheck:leak-check=full" means "--leak-check=full". Returns the length of the tool's name, or 0. */
static size_t tool_prefix(const char *argument)
{
    size_t length = strcspn(argument, ":=");
    return text_starts_with(argument, "--") && argument[length] == ':' ? length - strlen("--") : 0;
}

static const struct flag_spec *find_spec(const char *argument, bool any_form)
{
    size_t length = strcspn(argument, "=");
    for (const struct flag_spec *spec = flag_specs; spec->name; spec++)
        if (strlen(spec->name) == length && strncmp(spec->name, argument, length) == 0 &&
            (any_form || !spec->value == !argument[length]))
            return spec;
    return NULL;
}

static bool is_ignored(const char *argument)
{
    return text_index(argument, strcspn(argument, "="), ignored_flags) >= 0;
}

bool valgrind_has_flag(const char *argument)
{
    return tool_prefix(argument) || find_spec(argument, true) || is_ignored(argument);
}

static struct error *unknown_flag(const char *argument, const char *flag)
{
    struct spelling spelling = { flag, .length = strcspn(flag, "=") };
    for (const struct flag_spec *spec = flag_specs; spec->name && !find_spec(flag, true); spec++)
        if (text_starts_with(spec->name, "--"))
            spelling_offer(&spelling, spec->name);
    return spelling_suggest(&spelling, "", error_new("Unknown option: %s", argument));
}

static struct error *apply(struct valgrind_flags *flags, const char *argument)
{
    const char *flag = argument;
    if (text_starts_with(argument, "--memcheck:")) {
        SCOPED(drop_memory) char *plain = xasprintf("--%s", strchr(argument, ':') + 1);
        flag = arena_text(&flags->arena, plain);
    } else if (tool_prefix(argument)) {
        return NULL;
    }
    const struct flag_spec *spec = find_spec(flag, false);
    if (!spec)
        return is_ignored(flag) ? NULL : unknown_flag(argument, flag);
    struct error *error =
        spec->parse(spec->value ? strchr(flag, '=') + 1 : NULL, (char *)flags + spec->field);
    return error ? error_wrap(error, "Bad option: %s", argument) : NULL;
}

static struct error *apply_text(struct valgrind_flags *flags, const char *source, const char *text)
{
    struct lines lines = lines_start(source, arena_copy(&flags->arena, text, strlen(text)));
    for (char *line; (line = lines_next(&lines));) {
        for (const char *word; (word = strsep(&line, " \t"));) {
            struct error *error = *word ? apply(flags, word) : NULL;
            if (error)
                return error_wrap(error, "%s", source);
        }
    }
    return NULL;
}

/* Whoever else can write the file could make the user's tests overwrite any file with a log. */
static struct error *apply_file(struct valgrind_flags *flags, const char *path, struct stat *earlier)
{
    struct stat status;
    if (stat(path, &status) != 0 || (status.st_dev == earlier->st_dev && status.st_ino == earlier->st_ino))
        return NULL;
    *earlier = status;
    if (!S_ISREG(status.st_mode) || status.st_uid != geteuid() || status.st_mode & S_IWOTH) {
        console_fail(
            error_new("%s was not read: it must be a regular file of yours that others cannot write", path),
            0);
        return NULL;
    }
    SCOPED(drop_memory) char *text = NULL;
    struct error *error = file_load_text(path, &text);
    return error ? error_wrap(error, "cannot read %s", path) : apply_text(flags, path, text);
}

static struct error *apply_surroundings(struct valgrind_flags *flags)
{
    const char *home = getenv("HOME");
    const char *variable = getenv("VALGRIND_OPTS");
    SCOPED(drop_memory) char *home_file = xasprintf("%s/.valgrindrc", home ? home : "");
    struct stat last_read = { 0 };
    struct error *error = home ? apply_file(flags, home_file, &last_read) : NULL;
    if (!error && variable)
        error = apply_text(flags, "VALGRIND_OPTS", variable);
    return error ? error : apply_file(flags, "./.valgrindrc", &last_read);
}

static struct error *apply_command_line(struct valgrind_flags *flags, char *const *next)
{
    struct error *error = NULL;
    for (; !error && *next && **next == '-'; next++) {
        if (strcmp(*next, "--") == 0) {
            next++;
            break;
        }
        if (strcmp(*next, "-o") == 0 && next[1])
            flags->output = *++next;
        else
            error = apply(flags, *next);
    }
    flags->program = *next ? next : NULL;
    return error;
}

static struct error *check(struct valgrind_flags *flags)
{
    struct valgrind_settings *settings = &flags->settings;
    if (strcmp(flags->tool, "memcheck") != 0)
        return error_new("failed to start tool '%s': memloupe stands in only for memcheck", flags->tool);
    if (flags->help || flags->version)
        return NULL;
    if (!flags->program)
        return error_new("no program specified");
    if (settings->xml && !flags->xml.pattern && !flags->xml.socket && flags->xml.descriptor < 0)
        return error_new("Bad option: --xml=yes, but no XML destination specified; add --xml-file, --xml-fd "
                         "or --xml-socket");
    if (settings->first_error_only && !flags->error_exitcode)
        return error_new("Bad option: --exit-on-first-error=yes needs an --error-exitcode other than 0");
    if (settings->xml)
        settings->policy.leak_check = LEAK_CHECK_FULL;
    settings->shows_vendor = flags->rules.vendor.shown;
    settings->policy.whole_stacks = flags->rules.baseline || flags->rules.write_baseline;
    if (settings->verbosity < 0)
        settings->verbosity = 0;
    return NULL;
}

struct error *valgrind_flags_read(char *const *arguments, struct valgrind_flags *flags)
{
    *flags = (struct valgrind_flags){
        .settings = { .policy = { .leak_check = LEAK_CHECK_SUMMARY,
                                  .error_kinds = LEAKS_ERRORS,
                                  .callers = VALGRIND_DEFAULT_CALLERS,
                                  .mismatched_frees = true },
                      .verbosity = 1,
                      .shown_kinds = LEAKS_ERRORS,
                      .checks_heap = true,
                      .demangle = true },
        .heap = HEAP_SETTINGS_DEFAULT,
        .log.descriptor = STDERR_FILENO,
        .xml.descriptor = -1,
        .tool = "memcheck",
        .default_suppressions = true,
        .release_libc = true,
        .release_cxx = true,
    };
    bool alone = false;
    for (char *const *next = arguments + 1; *next && **next == '-'; next++)
        alone |= strcmp(*next, "--command-line-only=yes") == 0;
    struct error *error = alone ? NULL : apply_surroundings(flags);
    if (!error)
        error = apply_command_line(flags, arguments + 1);
    return error ? error : check(flags);
}

void drop_valgrind_flags(struct valgrind_flags *flags)
{
    free(flags->settings.path_cuts.items);
    free(flags->rules.suppressions.items);
    free(flags->rules.vendor.libraries.items);
    arena_clear(&flags->arena);
}

void print_valgrind_help(struct printer *printer)
{
    print_line(printer, STYLE_STRONG, "usage: memloupe-valgrind [options] prog-and-args");
    print_end(printer);
    print_wrapped(
        printer, STYLE_PLAIN,
        "Checks a program's heap for leaks, bad frees, overflows and uses after free, with Valgrind's flags, "
        "log and exit statuses. Undefined values, stacks and globals are not checked; the flags that tune "
        "those checks are accepted and "
        "ignored. Flags are also read from ~/.valgrindrc, VALGRIND_OPTS and ./.valgrindrc. Defaults are in "
        "brackets.");
    print_end(printer);
    for (const struct flag_spec *spec = flag_specs; spec->name; spec++) {
        if (!spec->help)
            continue;
        print(printer, STYLE_STRONG, "  %s", spec->name);
        if (spec->value)
            print(printer, STYLE_PLAIN, "=%s", spec->value);
        print_description(printer, spec->help);
    }
}
