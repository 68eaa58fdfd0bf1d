#include "supervisor/image/catalog.h"

#include "base/assertion.h"
#include "base/map.h"
#include "base/scoped.h"
#include "base/vector.h"
#include "recording/reader.h"
#include "supervisor/image/typing.h"
#include "supervisor/patches/hook_spec.h"
#include "symbols/demangle.h"
#include "symbols/folding.h"
#include "symbols/inquiry.h"
#include "symbols/relay.h"
#include "symbols/symbols.h"

#include <inttypes.h>
#include <sys/stat.h>

struct module {
    struct module_record record;
    struct symbol_file *file;
    uint64_t bias;   /* Of its latest frame. */
    const char *gap; /* As last recorded. */
};

struct catalog_entry {
    uint64_t offset;
    const struct call_facts *call;
    uint32_t module;
    bool named, has_dwarf;
    bool is_restored, is_folded;
    unsigned twin;        /* Which of the functions with this code it stands for; 0 for any. */
    uint32_t depth_count; /* Of its locations. */
    uint32_t lost_depths; /* How many inlined functions the code has that this twin does not show. */
    bool is_relayed;
    struct wrapper_relay relay; /* After this frame, in the first stack whose block came this far. */
};

struct catalog {
    struct recording *recording;
    const struct hook_specs *hooks;
    bool name_on_request;
    struct map module_ids, frame_ids, stack_ids;
    VECTOR(struct module) modules;
    VECTOR(struct catalog_entry) frames;
    VECTOR(uint64_t) unindexed_hashes; /* Of the first stacks, until one may be a repeat. */
    uint32_t allocator_frames[FUNCTION_COUNT];
    uint32_t cut_mark;
    uint32_t interpreter_mark;
    struct typist *typist;
    VECTOR(struct tail_chain) tail_chains;
    struct map tail_chain_numbers; /* By outer and inner frame; from 1. */
    struct map called_twins;       /* Frames, by outer and inner frame. */
};

struct catalog *catalog_new(struct recording *recording, bool name_on_request)
{
    struct catalog *catalog = xcalloc(1, sizeof *catalog);
    catalog->recording = recording;
    catalog->name_on_request = name_on_request;
    catalog->typist = typist_new(recording, !name_on_request);
    return catalog;
}

void catalog_free(struct catalog *catalog)
{
    if (!catalog)
        return;
    VECTOR_EACH (module, &catalog->modules) {
        symbol_file_close(module->file);
        free((char *)module->record.path);
        free((char *)module->record.build_id);
    }
    map_clear(&catalog->module_ids);
    map_clear(&catalog->frame_ids);
    map_clear(&catalog->stack_ids);
    map_clear(&catalog->tail_chain_numbers);
    map_clear(&catalog->called_twins);
    free(catalog->tail_chains.items);
    typist_free(catalog->typist);
    free(catalog->modules.items);
    free(catalog->frames.items);
    free(catalog->unindexed_hashes.items);
    free(catalog);
}

/* Without a build id, only the file's own details tell one build at a path from the next. */
static uint64_t module_key(const char *path, const char *build_id, int descriptor)
{
    uint64_t key = hash_text(hash_text(0, path), build_id);
    struct stat status;
    if (build_id || (descriptor >= 0 ? fstat(descriptor, &status) : stat(path, &status)) != 0)
        return key;
    key = hash_step(hash_step(key, status.st_ino), (uint64_t)status.st_size);
    return hash_step(hash_step(key, (uint64_t)status.st_mtim.tv_sec), (uint64_t)status.st_mtim.tv_nsec);
}

uint32_t catalog_module(struct catalog *catalog, const char *path, const char *build_id, bool is_program,
                        int descriptor)
{
    uint64_t *id = map_slot(&catalog->module_ids, module_key(path, build_id, descriptor));
    if (*id)
        return (uint32_t)*id;
    *id = catalog->modules.count + 1;
    struct module module = {
        .record = { .id = (uint32_t)*id,
                    .path = xstrdup(path),
                    .build_id = build_id ? xstrdup(build_id) : NULL,
                    .is_program = is_program,
                    .names = MODULE_NOT_READ },
        .file = symbol_file_open(
            &(struct symbol_file_source){ .path = path, .build_id = build_id, .descriptor = descriptor }),
    };
    VECTOR_PUSH(&catalog->modules, module);
    RECORDING_ADD(catalog->recording, &module.record);
    return module.record.id;
}

