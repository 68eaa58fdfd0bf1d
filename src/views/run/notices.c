#include "views/run/notices.h"

#include "base/arena.h"
#include "base/scoped.h"
#include "views/format/units.h"
#include "views/run/scope.h"

enum { NOTICE_KINDS = NOTICE_INSPECTED + 1, MAX_NAMED_MODULES = 3 };

/* For the kinds of program whose heap cannot be tracked; NULL for other notices. */
static char *untracked_text(const struct notice_record *notice, const char *program, const char *named,
                            const char *detail)
{
    switch (notice->kind) {
    case NOTICE_STATIC:
        return xasprintf("%s is statically linked, so its heap was not tracked. That needs its symbols, "
                         "ptrace and x86-64; or link it dynamically.",
                         named);
    case NOTICE_SETUID:
        return xasprintf(
            "%s is setuid, setgid or has file capabilities, so its heap was not tracked. Run a copy "
            "without them, or run as its owner.",
            named);
    case NOTICE_FOREIGN:
        return xasprintf(
            "%s is a 32-bit program or one for another processor, so its heap was not tracked. Build it "
            "as a 64-bit program for this machine.",
            named);
    case NOTICE_OTHER_LIBC:
        return xasprintf("%s does not use glibc, and its heap was not tracked. One for musl can be, with "
                         "ptrace on x86-64.",
                         named);
    case NOTICE_SANITIZER:
        return xasprintf(
            "%s is built with %s, a sanitizer that takes over the heap, so its allocations were not "
            "tracked. Build it without -fsanitize.",
            program, detail);
    case NOTICE_OWN_ALLOCATOR:
        return xasprintf(
            "%s has its own allocator built into the executable, and calls to that malloc were not "
            "tracked. Link the allocator as a shared library, or name its functions with --hook.",
            named);
    default:
        return NULL;
    }
}

char *notice_text(struct recording *recording, const struct notice_record *notice)
{
    const struct process_record *process = recording_process(recording, notice->process);
    struct figure name = process_name(process);
    const char *program = process->program ? name.text : "the program";
    const char *detail = notice->detail ? notice->detail : "?";
    const char *named = notice->detail ? text_file_name(detail) : program;
    char *untracked = untracked_text(notice, program, named, detail);
    if (untracked)
        return untracked;
    switch (notice->kind) {
    case NOTICE_NOT_FOLLOWED:
        if (notice->process == 1 && !recording_process(recording, 1)->tracked)
            return xasprintf("%s ended before its heap could be tracked, as when the loader cannot find a "
                             "library that it needs.",
                             named);
        return xasprintf(
            "A child process (%s) never reported, so its heap was not tracked. It may have ended at once, "
            "or run in a sandbox; try recording it by itself.",
            notice->detail ? named : "a fork");
    case NOTICE_NOT_SCANNED:
        return xasprintf("%s could not be scanned for leaks: %s. What it held is listed as unscanned.",
                         program, detail);
    case NOTICE_THREADS_RUNNING:
        return xasprintf(
            "%s of the threads of %s could not be stopped for the leak scan, so blocks that only they "
            "hold may seem lost. Join threads before exit to be sure.",
            detail, program);
    case NOTICE_TRACKING_STOPPED:
        return xasprintf(
            "Tracking of %s stopped early: %s. Its figures end there, and it was not scanned for leaks. "
            "Remove that cause and run it again.",
            program, detail);
    case NOTICE_STACKS_CUT:
        return xasprintf(
            "Some stacks of %s are deeper than %s frames, and lack their outermost ones. The figures are "
            "still exact.",
            program, detail);
    case NOTICE_THREADS_MERGED:
        return xasprintf(
            "%s started more than %s threads; the later ones are counted together, as thread 0. The "
            "totals are still exact.",
            program, detail);
    case NOTICE_GPU_UNSEEN:
        return xasprintf("%s initialised %s, but no hook saw it allocate anything there, so its GPU memory "
                         "was not checked. "
                         "Either it used none, or it reached the driver in a way that memloupe cannot see.",
                         program, detail);
    case NOTICE_GRAPH_MEMORY:
        return xasprintf(
            "%s put allocations into a CUDA graph. Their memory was neither counted nor checked for leaks.",
            program);
    case NOTICE_MANAGED_UNREAD:
        return xasprintf(
            "%s still had managed memory, which the scan may not read. Blocks that only it points to seem "
            "lost; free it and run again to be sure.",
            program);
    case NOTICE_NO_DECODER:
        return xstrdup(
            "The Capstone library could not be loaded, so most types are unknown, and samples of --heat "
            "cannot be placed. Install libcapstone and record again.");
    case NOTICE_CHECK_DECLINED:
        return xasprintf(
            "%s was not checked for leaks at its end, since LSAN_OPTIONS has leak_check_at_exit=0.", program);
    case NOTICE_UNKNOWN_PYTHON:
        return xasprintf(
            "%s has a Python that memloupe cannot read, so its stacks are native only, and its small "
            "objects are not counted. It knows the releases of CPython 3.9 to 3.14.",
            program);
    case NOTICE_NOT_HOOKED:
        return xasprintf("Some calls in %s were not tracked: %s.", program, detail);
    case NOTICE_NOT_INJECTED:
        return xasprintf("memloupe could not put its runtime into %s: %s.", program, detail);
    case NOTICE_ATTACHED:
        return xasprintf("%s was running before memloupe attached. Its older blocks are not counted, and "
                         "whatever they point to counts as reachable, so some leaks may be missed.",
                         program);
    case NOTICE_INSPECTED:
        return xasprintf(
            "%s was inspected from outside, so its blocks have no stacks, and their sizes are rounded up. "
            "Only glibc's heap was walked, and a stale pointer may hide a leak.%s",
            program,
            notice->detail
                ? " The program's file is missing or another build, so variables and types have no names."
                : "");
    case NOTICE_UNFINISHED:
        return xasprintf("This recording is partial: it was saved %s into the run, while %s was running, so "
                         "there was no leak "
                         "scan. Either the run is still going on, or memloupe was killed.",
                         format_duration(process->ended).text, program);
    default:
        return xasprintf(
            "%s overwrote memloupe's records, so its figures cannot be trusted. That is a stray write in "
            "the program; AddressSanitizer can find it.",
            program);
    }
}

