#include "analysis/rules/baseline.h"

#include "analysis/leaks/leaks.h"
#include "analysis/rules/chains.h"
#include "base/lines.h"
#include "base/scoped.h"
#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>

const char baseline_heading[] =
    "# Known leaks, for memloupe's --baseline. Each line has the size of a block and\n"
    "# the functions that allocated it, innermost first.\n";

static const char possible_label[] = "(possible) ";

struct place {
    const char *chain;
    uint64_t block_size;
    bool known, only_possible;
};

struct places {
    VECTOR(struct place) list;
    size_t *of_leak; /* Counting from 1; 0 for a leak that is left out. */
    struct arena arena;
};

struct error *baseline_parse(struct baseline *baseline, const char *path, const char *text)
{
    struct lines lines = lines_start(path, arena_copy(&baseline->arena, text, strlen(text)));
    for (char *line; (line = lines_next(&lines));) {
        char *chain;
        uint64_t size = strtoull(line, &chain, 10);
        if (!isdigit((unsigned char)*line) || !isblank((unsigned char)*chain))
            return error_new("%s:%u: expected a size and function names, but found \"%.80s\"", path,
                             lines.number, line);
        chain += strspn(chain, " \t");
        bool only_possible = text_starts_with(chain, possible_label);
        chain += only_possible ? strlen(possible_label) : 0;
        VECTOR_PUSH(&baseline->entries, (struct baseline_entry){ chain, size, only_possible });
    }
    return NULL;
}

/* Entries of the same size and kind go first, so that the place left over is most likely the new one. */
static void pair_up(const struct baseline *baseline, struct places *places)
{
    enum { ANY_KIND = 1, ANY_SIZE = 2 };
    SCOPED(drop_memory) bool *spent = xcalloc(baseline->entries.count, sizeof *spent);
    for (unsigned leeway = 0; leeway <= (ANY_KIND | ANY_SIZE); leeway++) {
        VECTOR_EACH (place, &places->list) {
            for (size_t i = 0; !place->known && i < baseline->entries.count; i++) {
                const struct baseline_entry *entry = &baseline->entries.items[i];
                bool fits_kind = entry->only_possible == place->only_possible ||
                                 (leeway & ANY_KIND && place->only_possible);
                if (!spent[i] && fits_kind && (leeway & ANY_SIZE || entry->block_size == place->block_size) &&
                    strcmp(entry->chain, place->chain) == 0)
                    spent[i] = place->known = true;
            }
        }
    }
}

static struct places find_places(const struct baseline *baseline, struct recording *recording,
                                 const struct leak *leaks, size_t count)
{
    struct places places = { .of_leak = xcalloc(count, sizeof *places.of_leak) };
    SCOPED(drop_chains) struct chains chains = chains_start(recording);
    VECTOR_EACH (entry, &baseline->entries)
        chains_add_listed(&chains, entry->chain);
    SCOPED(map_clear) struct map numbers = { 0 };
    for (size_t i = 0; i < count; i++) {
        if (leaks[i].suppression || leaks[i].kind == LEAK_UNSCANNED || !leaks[i].stack)
            continue;
        SCOPED(drop_text) struct text chain = { 0 };
        uint64_t *number = map_slot(&numbers, chains_describe(&chains, &leaks[i], &chain));
        if (!*number) {
            VECTOR_PUSH(
                &places.list,
                (struct place){ .chain = arena_text(&places.arena, text_string(&chain)),
                                .only_possible = true,
                                .block_size = leaks[i].blocks ? leaks[i].bytes / leaks[i].blocks : 0 });
            *number = places.list.count;
        }
        places.of_leak[i] = *number;
        VECTOR_REACH(&places.list, *number - 1)->only_possible &=
            leak_kinds(&leaks[i]) == LEAK_BIT(LEAK_POSSIBLE);
    }
    pair_up(baseline, &places);
    return places;
}

static void drop_places(struct places *places)
{
    free(places->list.items);
    free(places->of_leak);
    arena_clear(&places->arena);
}

void baseline_hide(const struct baseline *baseline, struct recording *recording, struct leak *leaks,
                   size_t count)
{
    if (!baseline->entries.count)
        return;
    SCOPED(drop_places) struct places places = find_places(baseline, recording, leaks, count);
    for (size_t i = 0; places.list.count && i < count; i++)
        if (!leaks[i].is_vendors && places.of_leak[i] && places.list.items[places.of_leak[i] - 1].known)
            leaks[i].hidden_by = "baseline";
}

void baseline_extend(struct baseline *baseline, struct recording *recording, const struct leak *leaks,
                     size_t count, struct text *lines)
{
    SCOPED(drop_places) struct places places = find_places(baseline, recording, leaks, count);
    VECTOR_EACH (place, &places.list) {
        if (place->known)
            continue;
        text_format(lines, "%" PRIu64 " %s%s\n", place->block_size,
                    place->only_possible ? possible_label : "", place->chain);
        VECTOR_PUSH(&baseline->entries, (struct baseline_entry){ arena_text(&baseline->arena, place->chain),
                                                                 place->block_size, place->only_possible });
    }
}

void baseline_clear(struct baseline *baseline)
{
    free(baseline->entries.items);
    arena_clear(&baseline->arena);
    *baseline = (struct baseline){ 0 };
}