static void note_quality(struct catalog *catalog, struct module *module)
{
    static const enum module_names names[] = {
        [SYMBOLS_FILE_MISSING] = MODULE_FILE_MISSING,    [SYMBOLS_FILE_CHANGED] = MODULE_FILE_CHANGED,
        [SYMBOLS_EXPORTED_ONLY] = MODULE_EXPORTED_NAMES, [SYMBOLS_FUNCTIONS] = MODULE_FUNCTION_NAMES,
        [SYMBOLS_LINES] = MODULE_SOURCE_LINES,
    };
    if (module->record.names != MODULE_NOT_READ)
        return;
    module->record.names = names[symbol_file_quality(module->file)];
    RECORDING_ADD(catalog->recording, &module->record);
}

static void note_gap(struct catalog *catalog, struct module *module)
{
    const char *gap = symbol_file_gap(module->file);
    if (gap != module->gap)
        RECORDING_ADD(catalog->recording, &(struct debug_gap_record){ 1, module->record.id, gap });
    module->gap = gap;
}

static void name_frame(struct catalog *catalog, uint32_t id)
{
    ASSERT(id >= 1 && id <= catalog->frames.count);
    struct catalog_entry *frame = &catalog->frames.items[id - 1];
    if (frame->named || !frame->module)
        return;
    frame->named = true;
    struct module *module = &catalog->modules.items[frame->module - 1];
    note_quality(catalog, module);
    frame->has_dwarf = !catalog->name_on_request && module->record.names == MODULE_SOURCE_LINES;
    const struct source_location *locations;
    size_t count = frame->twin
                       ? symbol_file_locate_twin(module->file, frame->offset - 1, frame->twin, &locations)
                       : symbol_file_locate(module->file, frame->offset - 1, &locations);
    note_gap(catalog, module);
    frame->is_folded = frame->twin || (count && locations[count - 1].is_folded);
    frame->depth_count = (uint32_t)count;
    for (size_t depth = 0; depth < count; depth++) {
        const struct source_location *at = &locations[depth];
        RECORDING_ADD(catalog->recording, &(struct location_record){ .frame = id,
                                                                     .depth = (uint32_t)depth,
                                                                     .function = at->function,
                                                                     .symbol = at->symbol,
                                                                     .aliases = at->aliases,
                                                                     .file = at->file,
                                                                     .line = at->line,
                                                                     .inlined = at->inlined });
    }
}

static uint32_t add_frame(struct catalog *catalog, struct frame_record record, unsigned twin)
{
    VECTOR_PUSH(&catalog->frames, (struct catalog_entry){ .offset = record.offset,
                                                          .twin = twin,
                                                          .is_restored = record.restored,
                                                          .module = record.module });
    record.id = (uint32_t)catalog->frames.count;
    if (record.module)
        catalog->modules.items[record.module - 1].bias = record.address - record.offset;
    RECORDING_ADD(catalog->recording, &record);
    if (!catalog->name_on_request)
        name_frame(catalog, record.id);
    return record.id;
}

static uint32_t frame_id(struct catalog *catalog, struct frame_record record)
{
    uint64_t *id = map_slot(&catalog->frame_ids,
                            hash_step(hash_step(0, 2 * record.module + record.restored), record.offset));
    if (!*id)
        *id = add_frame(catalog, record, 0);
    return (uint32_t)*id;
}

uint32_t catalog_frame(struct catalog *catalog, uint32_t module, uint64_t offset, uint64_t address)
{
    return frame_id(catalog, (struct frame_record){ .module = module, .offset = offset, .address = address });
}

static uint32_t twin_frame(struct catalog *catalog, uint32_t id, unsigned twin)
{
    struct catalog_entry folded = catalog->frames.items[id - 1];
    uint64_t *known = map_slot(&catalog->frame_ids, hash_step(hash_step(hash_step(0, id), twin), 0));
    if (!*known) {
        uint64_t address = catalog->modules.items[folded.module - 1].bias + folded.offset;
        *known = add_frame(
            catalog,
            (struct frame_record){ .module = folded.module, .offset = folded.offset, .address = address },
            twin);
        struct catalog_entry *frame = &catalog->frames.items[*known - 1];
        frame->lost_depths =
            folded.depth_count > frame->depth_count ? folded.depth_count - frame->depth_count : 0;
    }
    return (uint32_t)*known;
}

