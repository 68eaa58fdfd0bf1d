/* A hash map from 64-bit keys to non-zero 64-bit values. A zeroed one is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key;
    uint64_t value; /* 0 in an unused entry. */
};

struct map {
    struct map_entry *entries;
    size_t capacity;
    size_t count;
};

/* 0 if the key is absent. */
uint64_t map_get(const struct map *map, uint64_t key);
/* Where the key's value is kept. It holds 0 for a new key, and the caller must then store another value
 * before the map is used again. */
uint64_t *map_slot(struct map *map, uint64_t key);
/* Frees the entries and leaves the map empty. Works with SCOPED. */
void map_clear(struct map *map);

/* Folds a value into a hash, for keys made of several parts. */
static inline uint64_t hash_step(uint64_t hash, uint64_t value)
{
    hash = (hash ^ (hash >> 29)) * 0xbf58476d1ce4e5b9U + value + 0x9e3779b97f4a7c15U;
    return (hash ^ (hash >> 32)) * 0x94d049bb133111ebU;
}

/* NULL hashes unlike any text. */
uint64_t hash_text(uint64_t hash, const char *text);
