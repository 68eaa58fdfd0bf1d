#include "cli/valgrind/flags.h"

#include "cli/values.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>

enum { MAX_CALLERS = 500, WIDEST_ZONE = 4096 };

#define LARGEST_VOLUME INT64_C(10000000000)

static struct error *choose(const char *text, const char *const *choices, int *chosen)
{
    *chosen = text_index(text, strlen(text), choices);
    return *chosen < 0 ? not_one_of(text, strlen(text), choices) : NULL;
}

static struct error *parse_yes_no(const char *text, void *field)
{
    int chosen;
    struct error *error = choose(text, (const char *const[]){ "no", "yes", NULL }, &chosen);
    *(bool *)field = chosen > 0;
    return error;
}

static struct error *parse_no_yes_all(const char *text, void *field)
{
    return choose(text, (const char *const[]){ "no", "yes", "all", NULL }, field);
}

/* "bad" asks only for wrong uses of descriptors, which are not checked. */
static struct error *parse_descriptors(const char *text, void *field)
{
    return parse_no_yes_all(strcmp(text, "bad") == 0 ? "no" : text, field);
}

static struct error *parse_any_but_no(const char *text, void *field)
{
    int chosen;
    struct error *error = parse_no_yes_all(text, &chosen);
    *(bool *)field = chosen > 0;
    return error;
}

/* Sets the flag, and never clears it. */
static struct error *parse_value_check(const char *text, void *field)
{
    bool wanted;
    struct error *error = parse_yes_no(text, &wanted);
    *(bool *)field |= wanted;
    return error;
}

static struct error *parse_quieter(const char *text, void *field)
{
    (void)text;
    --*(int *)field;
    return NULL;
}

static struct error *parse_louder(const char *text, void *field)
{
    (void)text;
    ++*(int *)field;
    return NULL;
}

static struct error *parse_leak_check(const char *text, void *field)
{
    int chosen;
    struct error *error =
        choose(text, (const char *const[]){ "no", "summary", "full", "yes", NULL }, &chosen);
    *(enum leak_check *)field = chosen > LEAK_CHECK_FULL ? LEAK_CHECK_FULL : chosen;
    return error;
}

static struct error *parse_resolution(const char *text, void *field)
{
    int chosen;
    struct error *error = choose(text, (const char *const[]){ "high", "low", "med", NULL }, &chosen);
    *(unsigned *)field = 2U * (unsigned)chosen;
    return error;
}

static struct error *parse_kind_set(const char *text, void *field)
{
    if (leak_kinds_parse(text, field))
        return NULL;
    return error_new("expected all, none, or some of definite,indirect,possible,reachable");
}

static struct error *switch_kinds(const char *text, unsigned *kinds, unsigned if_yes, unsigned unless_no)
{
    bool yes;
    struct error *error = parse_yes_no(text, &yes);
    *kinds = yes ? *kinds | if_yes : *kinds & ~unless_no;
    return error;
}

static struct error *parse_show_reachable(const char *text, void *field)
{
    return switch_kinds(text, field, LEAKS_SCANNED, LEAK_BIT(LEAK_REACHABLE));
}

static struct error *parse_show_possible(const char *text, void *field)
{
    return switch_kinds(text, field, LEAK_BIT(LEAK_POSSIBLE), LEAK_BIT(LEAK_POSSIBLE));
}

static struct error *parse_integer(const char *text, void *field)
{
    char *end;
    long number = strtol(text, &end, 10);
    *(int *)field = (int)number;
    return !*text || *end || number < INT_MIN || number > INT_MAX
               ? error_new("\"%s\" is not an integer", text)
               : NULL;
}

static struct error *parse_callers(const char *text, void *field)
{
    struct error *error = parse_integer(text, field);
    if (!error && (*(int *)field < 1 || *(int *)field > MAX_CALLERS))
        return error_new("it must be between 1 and %d", MAX_CALLERS);
    return error;
}