uint32_t catalog_called_frame(struct catalog *catalog, uint32_t outer_id, uint32_t inner_id)
{
    const struct catalog_entry *inner = &catalog->frames.items[inner_id - 1];
    const struct catalog_entry *outer = &catalog->frames.items[outer_id - 1];
    if (!inner->is_folded || !outer->module || catalog->name_on_request)
        return inner_id;
    uint64_t *known = map_slot(&catalog->called_twins, (uint64_t)outer_id << 32 | inner_id);
    if (!*known) {
        struct folding_call call = { catalog_code_file(catalog, outer->module), outer->offset,
                                     outer->is_folded, outer->twin };
        unsigned twin =
            folding_called_twin(catalog_code_file(catalog, inner->module), inner->offset - 1, call);
        *known = twin ? twin_frame(catalog, inner_id, twin) : inner_id;
    }
    return (uint32_t)*known;
}

void catalog_name_hooks(struct catalog *catalog, const struct hook_specs *hooks)
{
    catalog->hooks = hooks;
}

uint32_t catalog_allocator_frame(struct catalog *catalog, enum ledger_function function)
{
    uint32_t *id = &catalog->allocator_frames[function];
    if (*id)
        return *id;
    *id = add_frame(catalog, (struct frame_record){ .is_allocator = true }, 0);
    const char *symbol = ledger_function_symbol(function);
    VECTOR_EACH (hook, catalog->hooks)
        symbol = hook->shape.size && hook->shape.function == function ? hook->name : symbol;
    catalog->frames.items[*id - 1].relay = relay_start(symbol);
    SCOPED(drop_memory) char *name = readable_name(symbol);
    bool is_malloc_to_valgrind = function == FUNCTION_REALLOC_NULL;
    RECORDING_ADD(catalog->recording,
                  &(struct location_record){ .frame = *id,
                                             .function = name,
                                             .symbol = is_malloc_to_valgrind ? "malloc" : symbol,
                                             .aliases = is_malloc_to_valgrind ? symbol : NULL });
    return *id;
}

uint32_t catalog_cut_mark(struct catalog *catalog)
{
    if (catalog->cut_mark)
        return catalog->cut_mark;
    catalog->cut_mark = add_frame(catalog, (struct frame_record){ 0 }, 0);
    RECORDING_ADD(catalog->recording,
                  &(struct location_record){ .frame = catalog->cut_mark, .function = "[stack ends early]" });
    return catalog->cut_mark;
}

uint32_t catalog_interpreter_mark(struct catalog *catalog)
{
    if (catalog->interpreter_mark)
        return catalog->interpreter_mark;
    catalog->interpreter_mark = add_frame(catalog, (struct frame_record){ .address = 1 }, 0);
    RECORDING_ADD(catalog->recording, &(struct location_record){ .frame = catalog->interpreter_mark,
                                                                 .function = INTERPRETER_MARK });
    return catalog->interpreter_mark;
}

static uint32_t script_module(struct catalog *catalog, enum language language, const char *path)
{
    uint64_t *id = map_slot(&catalog->module_ids, hash_text(language, path));
    if (!*id) {
        *id = catalog->modules.count + 1;
        struct module module = { .record = { .id = (uint32_t)*id,
                                             .path = xstrdup(path),
                                             .names = MODULE_SOURCE_LINES,
                                             .language = language } };
        VECTOR_PUSH(&catalog->modules, module);
        RECORDING_ADD(catalog->recording, &module.record);
    }
    return (uint32_t)*id;
}

uint32_t catalog_script_frame(struct catalog *catalog, enum language language, uint32_t first_line,
                              struct location_record location)
{
    uint32_t module = script_module(catalog, language, location.file);
    uint64_t key = hash_text(hash_step(hash_step(module, first_line), location.line), location.function);
    uint64_t *id = map_slot(&catalog->frame_ids, key);
    if (!*id) {
        /* Its entry has no module, since there is no machine code to ask about. */
        VECTOR_PUSH(&catalog->frames, (struct catalog_entry){ 0 });
        *id = location.frame = (uint32_t)catalog->frames.count;
        location.symbol = location.function;
        RECORDING_ADD(catalog->recording,
                      &(struct frame_record){ .id = location.frame, .module = module, .offset = first_line });
        RECORDING_ADD(catalog->recording, &location);
    }
    return (uint32_t)*id;
}

