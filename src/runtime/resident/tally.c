#include "runtime/resident/tally.h"

#include "runtime/core/ledger_writer.h"
#include "runtime/core/list.h"
#include "runtime/core/pages.h"

#include <string.h>

enum { FIRST_CAPACITY = 64, FEW_PAGES = 4 };

struct entry {
    uint64_t hash; /* Never 0. */
    struct share_key key;
    struct share share;
};

static struct entry *entries;
static size_t capacity, count;

static struct entry *probe(struct entry *table, size_t size, uint64_t hash)
{
    size_t index = hash >> 1;
    while (table[index & (size - 1)].hash && table[index & (size - 1)].hash != hash)
        index++;
    return &table[index & (size - 1)];
}

static bool grow(void)
{
    size_t larger = greater(2 * capacity, FIRST_CAPACITY);
    struct entry *table = pages_take(larger * sizeof *table);
    if (!table)
        return false;
    for (const struct entry *entry = entries; entry && entry < entries + capacity; entry++)
        if (entry->hash)
            *probe(table, larger, entry->hash) = *entry;
    pages_give(entries, capacity * sizeof *entries);
    entries = table;
    capacity = larger;
    return true;
}

struct share *tally_share(struct share_key key)
{
    static struct share dropped; /* It then shows as unexplained. */
    if (2 * count >= capacity && !grow())
        return &dropped;
    uint64_t hash = hash_mix(hash_mix(0, (uint64_t)key.context << 8 | key.share), (uint32_t)key.tid);
    hash = (key.name ? hash_of_text(hash, key.name) : hash) | 1;
    struct entry *entry = probe(entries, capacity, hash);
    if (!entry->hash) {
        char *name = key.name ? pages_take(strlen(key.name) + 1) : NULL;
        key.name = name ? memcpy(name, key.name, strlen(key.name) + 1) : NULL;
        *entry = (struct entry){ .hash = hash, .key = key };
        count++;
    }
    return &entry->share;
}

static void log_entry(const struct entry *entry)
{
    size_t length = entry->key.name ? strlen(entry->key.name) : 0;
    struct ledger_region *record = ledger_begin(sizeof *record + length + 1);
    if (!record)
        return;
    record->size = entry->share.size;
    record->resident = entry->share.resident;
    record->count = entry->share.count;
    record->bytes = entry->share.bytes;
    record->share = entry->key.share;
    record->context = entry->key.context;
    record->tid = entry->key.tid;
    if (length)
        memcpy(record->name, entry->key.name, length);
    ledger_commit(record, RECORD_REGION);
}

void tally_log(void)
{
    /* A site that pins a page or two is not worth a row. */
    struct entry between = { .key.share = SHARE_BETWEEN };
    for (const struct entry *entry = entries; entry && entry < entries + capacity; entry++) {
        if (!entry->hash)
            continue;
        if (entry->key.share == SHARE_BETWEEN ||
            (entry->key.share == SHARE_PINNED && entry->share.resident < FEW_PAGES * page_size))
            between.share.size = between.share.resident += entry->share.resident;
        else
            log_entry(entry);
    }
    log_entry(&between);
}

void tally_clear(void)
{
    for (const struct entry *entry = entries; entry && entry < entries + capacity; entry++)
        if (entry->key.name)
            pages_give((char *)entry->key.name, strlen(entry->key.name) + 1);
    pages_give(entries, capacity * sizeof *entries);
    entries = NULL;
    capacity = count = 0;
}