/* Fills `causes`: by module, why its debug information could not all be read. */
static void read_gaps(struct view *view, struct map *causes, struct arena *texts)
{
    struct debug_gap_record gap;
    SCOPED(drop_cursor) struct record_cursor *gaps = RECORDING_READ(view->code.recording, &gap, EVERY_OWNER);
    while (cursor_next(gaps))
        *map_slot(causes, gap.module) = (uintptr_t)arena_text(texts, gap.cause ? gap.cause : "");
}

static const char *gap_of(const struct map *causes, uint64_t module)
{
    const char *cause = (const char *)(uintptr_t)map_get(causes, module);
    return cause && *cause ? cause : NULL;
}

static char *describe_gaps(struct view *view, const struct map *causes)
{
    struct text text = { 0 };
    for (size_t i = 0, count = 0; i < view->shown_modules.capacity && count < MAX_NAMED_MODULES; i++) {
        const struct map_entry *entry = &view->shown_modules.entries[i];
        const char *cause = entry->value ? gap_of(causes, entry->key) : NULL;
        const char *path = cause ? recording_module(view->code.recording, (uint32_t)entry->key)->path : NULL;
        if (path)
            text_format(&text, "%sThe debug information of %s %s", count++ ? " " : "", text_file_name(path),
                        cause);
    }
    return text.bytes;
}

/* Frames are named after the file, which the reader may know only by the name of a link. */
static void add_module_name(struct text *names, struct recording *recording,
                            const struct module_record *module)
{
    text_format(names, "%s%s", names->length ? ", " : "", text_file_name(module->path));
    struct process_record process;
    SCOPED(drop_cursor) struct record_cursor *processes = RECORDING_READ(recording, &process, EVERY_OWNER);
    while (module->is_program && cursor_next(processes)) {
        if (!process.program || strcmp(process.program, module->path) != 0)
            continue;
        struct figure name = process_name(&process);
        if (!text_starts_with(text_file_name(module->path), name.text))
            text_format(names, " (run as %s)", name.text);
        return;
    }
}

