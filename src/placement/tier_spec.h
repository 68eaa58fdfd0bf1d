/* Where fast memory comes from: "file:PATH[@OFFSET]", "numa:NODE" or "hugepages". */
#pragma once

#include <limits.h>
#include <stdint.h>

enum tier_kind { TIER_FILE, TIER_NUMA, TIER_HUGE_PAGES };

struct tier_spec {
    enum tier_kind kind;
    uint64_t number; /* The offset or the node. */
    char path[PATH_MAX];
};

/* Returns NULL, or what is wrong. */
const char *tier_spec_parse(struct tier_spec *spec, const char *text);
/* The same for whether this machine has `size` bytes of it. */
const char *tier_spec_check(const struct tier_spec *spec, uint64_t size);
