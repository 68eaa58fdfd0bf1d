#include "cli/options.h"
#include "cli/values.h"

#include <stdint.h>

const struct command commands[COMMAND_COUNT] = {
    [COMMAND_RUN] = { "run", "[--] PROGRAM [ARGUMENTS...]", 0, 0,
                      "Record a program and its children, and sum up",
                      "The summary goes to standard error. The exit status is the program's, and memloupe "
                      "dies of "
                      "the signal that killed it; 125 is a failure of memloupe, 126 a program that cannot be "
                      "run, "
                      "127 one that was not found.",
                      command_run },
    [COMMAND_SUMMARY] = { "summary", "[FILE]", 0, 1, "Show the summary of a run again", NULL,
                          command_summary },
    [COMMAND_LEAKS] = { "leaks", "[FILE]", 0, 1, "List leaks and bad frees, with their stacks",
                        "The text shows what was lost, largest first, and sums up the rest. CSV and JSON "
                        "have every "
                        "kind of leak, hidden ones too.",
                        command_leaks },
    [COMMAND_TOP] = { "top", "[FILE]", 0, 1, "Add up memory by line, function, stack, thread...",
                      "Metrics: allocations (calls), allocated (bytes in all), peak (bytes held when the "
                      "process's "
                      "heap was largest), live (bytes held at the end), leaked (bytes definitely or "
                      "indirectly "
                      "lost), temporary (blocks freed before their thread's next allocation).",
                      command_top },
    [COMMAND_ANNOTATE] = { "annotate", "[FILE] [SOURCE...]", 0, SIZE_MAX,
                           "Show source code with bytes and calls beside each line",
                           "A SOURCE is shown whole; its name may be the end of the recorded path. Without "
                           "one, the parts of the program's files that allocate are shown.",
                           command_annotate },
    [COMMAND_MAPS] = { "maps", "[FILE]", 0, 1,
                       "Explain resident memory: heap, slack, mappings, stacks, files",
                       "It shows the end of the run, or the moment of a snapshot.", command_maps },
    [COMMAND_TYPE] = { "type", "[FILE] NAME", 1, 2, "Show a type's layout, and what its padding costs", NULL,
                       command_type },
    [COMMAND_HEAT] = { "heat", "[FILE]", 0, 1, "Show the data and code that the program waits for",
                       "It needs a recording made with `run --heat`.", command_heat },
    [COMMAND_PLACE] = { "place", "[FILE] --fast SIZE", 0, 1, "Choose what to put in fast memory",
                        "It needs a recording made with `run --heat`.", command_place },
    [COMMAND_CFLAGS] = { "cflags", "", 0, 0, "Print the compiler flags for exact heat",
                         "Give them to gcc or clang, both to compile and to link. `run --heat` then puts the "
                         "program's accesses through a model of the caches that --cache describes.",
                         command_cflags },
    [COMMAND_GROWTH] = { "growth", "[FILE]", 0, 1, "Show the sites that keep growing, and what holds them",
                         NULL, command_growth },
    [COMMAND_GPU] = { "gpu", "[FILE]", 0, 1, "Show GPU memory, what each call costs, and what to do about it",
                      "Times need a recording from `run --gpu-timing`.", command_gpu },
    [COMMAND_QUERY] = { "query", "[FILE] SQL", 1, 2, "Run an SQL query on a recording",
                        "The main views are processes, threads, sites, stack_frames, leaks, bad_calls, "
                        "timeline and "
                        "modules. `PRAGMA table_info(VIEW)` lists a view's columns.",
                        command_query },
    [COMMAND_CTL] = { "ctl", "PID ACTION", 2, 3, "Check or steer the recording of a running program",
                      "Actions: leaks (scan for leaks and growth), snapshot (write a recording), reset "
                      "(start the figures again), mark NAME (begin a phase), pause and resume (leave new "
                      "blocks out of the figures). The program must have been started by memloupe, and goes "
                      "on.",
                      command_ctl },
    [COMMAND_SYMBOLIZE] = { "symbolize", "[FILE]", 0, 1, "Name a recording's frames again, from better files",
                            "For a recording made without debug information, or on another machine. A file "
                            "is used "
                            "only if its build id is the recorded one.",
                            command_symbolize },
    [COMMAND_HELP] = { "help", "[COMMAND]", 0, 1, "Show a command's options", NULL, command_help },
};

