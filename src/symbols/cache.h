/* Keeps the answers for one build between runs, in a file of the user's cache folder.
 * Any trouble with that file only means that answers are worked out again. Use it under
 * mapping_guard_begin(). */
#pragma once

#include "symbols/answer.h"

struct cache;

/* `source` identifies what the answers come from; those from another source are ignored, then replaced.
 * NULL if the cache is turned off. */
struct cache *cache_open(const char *build_id, uint64_t source);
bool cache_get(const struct cache *cache, uint64_t address, byte_list *answer);
void cache_put(struct cache *cache, uint64_t address, const byte_list *answer);
/* Adds what was put to the file, keeping what other runs have added since it was opened. */
void cache_save(struct cache *cache);
void cache_close(struct cache *cache);
