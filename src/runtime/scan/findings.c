#include "runtime/scan/findings.h"

#include "runtime/core/ledger_writer.h"
#include "runtime/core/pages.h"
#include "runtime/core/state.h"
#include "runtime/libc/places.h"
#include "runtime/memory/guard.h"
#include "runtime/memory/mappings.h"
#include "runtime/scan/blocks.h"
#include "runtime/scan/marker.h"

enum { FIRST_CAPACITY = 64, SHORTEST_TEXT = 4, FIRST_WORDS_READ = 16, FIRST_WORD_INTERVAL = 256 };

struct finding {
    uint64_t key; /* Never 0. */
    uint64_t bytes;
    uint64_t blocks;
    uintptr_t root;
    uintptr_t first_word; /* 0 unless the blocks that were looked at agree. */
    struct range sample;
};

static struct finding *table;
static size_t capacity;
static size_t count;
static struct finding *latest;

static struct finding *probe(struct finding *findings, size_t size, uint64_t key)
{
    size_t index = hash_mix(0, key);
    while (findings[index & (size - 1)].key && findings[index & (size - 1)].key != key)
        index++;
    return &findings[index & (size - 1)];
}

static bool grow(void)
{
    size_t larger = greater(2 * capacity, FIRST_CAPACITY);
    struct finding *findings = pages_take(larger * sizeof *findings);
    if (!findings)
        return false;
    for (size_t i = 0; i < capacity; i++)
        if (table[i].key)
            *probe(findings, larger, table[i].key) = table[i];
    pages_give(table, capacity * sizeof *table);
    table = findings;
    capacity = larger;
    return true;
}

static bool holds_pool_block(const struct block *block)
{
    const struct list *pools = blocks_of_pools();
    size_t rank = list_rank(pools, sizeof *block, block->start + block->size - 1);
    const struct block *last = (const struct block *)pools->items + rank - 1;
    return rank && block->size && last->start >= block->start && last->slot != block->slot &&
           block->slot == block_map_slot(block->start);
}

bool findings_add(const struct block *block, enum ledger_verdict verdict, uint32_t holder, uintptr_t root)
{
    /* As in Valgrind, a pool's blocks stand for the block of the heap that they are in. */
    if (unlikely(blocks_of_pools()->count) && policy.serves_requests && holds_pool_block(block))
        return true;
    uint64_t key = (uint64_t)slot_context(*block->slot) << 32 | holder << 3 | verdict << 1 | 1;
    if (!latest || latest->key != key) {
        if (4 * count >= 3 * capacity && !grow())
            return false;
        latest = probe(table, capacity, key);
        if (!latest->key) {
            *latest =
                (struct finding){ .key = key,
                                  .root = root,
                                  .sample = { block->start, block->start ? block->start + block->size : 0 } };
            count++;
        }
    }
    if (!latest->blocks)
        latest->first_word = policy.explains_memory ? marker_first_word(block) : 0;
    else if (latest->first_word &&
             (latest->blocks < FIRST_WORDS_READ || latest->blocks % FIRST_WORD_INTERVAL == 0) &&
             marker_first_word(block) != latest->first_word)
        latest->first_word = 0;
    latest->bytes += block->size;
    latest->blocks++;
    return true;
}

/* The length of the printable ASCII or UTF-8 character here, or 0. The bytes end in NUL. */
static size_t character_length(const unsigned char *bytes)
{
    if (*bytes < 0x80)
        return *bytes >= ' ' && *bytes <= '~';
    size_t length = *bytes < 0xc2 || *bytes > 0xf4 ? 0 : *bytes < 0xe0 ? 2 : *bytes < 0xf0 ? 3 : 4;
    for (size_t i = 1; i < length; i++)
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
    return length;
}

static void copy_if_text(char preview[LEDGER_PREVIEW_SIZE], struct range sample)
{
    char bytes[LEDGER_PREVIEW_SIZE] = "";
    size_t size = lesser(sample.end - sample.start, sizeof bytes - 1);
    if (!size || !guard_copy(bytes, sample.start, size))
        return;
    size_t length = 0;
    for (size_t step; (step = character_length((unsigned char *)bytes + length));)
        length += step;
    /* A pointer or a number can begin with a few letters, but does not then end like a text. */
    bool ends_well =
        !bytes[length] || bytes[length] == '\n' || bytes[length] == '\r' || bytes[length] == '\t';
    bool is_pointer =
        size >= sizeof(uintptr_t) && length < sizeof(uintptr_t) && address_is_readable(word_at(sample.start));
    for (size_t i = 0;
         i < length && length >= SHORTEST_TEXT && (ends_well || length > sizeof(uintptr_t)) && !is_pointer;
         i++)
        preview[i] = bytes[i];
}

static void log_finding(const struct finding *finding, bool with_inherited)
{
    enum ledger_verdict verdict = (finding->key >> 1) & 3;
    uint32_t context = (uint32_t)(finding->key >> 32);
    if (verdict == VERDICT_REACHABLE && context < ledger.first_context && !with_inherited)
        return;
    /* This may log a module, which has to come first. */
    struct ledger_place root = place_of_root(finding->root);
    const struct mapping *target =
        finding->first_word % sizeof(uintptr_t) ? NULL : mapping_at(finding->first_word);
    struct ledger_place first_word =
        target && target->kind == MAPPING_FILE ? place_of(finding->first_word) : (struct ledger_place){ 0 };
    struct ledger_finding *record = ledger_begin(sizeof *record);
    if (!record)
        return;
    record->context = context;
    record->holder = (uint32_t)finding->key >> 3;
    record->verdict = verdict;
    record->bytes = finding->bytes;
    record->blocks = finding->blocks;
    record->root = root;
    record->first_word = first_word;
    /* What is still in use may be a secret, and says nothing about a leak. */
    if (verdict == VERDICT_DEFINITE || verdict == VERDICT_INDIRECT)
        copy_if_text(record->preview, finding->sample);
    ledger_commit(record, RECORD_FINDING);
}

void findings_log(bool with_inherited)
{
    for (size_t i = 0; i < capacity; i++)
        if (table[i].key)
            log_finding(&table[i], with_inherited);
}

void findings_clear(void)
{
    pages_give(table, capacity * sizeof *table);
    table = latest = NULL;
    capacity = count = 0;
}