enum {
    RUN = 1 << COMMAND_RUN,
    TOP = 1 << COMMAND_TOP,
    SYMBOLIZE = 1 << COMMAND_SYMBOLIZE,
    LEAK_LISTS = 1 << COMMAND_LEAKS | 1 << COMMAND_CTL,
    JUDGES = RUN | LEAK_LISTS,
    CTL = 1 << COMMAND_CTL,
    ANNOTATE = 1 << COMMAND_ANNOTATE,
    PLACE = 1 << COMMAND_PLACE,
    VIEWS = 1 << COMMAND_HEAT | PLACE | LEAK_LISTS | TOP | ANNOTATE | 1 << COMMAND_MAPS | 1 << COMMAND_GPU |
            1 << COMMAND_TYPE | 1 << COMMAND_GROWTH,
    TABLES = VIEWS | 1 << COMMAND_QUERY,
    FILTERED = VIEWS | RUN | 1 << COMMAND_SUMMARY,
    VENDOR_FOLDS = JUDGES | TOP | ANNOTATE | 1 << COMMAND_SUMMARY,
    ALL = (1 << COMMAND_COUNT) - 1,
};

#define FIELD(member) offsetof(struct options, member)

const struct option_spec option_specs[] = {
    { "output", 'o', "FILE", RUN, parse_text, FIELD(output),
      "Write the recording to FILE (default: PROGRAM.PID.mlp)" },
    { "output", 'o', "FILE", SYMBOLIZE, parse_text, FIELD(output),
      "Write to FILE, and leave the original as it is" },
    { "output", 'o', "FILE", CTL, parse_text, FIELD(output),
      "Write the snapshot to FILE (default: PROGRAM.PID.snapshot-N.mlp)" },
    { "after", 0, "SECONDS", RUN, parse_duration, FIELD(after),
      "Leave what is allocated in the first SECONDS out of the figures" },
    { "detail", 0, NULL, RUN, parse_switch, FIELD(detail),
      "Also record sizes and lifetimes, for `top --by size` and `--by lifetime`" },
    { "trace", 0, "FILE", RUN, parse_text, FIELD(trace),
      "Write each allocation and free that passes the filters to FILE, as JSON lines" },
    { "gpu-timing", 0, NULL, RUN, parse_switch, FIELD(gpu_timing),
      "Also time the calls to CUDA and OpenCL, for `memloupe gpu`" },
    { "table", 0, "NAME", 1 << COMMAND_GPU, parse_gpu_table, FIELD(gpu_table),
      "Show only the calls (the default for CSV and JSON), memory or findings" },
    { "heat", 0, NULL, RUN, parse_switch, FIELD(heat),
      "Also measure which data and code the program waits for" },
    { "cache", 0, "CACHES", RUN, parse_text, FIELD(cache),
      "The caches for --heat: host (default), quark, cortex-m7, cortex-a7, cortex-a9, cortex-a53, "
      "cortex-a72, or SIZE,WAYS,LINE for each level, separated by /" },
    { "place", 0, "PLAN", RUN, parse_text, FIELD(plan),
      "Serve the sites of a plan from `place --emit` out of fast memory" },
    { "fast-memory", 0, "SPEC", RUN, parse_text, FIELD(fast_memory),
      "That memory: file:PATH[@OFFSET], numa:NODE or hugepages" },
    { "fast", 0, "SIZE", PLACE, parse_size, FIELD(place.budget), "How much fast memory there is" },
    { "speedup", 0, "N", PLACE, parse_speedup, FIELD(place.speedup),
      "How many times faster it is (default: 3)" },
    { "granularity", 0, "UNIT", PLACE, parse_granularity, FIELD(place.granularity),
      "Place page (default), line or a SIZE at a time" },
    { "copy-speed", 0, "SIZE", PLACE, parse_size, FIELD(place.copy_speed),
      "Bytes copied in a second, to judge swapping between phases (default: 1G)" },
    { "by-phase", 0, NULL, PLACE, parse_switch, FIELD(place.by_phase),
      "In JSON and CSV, give each phase's plan, not the whole run's" },
    { "rank", 0, "WHAT", PLACE, parse_ranking, FIELD(place.ranking),
      "Choose by stalls (default), or for comparison by misses or accesses" },
    { "emit", 0, "NAME", PLACE, parse_text, FIELD(emit),
      "Write the linker-script fragment NAME.ld and the plan NAME.plan" },
    { "for", 0, "FILE", PLACE, parse_text, FIELD(other_build),
      "Make the plan for another build of the program or of a library" },
    { "quiet", 'q', NULL, RUN, parse_switch, FIELD(quiet), "Print no summary and no progress" },
    { "sysroot", 0, "DIR", SYMBOLIZE, parse_text, FIELD(sysroot),
      "Look for the recorded machine's files under DIR" },
    { "by", 0, "KEYS", TOP, parse_top_keys, FIELD(top),
      "Group by these, separated by commas: line (default), function, stack, type, module, thread, process, "
      "space, phase, size, lifetime" },
    { "sort", 0, "METRIC", TOP, parse_sort, FIELD(top), "Put the largest METRIC first (default: peak)" },
    { "sort", 0, "METRIC", ANNOTATE, parse_sort, FIELD(top),
      "Show METRIC beside the calls, and order the files by it (default: allocated)" },
    { "context", 'C', "N", ANNOTATE, parse_number, FIELD(context),
      "Show N lines around those that allocate" },
    { "source-map", 0, "OLD=NEW", ANNOTATE, parse_path_pair, FIELD(source_map),
      "Look for the sources of the folder OLD in NEW; may be repeated" },
    { "kinds", 0, "KINDS", LEAK_LISTS, parse_leak_kinds, FIELD(leaks.kinds),
      "List all, or these, separated by commas: definite, indirect, possible, reachable, unscanned" },
    { "error-exitcode", 0, "N", JUDGES, parse_exit_status, FIELD(error_exitcode),
      "Exit with N if a block is definitely or possibly lost, GPU memory was never freed, or a call was "
      "bad" },
    { "suppressions", 0, "FILE", JUDGES, parse_another, FIELD(rules.suppressions),
      "Hide what FILE matches, in Valgrind's or LeakSanitizer's syntax; may be repeated" },
    { "show-unused-suppressions", 0, NULL, JUDGES, parse_switch, FIELD(rules.show_unused),
      "List the entries that hid nothing" },
    { "gen-suppressions", 0, NULL, LEAK_LISTS, parse_switch, FIELD(leaks.as_suppressions),
      "Print a suppression file for the findings, in place of the list" },
    { "baseline", 0, "FILE", JUDGES, parse_text, FIELD(rules.baseline),
      "Hide the known leaks that FILE lists" },
    { "write-baseline", 0, "FILE", JUDGES, parse_text, FIELD(rules.write_baseline),
      "Add the leaks to the baseline FILE, creating it if need be" },
    { "show-hidden", 0, NULL, LEAK_LISTS, parse_switch, FIELD(leaks.show_hidden),
      "Also list what suppressions and the baseline hide" },
    { "vendor", 0, "LIBRARY", VENDOR_FOLDS, parse_library, FIELD(rules.vendor.libraries),
      "Count what LIBRARY allocates as a GPU vendor's own, and so no error; may be repeated" },
    { "show-vendor", 0, NULL, VENDOR_FOLDS, parse_switch, FIELD(rules.vendor.shown),
      "List what GPU drivers allocated for themselves, not just its sum" },
    { "alloc-fn", 0, "PATTERN", FILTERED, parse_another, FIELD(wrappers),
      "Charge what this function allocates to its caller; may be repeated" },
    { "type", 0, "PATTERN", FILTERED, parse_another, FIELD(filter.patterns[FILTER_TYPE]),
      "Only blocks of this type; * matches any text, and ? alone is unknown" },
    { "function", 0, "PATTERN", FILTERED, parse_another, FIELD(filter.patterns[FILTER_FUNCTION]),
      "Only stacks that have this function" },
    { "module", 0, "PATTERN", FILTERED, parse_another, FIELD(filter.patterns[FILTER_MODULE]),
      "Only stacks that have this library or program" },
    { "process", 0, "PID|NAME", FILTERED, parse_another, FIELD(filter.patterns[FILTER_PROCESS]),
      "Only this process" },
    { "thread", 0, "TID|NAME", FILTERED, parse_another, FIELD(filter.patterns[FILTER_THREAD]),
      "Only this thread" },
    { "phase", 0, "NAME", FILTERED, parse_another, FIELD(filter.patterns[FILTER_PHASE]), "Only this phase" },
    { "space", 0, "SPACE", FILTERED, parse_space, FIELD(filter.patterns[FILTER_SPACE]),
      "Only host, device, pinned or managed memory" },
    { "size", 0, "SIZE", FILTERED, parse_size_range, FIELD(filter),
      "Only blocks of this size, or in a range such as 1K-4K" },
    { "min-size", 0, "SIZE", FILTERED, parse_size, FIELD(filter.least_size),
      "Only blocks of at least this size" },
    { "max-size", 0, "SIZE", FILTERED, parse_greatest_size, FIELD(filter.too_large),
      "Only blocks of at most this size" },
    { "limit", 'n', "N", TABLES, parse_number, FIELD(limit), "Show at most N rows; 0 shows all" },
    { "json", 0, NULL, TABLES, parse_switch, FIELD(json), "Print JSON" },
    { "csv", 0, NULL, TABLES, parse_switch, FIELD(csv), "Print CSV" },
    { "help", 'h', NULL, ALL, parse_switch, FIELD(help), "Show this help" },
    { 0 },
};