static uint64_t *find_stack(struct catalog *catalog, uint64_t hash)
{
    for (size_t i = 0; i < catalog->unindexed_hashes.count; i++)
        *map_slot(&catalog->stack_ids, catalog->unindexed_hashes.items[i]) = i + 1;
    catalog->unindexed_hashes.count = 0;
    return map_slot(&catalog->stack_ids, hash);
}

uint32_t catalog_stack(struct catalog *catalog, uint64_t hash, bool may_repeat, struct stack_record stack)
{
    /* Most runs with very many stacks have one thread, and the index would be their largest cost. */
    uint64_t *id = may_repeat || catalog->stack_ids.count ? find_stack(catalog, hash) : NULL;
    if (id && *id)
        return (uint32_t)*id;
    uint32_t added = recording_add_stack(catalog->recording, &stack);
    if (id)
        *id = added;
    else
        VECTOR_PUSH(&catalog->unindexed_hashes, hash);
    return added;
}

static uint32_t function_frame(struct catalog *catalog, const char *function)
{
    uint64_t *id = map_slot(&catalog->frame_ids, hash_text(0, function));
    if (!*id) {
        *id = add_frame(catalog, (struct frame_record){ .is_allocator = true }, 0);
        RECORDING_ADD(
            catalog->recording,
            &(struct location_record){ .frame = (uint32_t)*id, .function = function, .symbol = function });
    }
    return (uint32_t)*id;
}

uint32_t catalog_stack_from(struct catalog *catalog, uint32_t stack, const char *function)
{
    SCOPED(drop_vector) VECTOR(uint32_t) frames = { 0 };
    if (function)
        VECTOR_PUSH(&frames, function_frame(catalog, function));
    struct stack_walk walk = recording_walk(catalog->recording, stack);
    stack_walk_next_id(&walk);
    for (uint32_t frame; (frame = stack_walk_next_id(&walk));)
        VECTOR_PUSH(&frames, frame);
    uint64_t hash = 0;
    for (size_t i = frames.count; i--;)
        hash = hash_step(hash, frames.items[i]);
    return frames.count
               ? catalog_stack(catalog, hash, true,
                               (struct stack_record){ .frames = frames.items, .frame_count = frames.count })
               : stack;
}

uint32_t catalog_name_stack(struct catalog *catalog, uint32_t stack)
{
    struct stack_walk walk = recording_walk(catalog->recording, catalog->name_on_request ? stack : 0);
    for (uint32_t frame; (frame = stack_walk_next_id(&walk));)
        name_frame(catalog, frame);
    return stack;
}

struct wrapper_relay catalog_allocator_relay(struct catalog *catalog, enum ledger_function function)
{
    uint32_t id = catalog_allocator_frame(catalog, function);
    return catalog->frames.items[id - 1].relay;
}

void catalog_relay(struct catalog *catalog, uint32_t id, struct wrapper_relay *relay)
{
    struct catalog_entry *frame = &catalog->frames.items[id - 1];
    if (frame->is_relayed) {
        *relay = frame->relay;
        return;
    }
    const struct conduct_facts *facts =
        relay_step(relay, catalog_code_file(catalog, frame->module), frame->offset, frame->is_restored);
    uint32_t lost = frame->lost_depths < MOST_JUDGED_FUNCTIONS ? frame->lost_depths : MOST_JUDGED_FUNCTIONS;
    if (facts && (facts->judged || facts->keeps_block))
        RECORDING_ADD(catalog->recording,
                      &(struct conduct_record){ 1, id, (uint32_t)((uint64_t)facts->judged >> lost),
                                                (uint32_t)((uint64_t)facts->wrappers >> lost),
                                                facts->keeps_block });
    frame->is_relayed = true;
    frame->relay = *relay;
}

struct typist *catalog_typist(struct catalog *catalog)
{
    return catalog->typist;
}

struct symbol_file *catalog_module_file(struct catalog *catalog, uint32_t module)
{
    return module - 1 < catalog->modules.count ? catalog->modules.items[module - 1].file : NULL;
}

struct symbol_file *catalog_code_file(struct catalog *catalog, uint32_t module)
{
    return catalog->name_on_request ? NULL : catalog_module_file(catalog, module);
}