static struct error *parse_target_file(const char *text, void *field)
{
    *(struct target *)field = (struct target){ .descriptor = -1 };
    return parse_text(text, &((struct target *)field)->pattern);
}

static struct error *parse_target_descriptor(const char *text, void *field)
{
    struct target *target = field;
    *target = (struct target){ 0 };
    return parse_integer(text, &target->descriptor);
}

static struct error *parse_optional_text(const char *text, void *field)
{
    *(const char **)field = *text ? text : NULL;
    return NULL;
}

static struct error *parse_target_socket(const char *text, void *field)
{
    *(struct target *)field = (struct target){ .descriptor = -1 };
    return parse_text(text, &((struct target *)field)->socket);
}

static struct error *parse_between(const char *text, int base, int64_t most, int64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoll(text, &end, base);
    if (*text && !*end && !errno && *number >= 0 && *number <= most)
        return NULL;
    return base == 16 ? error_new("expected a byte in hexadecimal, from 00 to ff")
                      : error_new("it must be a number between 0 and %" PRId64, most);
}

static struct error *parse_fill(const char *text, void *field)
{
    int64_t byte;
    struct error *error = parse_between(text, 16, UINT8_MAX, &byte);
    *(int *)field = (int)byte;
    return error;
}

static struct error *parse_zone_width(const char *text, void *field)
{
    int64_t width;
    struct error *error = parse_between(text, 10, WIDEST_ZONE, &width);
    *(int *)field = (int)width;
    return error;
}

static struct error *parse_volume(const char *text, void *field)
{
    return parse_between(text, 10, LARGEST_VOLUME, field);
}

#define FIELD(member) offsetof(struct valgrind_flags, member)

