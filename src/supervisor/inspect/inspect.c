#include "supervisor/inspect/inspect.h"

#include "base/scoped.h"
#include "freestanding/time_units.h"
#include "ledger/message.h"
#include "recording/reader.h"
#include "supervisor/image/catalog.h"
#include "supervisor/inspect/linking.h"
#include "supervisor/inspect/resident.h"
#include "supervisor/owners/owners.h"
#include "supervisor/proc.h"
#include "symbols/symbols.h"
#include "symbols/tail_calls.h"

#include <errno.h>

/* The ids of the one process and its one scan. */
enum { PROCESS = 1, SCAN = 1 };

/* A pause that finds a thread in the allocator ends at once, so many can be afforded. A walk takes long. */
enum { MOST_PAUSES = 200, MOST_WALKS = 3, TIME_BETWEEN_PAUSES = 2 * MILLISECOND };

static void drop_catalog(struct catalog **catalog)
{
    catalog_free(*catalog);
}

static struct error *check_processor(void)
{
#if defined(__x86_64__)
    return NULL;
#else
    return error_new("inspect works only on x86-64");
#endif
}

/* glibc's heap would be next to empty, and no leak in it would say nothing. */
static struct error *check_allocator(const module_list *modules, struct catalog *catalog)
{
    static const char *const entries[] = { "mallctl",     "je_mallctl",  "tc_malloc",  "mi_malloc",
                                           "__asan_init", "__tsan_init", "__lsan_init" };
    VECTOR_EACH (module, modules) {
        struct symbol_file *file = catalog_code_file(catalog, module->id);
        bool has_malloc = tail_calls_exported(file, hash_text(0, "malloc"));
        for (size_t i = 0; (has_malloc || module->is_program) && i < COUNT_OF(entries); i++)
            if (tail_calls_exported(file, hash_text(0, entries[i])))
                return error_new("%s has an allocator of its own, and only glibc's heap can be walked; "
                                 "`memloupe attach` and "
                                 "`memloupe run` track others",
                                 text_file_name(module->path));
    }
    return NULL;
}

static struct recording *start_recording(const struct subject *subject)
{
    SCOPED(drop_vector) VECTOR(char *) command = { 0 };
    for (size_t at = 0; at < subject->arguments.length; at += strlen(subject->arguments.bytes + at) + 1)
        VECTOR_PUSH(&command, subject->arguments.bytes + at);
    VECTOR_PUSH(&command, NULL);
    return recording_create(command.items);
}

static void write_leaks(const struct judged_heap *heap, struct recording *recording)
{
    const struct heap_graph *graph = &heap->graph;
    SCOPED(drop_vector) VECTOR(struct leak_record) leaks = { 0 };
    SCOPED(map_clear) struct map numbers = { 0 };
    for (uint32_t i = 0; i < graph->block_count; i++) {
        const struct site_record *site = &graph->sites.items[graph->blocks[i].site].traits;
        uint32_t holder = heap->kinds[i] == LEAK_INDIRECT
                              ? graph->sites.items[graph->blocks[heap->leaders[i]].site].traits.stack
                              : 0;
        uint64_t *number =
            map_slot(&numbers, ((uint64_t)holder << 32 | graph->blocks[i].site << 2 | heap->kinds[i]));
        if (!*number) {
            VECTOR_PUSH(&leaks, (struct leak_record){ SCAN, .stack = site->stack, .kind = heap->kinds[i],
                                                      .holder = holder, .type = site->type });
            *number = leaks.count;
        }
        struct leak_record *leak = VECTOR_REACH(&leaks, *number - 1);
        leak->bytes += graph->blocks[i].size;
        leak->blocks++;
    }
    VECTOR_EACH (leak, &leaks)
        RECORDING_ADD(recording, leak);
}

/* Only what is live is known, and that counts as the peak too. */
static void write_sites(struct heap_graph *graph, struct recording *recording, struct process_record *process)
{
    for (uint32_t i = 0; i < graph->block_count; i++) {
        struct site_record *site = &graph->sites.items[graph->blocks[i].site].traits;
        site->peak = site->live += graph->blocks[i].size;
        site->live_blocks++;
        process->peak = process->live += graph->blocks[i].size;
    }
    process->live_blocks = graph->block_count;
    VECTOR_EACH (site, &graph->sites) {
        site->traits.process = PROCESS;
        if (site->traits.live_blocks)
            RECORDING_ADD(recording, &site->traits);
    }
}

