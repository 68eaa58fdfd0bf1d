#include "supervisor/owners/roots.h"

#include "base/scoped.h"
#include "base/sort.h"
#include "base/text.h"
#include "symbols/code/variables.h"
#include "symbols/symbols.h"
#include "symbols/types/spelling.h"

#include <ctype.h>
#include <inttypes.h>

enum { WORD = 8, LARGEST_UNTYPED_RECORD = 4096 };

static struct label_choices only(uint32_t label)
{
    return (struct label_choices){ 1, { label } };
}

static struct label_choices unnamed(struct root_namer *namer, const char *text, enum label_claim claim)
{
    uint32_t label = label_with_step(namer->labels, LABEL_PLAIN, (struct label_step){ .text = text });
    return only(label_with_claim(namer->labels, label, claim));
}

/* A static variable in a function is "get()::cache" in C++, "cache.0" from gcc and "get.cache" from clang. */
struct variable_name {
    char *name, *function;
    bool is_in_function;
};

static void drop_variable_name(struct variable_name *name)
{
    free(name->name);
    free(name->function);
}

/* thread_local! and lazy_static! put the value in a variable of their own, inside the one that was written.
 */
static char *rust_name(const char *path)
{
    static const char *const hidden[] = { "{", "_", "VAL", "LAZY", "deref", NULL };
    SCOPED(drop_memory) char *rest = xstrdup(path);
    for (char *last; (last = (char *)spelling_last_part(rest)) > rest + 1 &&
                     text_starts_with_any(last, hidden) && !text_starts_with(last, "VALUE");)
        last[-2] = '\0';
    return xstrdup(spelling_last_part(rest));
}

static struct variable_name split_name(struct variable_symbol variable)
{
    static const char anonymous[] = "(anonymous namespace)::";
    const char *name = variable.name + (text_starts_with(variable.name, anonymous) ? strlen(anonymous) : 0);
    if (text_starts_with(variable.symbol, "_R") ||
        (text_starts_with(variable.symbol, "_ZN") && strstr(variable.symbol, "17h")))
        return (struct variable_name){ .name = rust_name(name) };
    const char *last = spelling_last_part(name);
    if (text_starts_with(variable.symbol, "_ZZ") && last > name + 1)
        return (struct variable_name){ xstrndup(last, strcspn(last, "[.")),
                                       xstrndup(name, spelling_span(name, "(")), true };
    size_t stem = strcspn(name, ".[");
    bool is_clangs = name[stem] == '.' && !isdigit((unsigned char)name[stem + 1]) &&
                     !text_starts_with(name + stem, ".lto_priv") && !text_starts_with(name + stem, ".llvm.");
    if (is_clangs)
        return (struct variable_name){ xstrndup(name + stem + 1, strcspn(name + stem + 1, ".")),
                                       xstrndup(name, stem), true };
    return (struct variable_name){ xstrndup(name, stem ? stem : strlen(name)), NULL, name[stem] == '.' };
}

/* Offsets in the C and C++ libraries' own data would tell the user nothing. */
static bool has_offsets(const struct graph_module *module)
{
    return module->file && !symbol_file_is_language_library(module->file);
}

static struct named_variable unnamed_variable(struct root_namer *namer, struct graph_place place,
                                              uint64_t offset)
{
    const struct graph_module *module = graph_module(namer->graph, place.owner);
    uint32_t label = label_with_step(
        namer->labels, LABEL_PLAIN,
        (struct label_step){ .text = module->name,
                             .scope = place.kind == PLACE_THREAD_LOCAL ? "thread-local" : NULL,
                             .key = place.kind });
    SCOPED(drop_memory) char *text = xasprintf("+0x%" PRIx64, offset);
    if (has_offsets(module))
        label = label_with_step(namer->labels, label, (struct label_step){ .text = text });
    return (struct named_variable){ place, WORD, .label = label };
}

static struct named_variable name_variable(struct root_namer *namer, struct graph_place place)
{
    const struct graph_module *module = graph_module(namer->graph, place.owner);
    bool is_local = place.kind == PLACE_THREAD_LOCAL;
    uint64_t offset = place.address - (is_local ? 0 : module->bias);
    struct variable_symbol symbol =
        module->file ? symbol_file_variable(module->file, offset, is_local) : (struct variable_symbol){ 0 };
    if (!symbol.name)
        return unnamed_variable(namer, place, offset);
    SCOPED(drop_variable_name) struct variable_name name = split_name(symbol);
    struct named_variable variable = { place, symbol.end - symbol.start,
                                       .layout = layout_of_variable(module->file, symbol.start, is_local,
                                                                    name.is_in_function) };
    variable.start.address -= offset - symbol.start;
    SCOPED(drop_text) struct text scope = { 0 };
    text_add(&scope, is_local ? "thread-local" : "");
    if (name.function || module->is_library)
        text_format(&scope, "%sin %s", is_local ? ", " : "", name.function ? name.function : module->name);
    variable.label = label_with_step(
        namer->labels, LABEL_PLAIN,
        (struct label_step){ name.name, variable.layout ? variable.layout->name : NULL,
                             scope.length ? scope.bytes : NULL,
                             hash_step(hash_step(place.kind, place.owner), variable.start.address) });
    return variable;
}

static struct label_choices variable_labels(struct root_namer *namer, struct graph_place place)
{
    struct named_variable *variable = &namer->variable;
    if (variable->start.kind != place.kind || variable->start.owner != place.owner ||
        place.address - variable->start.address >= variable->size)
        *variable = name_variable(namer, place);
    uint64_t offset = place.address - variable->start.address;
    if (variable->layout)
        return labels_of_word(namer->labels, variable->label, variable->layout, offset,
                              offset < variable->layout->size);
    return only(variable->size <= WORD || !has_offsets(graph_module(namer->graph, place.owner))
                    ? variable->label
                : variable->size > LARGEST_UNTYPED_RECORD
                    ? label_with_element(namer->labels, variable->label)
                    : label_with_offset(namer->labels, variable->label, offset));
}

