#include "cli/recording_files.h"

#include "base/files.h"
#include "base/scoped.h"
#include "cli/console.h"
#include "cli/rule_files.h"
#include "views/format/units.h"
#include "views/run/notices.h"

#include <ctype.h>
#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

struct error *recording_path(const char *given, char **path)
{
    if (given) {
        *path = xstrdup(given);
        return NULL;
    }
    DIR *folder = opendir(".");
    if (!folder)
        return error_errno(errno, "cannot look for a recording in the current folder");
    struct timespec newest = { 0 };
    *path = NULL;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct stat status;
        if (!text_ends_with(entry->d_name, ".mlp") || stat(entry->d_name, &status) != 0 ||
            !S_ISREG(status.st_mode))
            continue;
        struct timespec time = status.st_mtim;
        if (!*path ||
            (time.tv_sec == newest.tv_sec ? time.tv_nsec > newest.tv_nsec : time.tv_sec > newest.tv_sec)) {
            free(*path);
            *path = xstrdup(entry->d_name);
            newest = time;
        }
    }
    closedir(folder);
    return *path
               ? NULL
               : error_new("there is no recording (*.mlp) in the current folder; name one, or make one with "
                           "`memloupe run PROGRAM`");
}

bool file_is_program(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    char start[SELFMAG + 1] = "";
    SCOPED(close_descriptor) int file = open(path, O_RDONLY | O_CLOEXEC);
    return file >= 0 && file_read_fully(file, start, SELFMAG) > 0 &&
           (text_starts_with(start, ELFMAG) || text_starts_with(start, "#!"));
}

char *recording_default_name(const char *program, const char *middle)
{
    enum { MAX_NAME_LENGTH = 64 };
    char *name = xasprintf("%.*s.%s.mlp", MAX_NAME_LENGTH, text_file_name(program), middle);
    for (char *next = name; *next; next++)
        if (!isalnum((unsigned char)*next) && (next == name || !strchr(".-+", *next)))
            *next = '_';
    return name;
}

struct error *recording_prepare_output(const char *path, struct output_file **out)
{
    /* A forgotten file name, as in "-o ./server input", must not cost the user the program. */
    struct error *error = file_is_program(path)
                              ? error_new("it is a program; -o needs a name for the recording")
                              : output_file_prepare(path, out);
    if (error)
        return error_wrap(error, "cannot write %s", path);
    /* It has command lines, and the first bytes of lost blocks. */
    output_file_make_private(*out);
    return NULL;
}

static struct error *write_recording(void *recording, int descriptor)
{
    return recording_write(recording, descriptor);
}

void recording_note_draft(char **clause, const char *path, uint64_t time)
{
    char *newer =
        xasprintf("%s has the first %s of the run; what came later, and the final check for leaks, are "
                  "missing",
                  path, format_duration(time).text);
    drop_draft_note(clause);
    memory_set_last_words(*clause = newer);
}

void drop_draft_note(char **clause)
{
    memory_set_last_words(NULL);
    free(TAKE(*clause));
}

/* The exec succeeded, but the loader gave up or crashed before it ran any code of ours or the program's. */
static bool loader_failed(struct recording *recording)
{
    const struct process_record *root = recording_process(recording, 1);
    bool has_failed = root->ending == ENDING_SIGNAL ? root->status == SIGSEGV || root->status == SIGBUS
                      : root->ending == ENDING_EXIT ? root->status != 0
                                                    : root->ending == ENDING_UNKNOWN; /* In Valgrind mode. */
    if (root->tracked || recording_process(recording, 2)->id || !has_failed)
        return false;
    struct notice_record notice;
    SCOPED(drop_cursor) struct record_cursor *notices = RECORDING_READ(recording, &notice, root->id);
    return cursor_next(notices) && notice.kind == NOTICE_NOT_FOLLOWED;
}

bool recording_spares_older(struct recording *recording, const struct output_file *file, const char *path)
{
    if (!output_file_is_replaced(file) || access(output_file_path(file), F_OK) != 0 ||
        !loader_failed(recording))
        return false;
    SCOPED(drop_printer) struct printer printer = console_printer(stderr);
    print_line(&printer, STYLE_PLAIN,
               "memloupe: the program did not start, so the older %s is left as it was", path);
    return true;
}

struct error *recording_save(struct recording *recording, struct output_file *file, const char *path)
{
    int scratch = recording_complete_scratch(recording);
    if (scratch >= 0 && output_file_adopt(file, scratch))
        return NULL;
    struct error *error = output_file_save(file, write_recording, recording);
    return error ? error_wrap(error, "cannot write %s", path) : NULL;
}

/* Standard output is for the table alone, but an empty one must not pass for a clean result. */
static void explain_table(const struct view *view, uint32_t scan)
{
    struct recording *recording = view->code.recording;
    SCOPED(drop_printer) struct printer remarks = console_printer(stderr);
    SCOPED(drop_view)
    struct view aside = { .printer = &remarks, .code.recording = recording, .filter = view->filter };
    fflush(stdout);
    print_notices(&aside, recording_scan(recording, scan)->process, false);
}

int view_recording(struct recording *recording, const struct options *options, view_action *action)
{
    SCOPED(rules_clear) struct rules rules = { 0 };
    SCOPED(drop_printer) struct printer printer = console_printer(stdout);
    printer.stacks = options->all_frames ? STACKS_WHOLE : STACKS_FOLDED_WITH_HINT;
    SCOPED(drop_filter) struct filter filter = { .recording = recording, .query = &options->filter };
    SCOPED(drop_view)
    struct view view = {
        .printer = &printer,
        .code = { .recording = recording, .wrappers = &options->wrappers },
        .filter = filter_query_is_empty(filter.query) ? NULL : &filter,
        .rules = &rules,
        .shows_contents = options->contents || isatty(STDOUT_FILENO),
        .format = options->json  ? FORMAT_JSON
                  : options->csv ? FORMAT_CSV
                                 : FORMAT_TEXT,
        .limit = options->limit > 0 ? (size_t)options->limit : 0,
    };
    struct error *error = rules_add_stored(&rules, recording);
    if (!error)
        error = rule_files_load(&options->rules, &rules, NULL);
    if (!error)
        error = action(&view, options);
    if (!error && (view.format != FORMAT_TEXT || options->leaks.as_suppressions))
        explain_table(&view, options->leaks.scan);
    if (!error)
        error = recording_error(recording);
    return error ? console_fail(error, EXIT_USAGE)
                 : console_finish(view.errors ? options->error_exitcode : 0);
}

int view_file(const char *given, const struct options *options, view_action *action)
{
    SCOPED(drop_memory) char *path = NULL;
    SCOPED(drop_recording) struct recording *recording = NULL;
    struct error *error = recording_path(given, &path);
    if (!error)
        error = recording_open(path, &recording);
    return error ? console_fail(error, EXIT_USAGE) : view_recording(recording, options, action);
}

int view_operand(const struct options *options, view_action *action)
{
    return view_file(options->operands.count ? options->operands.items[0] : NULL, options, action);
}