static struct error *write_recording(struct capture *capture, struct recording *recording,
                                     struct catalog *catalog, const module_list *modules)
{
    const struct subject *subject = capture->subject;
    SCOPED(drop_judged_heap) struct judged_heap heap = { 0 };
    struct error *error = heap_link(&heap, capture, modules, catalog);
    if (error)
        return error;
    uint64_t resident = resident_write(capture, recording, SCAN);
    drop_capture(capture);
    SCOPED(drop_memory) char *program = xstrdup(subject->program);
    strip_deleted(program);
    struct process_record process = { .id = PROCESS,
                                      .tracked = true,
                                      .pid = subject->pid,
                                      .program = program,
                                      .arguments = text_string(&subject->arguments),
                                      .arguments_size = subject->arguments.length,
                                      .allocator = "glibc",
                                      .ending = subject->fatal_signal ? ENDING_SIGNAL : ENDING_RUNNING,
                                      .status = subject->fatal_signal,
                                      .scan = SCAN };
    owners_write(&heap.graph, catalog, recording, SCAN);
    write_leaks(&heap, recording);
    write_sites(&heap.graph, recording, &process);
    RECORDING_ADD(recording, &process);
    RECORDING_ADD(recording,
                  &(struct scan_record){ SCAN, PROCESS, SCAN_BY_INSPECTION, .resident = resident });
    SCOPED(drop_text) struct text missing = { 0 };
    VECTOR_EACH (module, modules)
        if (module->is_program &&
            symbol_file_quality(catalog_code_file(catalog, module->id)) <= SYMBOLS_FILE_CHANGED)
            text_add(&missing, program);
    RECORDING_ADD(recording, &(struct notice_record){ PROCESS, NOTICE_INSPECTED, missing.bytes });
    return NULL;
}

/* `failure` is what the capture has come to. Another allocator explains that better. */
static struct error *conclude(struct capture *capture, struct error *failure, struct inspection *inspection)
{
    inspection->recording = start_recording(capture->subject);
    SCOPED(drop_catalog) struct catalog *catalog = catalog_new(inspection->recording, false);
    SCOPED(drop_vector) module_list modules = modules_find(capture->subject, catalog);
    struct error *other = check_allocator(&modules, catalog);
    if (other)
        error_free(failure);
    return other     ? other
           : failure ? failure
                     : write_recording(capture, inspection->recording, catalog, &modules);
}

/* With one thread glibc takes no lock, so only the place where it has stopped tells. */
static bool may_be_in_allocator(const struct capture *capture)
{
    const struct subject *subject = capture->subject;
    const struct subject_region *code =
        subject->threads.count == 1 ? subject_region_at(subject, subject->threads.items->pc) : NULL;
    const struct subject_region *data = subject_region_at(subject, capture->arenas.main);
    return code && data && code->path && data->path && strcmp(code->path, data->path) == 0 &&
           strcmp(code->path, subject->program) != 0 && !subject->threads.items->is_in_system_call;
}

/* Sets `has_walked`, unless a thread was in the allocator and `may_wait`. */
static struct error *capture_process(struct tracee *tracee, struct capture *capture, bool may_wait,
                                     bool *has_walked)
{
    struct error *error = subject_read_process(capture->subject, tracee);
    if (!error)
        error = arenas_find(capture->subject, &capture->arenas);
    bool is_unsure = !error && may_be_in_allocator(capture);
    *has_walked = !error && !(may_wait && (is_unsure || capture->arenas.is_busy));
    return *has_walked ? capture_take(capture, is_unsure) : error;
}

struct error *inspect_process(int pid, struct inspection *inspection)
{
    SCOPED(tracee_close) struct tracee tracee = { .memory = -1 };
    SCOPED(drop_subject) struct subject subject = { 0 };
    SCOPED(drop_capture) struct capture capture = { .subject = &subject };
    struct error *error = check_processor();
    if (error || (error = tracee_open(pid, &tracee)))
        return error;
    uint64_t waited = 0;
    for (int pauses = 1, walks = 0;; pauses++) {
        uint64_t begun = ledger_now();
        if ((error = tracee_pause(&tracee)))
            return error;
        bool has_walked;
        bool may_wait = pauses < MOST_PAUSES && waited < (uint64_t)500 * MILLISECOND;
        error = capture_process(&tracee, &capture, may_wait, &has_walked);
        tracee_resume(&tracee);
        uint64_t pause = ledger_now() - begun;
        inspection->pause = pause > inspection->pause ? pause : inspection->pause;
        waited += has_walked ? 0 : pause;
        if (has_walked && !error)
            error = capture_drop_cached(&capture);
        walks += has_walked || error;
        if (error ? error_number(error) != EAGAIN || walks == MOST_WALKS : has_walked)
            return subject.program ? conclude(&capture, error, inspection) : error;
        error_free(error);
        drop_capture(&capture);
        nanosleep(&(struct timespec){ .tv_nsec = TIME_BETWEEN_PAUSES }, NULL);
    }
}

struct error *inspect_core(const unsigned char *bytes, size_t size, struct inspection *inspection)
{
    SCOPED(drop_subject) struct subject subject = { 0 };
    SCOPED(drop_capture) struct capture capture = { .subject = &subject };
    struct error *error = check_processor();
    if (error || (error = subject_read_core(&subject, bytes, size)))
        return error;
    error = arenas_find(&subject, &capture.arenas);
    if (!error)
        error = capture_take(&capture, may_be_in_allocator(&capture));
    return conclude(&capture, error ? error : capture_drop_cached(&capture), inspection);
}