/* How far into the variable the root is, or UINT64_MAX. */
static uint64_t offset_in_variable(const struct graph_module *module, const struct graph_frame *frame,
                                   const struct layout_part *variable, struct graph_place place)
{
    if (variable->is_value || place.kind == PLACE_FRAME_REGISTER)
        return variable->is_value && place.kind == PLACE_FRAME_REGISTER && variable->base == place.address
                   ? variable->piece
                   : UINT64_MAX;
    const struct convention *convention = convention_of(symbol_file_machine(module->file));
    uint64_t base = variable->base == REGISTER_FRAME_ADDRESS                    ? frame->end
                    : convention && variable->base == convention->stack_pointer ? frame->stack_pointer
                    : convention && variable->base == convention->frame_pointer ? frame->frame_pointer
                                                                                : 0;
    uint64_t offset = place.address - base - variable->start;
    return base && offset < variable->end - variable->start ? variable->piece + offset : UINT64_MAX;
}

/* No choices if no variable is known there. */
static struct label_choices frame_labels(struct root_namer *namer, const struct graph_frame *frame,
                                         struct graph_place place)
{
    const struct graph_module *module = graph_module(namer->graph, frame->module);
    const struct layout *variables = layout_of_frame(module->file, frame->address - module->bias);
    for (size_t i = 0; variables && i < variables->parts.count; i++) {
        const struct layout_part *variable = &variables->parts.items[i];
        uint64_t offset = offset_in_variable(module, frame, variable, place);
        const struct layout *layout = offset == UINT64_MAX ? NULL : layout_of_target(variables, variable);
        if (!layout || !variable->steps.count)
            continue;
        SCOPED(drop_memory) char *scope = xasprintf("local, in %s", variable->member);
        uint32_t label = label_with_step(
            namer->labels, LABEL_PLAIN,
            (struct label_step){ variable->steps.items->text, layout->name, scope, hash_text(0, scope) });
        struct label_choices choices = labels_of_word(namer->labels, label, layout, offset, true);
        for (size_t k = 0; k < choices.count; k++) {
            const struct label *found = &namer->labels->all.items[choices.labels[k]];
            if (found->kind == WORD_POINTER && variable->is_pointer)
                choices.labels[k] = label_with_claim(namer->labels, choices.labels[k],
                                                     variable->is_lent ? CLAIM_PASSING : CLAIM_LOCAL);
        }
        return choices;
    }
    return (struct label_choices){ 0 };
}

static int compare_frames(const void *first, const void *second)
{
    return compare_numbers((*(const struct graph_frame *const *)first)->stack_pointer,
                           (*(const struct graph_frame *const *)second)->stack_pointer);
}

static const struct graph_frame *frame_at(struct root_namer *namer, uint64_t address)
{
    enum { RED_ZONE = 128 };
    if (!namer->frames.count) {
        VECTOR_EACH (frame, &namer->graph->frames)
            VECTOR_PUSH(&namer->frames, frame);
        VECTOR_SORT(&namer->frames, compare_frames);
    }
    size_t low = 0;
    for (size_t high = namer->frames.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (namer->frames.items[middle]->end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const struct graph_frame *frame = low < namer->frames.count ? namer->frames.items[low] : NULL;
    return frame && address + RED_ZONE >= frame->stack_pointer ? frame : NULL;
}

static struct label_choices unnamed_in_frame(struct root_namer *namer, const struct graph_frame *frame)
{
    const struct graph_module *module = graph_module(namer->graph, frame->module);
    const struct source_location *locations;
    size_t count =
        module->file ? symbol_file_locate(module->file, frame->address - module->bias - 1, &locations) : 0;
    const char *function =
        count && locations[count - 1].function ? locations[count - 1].function : module->name;
    SCOPED(drop_memory)
    char *text = xasprintf("(frame of %.*s)", (int)spelling_span(function, "("), function);
    return unnamed(namer, text, CLAIM_PASSING);
}

struct label_choices root_labels(struct root_namer *namer, size_t root)
{
    struct graph_place place = namer->graph->roots.items[root];
    if (place.kind == PLACE_MODULE || place.kind == PLACE_THREAD_LOCAL)
        return variable_labels(namer, place);
    const struct graph_frame *frame = place.kind == PLACE_FRAME_REGISTER
                                          ? &namer->graph->frames.items[place.owner]
                                      : place.address ? frame_at(namer, place.address)
                                                      : NULL;
    struct label_choices choices = frame ? frame_labels(namer, frame, place) : (struct label_choices){ 0 };
    if (frame)
        return choices.count ? choices : unnamed_in_frame(namer, frame);
    static const char *const names[] = {
        [PLACE_NONE] = "(the loader's, or ignored)", [PLACE_STACK] = "(stacks)",
        [PLACE_THREAD_DATA] = "(threads' own data)", [PLACE_REGISTER] = "(registers)",
        [PLACE_MAPPING] = "(mapped memory)",         [PLACE_KERNEL] = "(the kernel)",
    };
    bool lasts = place.kind == PLACE_MAPPING || place.kind == PLACE_THREAD_DATA;
    return unnamed(namer, place.kind < COUNT_OF(names) ? names[place.kind] : names[PLACE_REGISTER],
                   lasts ? CLAIM_OWNS : CLAIM_PASSING);
}

void drop_root_namer(struct root_namer *namer)
{
    free(namer->frames.items);
}
