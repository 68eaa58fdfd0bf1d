/* The kinds of finding, as SARIF's rules. A leak's rule has the number of its enum leak_kind. */
#pragma once

#include "recording/records.h"
#include "views/format/json.h"

enum { RULE_UNRELEASED = LEAK_POSSIBLE + 1, RULE_FIRST_BAD_CALL };

struct sarif_rule {
    const char *id, *level;
    const char *title, *description, *help; /* GitHub requires all three. */
};

extern const struct sarif_rule sarif_rules[];

json_t *sarif_rules_json(void);