const struct flag_spec flag_specs[] = {
    { "--tool", "memcheck", parse_text, FIELD(tool), "The only tool" },
    { "-q", NULL, parse_quieter, FIELD(settings.verbosity), "Print only errors" },
    { "--quiet", NULL, parse_quieter, FIELD(settings.verbosity), NULL },
    { "-v", NULL, parse_louder, FIELD(settings.verbosity), NULL },
    { "--verbose", NULL, parse_louder, FIELD(settings.verbosity), NULL },
    { "-s", NULL, parse_switch, FIELD(settings.error_list),
      "End with a list of the errors and the used suppressions" },
    { "--show-error-list", "no|yes", parse_any_but_no, FIELD(settings.error_list), NULL },
    { "--leak-check", "no|summary|full", parse_leak_check, FIELD(settings.policy.leak_check),
      "Leaks are listed, and are errors, only with full or yes [summary]" },
    { "--leak-resolution", "low|med|high", parse_resolution, FIELD(settings.policy.resolution),
      "Tell leaks apart by 2, 4 or all frames [high]" },
    { "--show-leak-kinds", "KINDS", parse_kind_set, FIELD(settings.shown_kinds),
      "all, none, or some of definite,indirect,possible,reachable [definite,possible]" },
    { "--errors-for-leak-kinds", "KINDS", parse_kind_set, FIELD(settings.policy.error_kinds),
      "The kinds that are errors [definite,possible]" },
    { "--show-reachable", "no|yes", parse_show_reachable, FIELD(settings.shown_kinds),
      "yes shows all kinds [no]" },
    { "--show-possibly-lost", "no|yes", parse_show_possible, FIELD(settings.shown_kinds), "[yes]" },
    { "--show-mismatched-frees", "no|yes", parse_yes_no, FIELD(settings.policy.mismatched_frees), "[yes]" },
    { "--malloc-fill", "BYTE", parse_fill, FIELD(heap.new_fill),
      "Fill new blocks with this byte, in hexadecimal [00]" },
    { "--free-fill", "BYTE", parse_fill, FIELD(heap.freed_fill), "Fill freed blocks with it [eb]" },
    { "--redzone-size", "BYTES", parse_zone_width, FIELD(heap.zone_width),
      "On each side of a block that is not guarded [16]" },
    { "--freelist-vol", "BYTES", parse_volume, FIELD(heap.freed_volume),
      "How much freed memory waits before it is used again" },
    { "--check-heap", "no|yes", parse_yes_no, FIELD(settings.checks_heap),
      "memloupe's own: check reads and writes [yes]" },
    { "--guard-starts", "no|yes", parse_yes_no, FIELD(guards_starts),
      "memloupe's own: put guard pages before blocks, not after them [no]" },
    { "--error-exitcode", "N", parse_integer, FIELD(error_exitcode),
      "A process that had errors exits with N [0: off]" },
    { "--exit-on-first-error", "no|yes", parse_yes_no, FIELD(settings.first_error_only),
      "Report one error, and exit with the error code; a bad free does not stop the program [no]" },
    { "--error-markers", "BEGIN,END", parse_optional_text, FIELD(settings.markers),
      "Lines to put around each error" },
    { "--num-callers", "N", parse_callers, FIELD(settings.policy.callers), "Frames in a stack [12]" },
    { "--demangle", "no|yes", parse_yes_no, FIELD(settings.demangle), "[yes]" },
    { "--show-below-main", "no|yes", parse_yes_no, FIELD(settings.below_main), "[no]" },
    { "--fullpath-after", "TEXT", parse_another, FIELD(settings.path_cuts),
      "Show source paths, from after TEXT" },
    { "--trace-children", "no|yes", parse_yes_no, FIELD(trace_children),
      "Check the programs that it executes too [no]" },
    { "--trace-children-skip", "PATTERNS", parse_optional_text, FIELD(skip_programs),
      "Except those with such a path" },
    { "--trace-children-skip-by-arg", "PATTERNS", parse_optional_text, FIELD(skip_arguments),
      "Except those with such an argument" },
    { "--child-silent-after-fork", "no|yes", parse_yes_no, FIELD(silent_children),
      "A forked child prints nothing, but still gets the exit code [no]" },
    { "--track-fds", "no|yes|all", parse_descriptors, FIELD(settings.descriptors),
      "List the descriptors left open [no]" },
    { "--run-libc-freeres", "no|yes", parse_yes_no, FIELD(release_libc),
      "Have libc free its buffers first [yes]" },
    { "--run-cxx-freeres", "no|yes", parse_yes_no, FIELD(release_cxx), "The same for libstdc++ [yes]" },
    { "--log-file", "FILE", parse_target_file, FIELD(log),
      "%p is the pid, %q{NAME} an environment variable" },
    { "--log-fd", "N", parse_target_descriptor, FIELD(log), "[2]" },
    { "--log-socket", "ADDRESS[:PORT]", parse_target_socket, FIELD(log),
      "A listener's IPv4 address [port 1500]" },
    { "--time-stamp", "no|yes", parse_yes_no, FIELD(time_stamps), "[no]" },
    { "--xml", "no|yes", parse_yes_no, FIELD(settings.xml), "Report in XML, with a full leak check [no]" },
    { "--xml-file", "FILE", parse_target_file, FIELD(xml), "As --log-file" },
    { "--xml-fd", "N", parse_target_descriptor, FIELD(xml), "As --log-fd" },
    { "--xml-socket", "ADDRESS[:PORT]", parse_target_socket, FIELD(xml), "As --log-socket" },
    { "--xml-user-comment", "TEXT", parse_optional_text, FIELD(settings.xml_comment), "Copied into the XML" },
    { "--suppressions", "FILE", parse_another, FIELD(rules.suppressions),
      "In Valgrind's or LeakSanitizer's syntax" },
    { "--default-suppressions", "no|yes", parse_yes_no, FIELD(default_suppressions), "[yes]" },
    { "--gen-suppressions", "no|yes|all", parse_any_but_no, FIELD(settings.generate),
      "Print an entry for each error; yes does not ask first [no]" },
    { "--track-origins", "no|yes", parse_value_check, FIELD(settings.expects_value_checks), NULL },
    { "--undef-value-errors", "no|yes", parse_value_check, FIELD(settings.expects_value_checks), NULL },
    { "--show-unused-suppressions", "no|yes", parse_yes_no, FIELD(rules.show_unused),
      "memloupe's own: list the entries that hid nothing [no]" },
    { "--show-unused-suppressions", NULL, parse_switch, FIELD(rules.show_unused), NULL },
    { "--vendor", "LIBRARY", parse_library, FIELD(rules.vendor.libraries),
      "Count what LIBRARY allocates as a vendor's own, and so no error" },
    { "--show-vendor", NULL, parse_switch, FIELD(rules.vendor.shown),
      "Also show the loss records of GPU drivers" },
    { "--baseline", "FILE", parse_text, FIELD(rules.baseline),
      "memloupe's own: hide the known leaks that FILE lists" },
    { "--write-baseline", "FILE", parse_text, FIELD(rules.write_baseline),
      "memloupe's own: add the leaks to FILE" },
    { "--allow-partial", "no|yes", parse_yes_no, FIELD(allows_partial),
      "memloupe's own: a process that could not be checked does not fail --error-exitcode [no]" },
    { "--allow-partial", NULL, parse_switch, FIELD(allows_partial), NULL },
    { "--contents", "no|yes", parse_yes_no, FIELD(settings.shows_contents),
      "memloupe's own: quote the first bytes of lost blocks [no]" },
    { "--contents", NULL, parse_switch, FIELD(settings.shows_contents), NULL },
    { "--output", "FILE", parse_text, FIELD(output), "memloupe's own, also -o FILE: keep a recording" },
    { "--version", NULL, parse_switch, FIELD(version), "Print the version of Valgrind that is imitated" },
    { "--help", NULL, parse_switch, FIELD(help), "Show this help" },
    { "--help-debug", NULL, parse_switch, FIELD(help), NULL },
    { "-h", NULL, parse_switch, FIELD(help), NULL },
    { 0 },
};

