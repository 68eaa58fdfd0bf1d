/* Recognises the allocators in a file by their symbols, and proposes their entry points. */
#pragma once

#include "supervisor/patches/draft.h"
#include "supervisor/patches/patch_set.h"

void allocators_propose(struct draft *draft, const struct patch_request *request);
/* After draft_check: refuses what link-time optimisation has copied into functions that are not hooked. */
void allocators_check_inlining(struct draft *draft);

/* Proposes C++'s new and delete, if they do no more than malloc and free do. */
void operators_propose(struct draft *draft, const struct patch_request *request, bool has_allocator);