static char *describe_modules(struct view *view, const struct map *causes, enum module_names least,
                              enum module_names most)
{
    SCOPED(drop_text) struct text names = { 0 };
    size_t count = 0;
    unsigned builders = 0;
    for (size_t i = 0; i < view->poor_names.capacity; i++) {
        const struct map_entry *entry = &view->poor_names.entries[i];
        if (!entry->value || gap_of(causes, entry->key))
            continue;
        const struct module_record *module = recording_module(view->code.recording, (uint32_t)entry->key);
        if (!module->path || module->names < least || module->names > most)
            continue;
        builders |= (unsigned)entry->value;
        if (++count <= MAX_NAMED_MODULES)
            add_module_name(&names, view->code.recording, module);
    }
    if (!count)
        return NULL;
    if (count > MAX_NAMED_MODULES)
        text_format(&names, " and %zu more", count - MAX_NAMED_MODULES);
    if (most == MODULE_FILE_CHANGED)
        return xasprintf(
            "Frames in %s have no names: the file was gone or had changed. Put the same build back and "
            "run `memloupe symbolize`.",
            names.bytes);
    if (builders == BUILT_BY_RUSTC)
        return xasprintf(
            "No debug information for the Rust code in %s, so no source lines. In Cargo.toml, set "
            "debug = true and strip = false under [profile.release], or give rustc -g.",
            names.bytes);
    const char *cargo = builders & BUILT_BY_RUSTC ? " (in Cargo, debug = true)" : "";
    if (most == MODULE_SOURCE_LINES)
        return xasprintf("Parts of %s have no debug information, so no source lines. Build them with -g%s.",
                         names.bytes, cargo);
    return xasprintf(
        "No debug information in %s, so no source lines. Build with -g%s and do not strip, or install the "
        "debug symbols and run `memloupe symbolize`.",
        names.bytes, cargo);
}

/* Each function that is not hooked is named once, in one note. */
static void add_other_function(char **text, const char *clause)
{
    enum { LONGEST = 2000 };
    if (!clause || strstr(*text, clause) || strlen(*text) > LONGEST)
        return;
    SCOPED(drop_memory) char *before = *text;
    *text = xasprintf("%s Also, %s.", before, clause);
}

bool print_notices(struct view *view, uint32_t process, bool spaced)
{
    char *texts[NOTICE_KINDS + 7] = { 0 };
    size_t counts[NOTICE_KINDS + 7] = { 0 };
    struct notice_record notice;
    SCOPED(drop_cursor)
    struct record_cursor *notices = RECORDING_READ(view->code.recording, &notice, process);
    while (cursor_next(notices)) {
        if (recording_process(view->code.recording, notice.process)->is_vendors)
            continue;
        if (notice.kind == NOTICE_NOT_HOOKED && texts[notice.kind])
            add_other_function(&texts[notice.kind], notice.detail);
        else if (!counts[notice.kind]++)
            texts[notice.kind] = notice_text(view->code.recording, &notice);
    }
    SCOPED(map_clear) struct map causes = { 0 };
    SCOPED(arena_clear) struct arena cause_texts = { 0 };
    read_gaps(view, &causes, &cause_texts);
    texts[NOTICE_KINDS] = describe_modules(view, &causes, MODULE_FILE_MISSING, MODULE_FILE_CHANGED);
    texts[NOTICE_KINDS + 1] = describe_modules(view, &causes, MODULE_EXPORTED_NAMES, MODULE_FUNCTION_NAMES);
    texts[NOTICE_KINDS + 2] = describe_modules(view, &causes, MODULE_SOURCE_LINES, MODULE_SOURCE_LINES);
    texts[NOTICE_KINDS + 3] = window_note(view->code.recording, process);
    texts[NOTICE_KINDS + 4] = filter_note(view->filter);
    texts[NOTICE_KINDS + 5] = sampling_note(view->code.recording);
    texts[NOTICE_KINDS + 6] = describe_gaps(view, &causes);

    bool printed = false;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (!texts[i])
            continue;
        SCOPED(drop_text) struct text note = { 0 };
        text_add(&note, texts[i]);
        free(texts[i]);
        if (counts[i] > 1)
            text_format(&note, " (Likewise for %s.)", format_counted(counts[i] - 1, "other process").text);
        if (spaced && !printed)
            print_end(view->printer);
        print_note(view->printer, note.bytes);
        printed = true;
    }
    return printed;
}