/* clang-format off */
const char *const ignored_flags[] = {
    /* They tune checks that memloupe does not make, or makes in another way. */
    "--alignment", "--core-redzone-size", "--expensive-definedness-checks", "--freelist-big-blocks",
    "--ignore-range-below-sp", "--ignore-ranges", "--keep-stacktraces", "--partial-loads-ok",
    "--realloc-zero-bytes-frees", "--show-realloc-size-zero", "--workaround-gcc296-bugs",
    /* They tune Valgrind's own machinery. */
    "--allow-mismatched-debuginfo", "--aspace-minaddr", "--avg-transtab-entry-size", "--command-line-only", "-d",
    "--debuginfo-server", "--dsymutil", "--enable-debuginfod", "--error-limit", "--extra-debuginfo-path",
    "--fair-sched", "--input-fd", "--keep-debuginfo", "--kernel-variant", "--leak-check-heuristics",
    "--main-stacksize", "--max-guard-pages", "--max-stackframe", "--max-threads", "--merge-recursive-frames",
    "--modify-fds", "--num-transtab-sectors",
    "--profile-heap", "--progress-interval", "--px-default", "--px-file-backed", "--read-inline-info",
    "--read-var-info", "--require-text-symbol", "--resync-filter", "--sanity-level", "--scheduling-quantum",
    "--show-emwarns", "--sigill-diagnostics", "--sim-hints", "--smc-check", "--soname-synonyms", "--stats",
    "--sym-offsets", "--trace-malloc", "--trace-redir", "--trace-sched", "--trace-signals", "--trace-syscalls",
    "--unw-stack-scan-frames", "--unw-stack-scan-thresh", "--valgrind-stacksize", "--vex-guest-chase",
    "--vex-guest-max-insns", "--vex-iropt-level", "--vex-iropt-register-updates", "--vex-iropt-unroll-thresh",
    "--vgdb", "--vgdb-error", "--vgdb-poll", "--vgdb-prefix", "--vgdb-shadow-registers", "--vgdb-stop-at",
    "--xtree-compress-strings", "--xtree-leak", "--xtree-leak-file", "--xtree-memory", "--xtree-memory-file",
    NULL,
};
/* clang-format on */