struct clue_frame catalog_code_at(struct catalog *catalog, uint32_t id)
{
    const struct catalog_entry *frame = &catalog->frames.items[id - 1];
    return (struct clue_frame){ catalog_code_file(catalog, frame->module), frame->offset, frame->has_dwarf,
                                frame->is_folded && frame->twin != 1 };
}

struct clue_frame catalog_named_code_at(struct catalog *catalog, uint32_t id)
{
    const struct catalog_entry *frame = &catalog->frames.items[id - 1];
    const struct module *module = frame->module ? &catalog->modules.items[frame->module - 1] : NULL;
    return (struct clue_frame){ module ? module->file : NULL, frame->offset,
                                module && module->record.names == MODULE_SOURCE_LINES,
                                frame->is_folded && frame->twin != 1 };
}

static const struct call_facts *call_at(struct catalog *catalog, struct catalog_entry *frame)
{
    if (!frame->call)
        frame->call = inquire_call(catalog->modules.items[frame->module - 1].file, frame->offset);
    return frame->call;
}

/* The one module that exports a call's target, which is then filled in; or NULL. */
static struct module *find_exporter(struct catalog *catalog, struct call_target *target)
{
    struct module *found = NULL;
    VECTOR_EACH (module, &catalog->modules) {
        uint64_t function = module->file ? tail_calls_exported(module->file, target->symbol) : 0;
        if (function && found)
            return NULL;
        if (function) {
            found = module;
            target->function = function;
        }
    }
    return found && symbol_file_quality(found->file) == SYMBOLS_LINES ? found : NULL;
}

static struct tail_chain find_tail_chain(struct catalog *catalog, struct catalog_entry outer,
                                         uint32_t inner_id)
{
    struct catalog_entry *inner = &catalog->frames.items[inner_id - 1];
    struct call_facts running = inner->module ? *call_at(catalog, inner) : (struct call_facts){ 0 };
    uint64_t running_function = running.caller;
    running.caller = 0;
    for (enum ledger_function function = 0; function < FUNCTION_COUNT; function++)
        if (catalog->allocator_frames[function] == inner_id)
            running.caller_symbols[0] = hash_text(0, ledger_function_symbol(function));

    struct call_target called = outer.call->callee;
    struct module *module = &catalog->modules.items[outer.module - 1];
    if (!called.function)
        module = tail_calls_is_running(&running, called) ? NULL : find_exporter(catalog, &called);
    if (!module)
        return (struct tail_chain){ 0 };
    if (inner->module == module->record.id)
        running.caller = running_function;
    uint64_t offsets[LONGEST_TAIL_CHAIN];
    struct tail_chain chain = { .count = tail_calls_between(module->file, called, &running, offsets) };
    for (size_t i = 0; i < chain.count; i++)
        chain.frames[i] = frame_id(catalog, (struct frame_record){ .module = module->record.id,
                                                                   .offset = offsets[i],
                                                                   .address = module->bias + offsets[i],
                                                                   .restored = true });
    return chain;
}

const struct tail_chain *catalog_tail_chain(struct catalog *catalog, uint32_t outer_id, uint32_t inner_id)
{
    struct catalog_entry *outer = &catalog->frames.items[outer_id - 1];
    if (!outer->has_dwarf || (!call_at(catalog, outer)->callee.function && !outer->call->callee.symbol))
        return NULL;
    struct catalog_entry *inner = &catalog->frames.items[inner_id - 1];
    if (inner->module == outer->module && outer->call->callee.function &&
        call_at(catalog, inner)->caller == outer->call->callee.function)
        return NULL;
    uint64_t *known = map_slot(&catalog->tail_chain_numbers, (uint64_t)outer_id << 32 | inner_id);
    if (!*known) {
        VECTOR_PUSH(&catalog->tail_chains, find_tail_chain(catalog, *outer, inner_id));
        *known = catalog->tail_chains.count;
    }
    return &catalog->tail_chains.items[*known - 1];
}

char *catalog_describe_data(struct catalog *catalog, uint32_t module_id, uint64_t offset)
{
    const struct module *module = &catalog->modules.items[module_id - 1];
    struct variable_symbol variable = symbol_file_variable(module->file, offset, false);
    if (!variable.name)
        return xasprintf("%s+0x%" PRIx64, basename(module->record.path), offset);
    return offset > variable.start ? xasprintf("%s+%" PRIu64, variable.name, offset - variable.start)
                                   : xstrdup(variable.name);
}
