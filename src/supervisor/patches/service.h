/* Answers a preloaded runtime that asks for the patches of a file. Each file is read once in a run. */
#pragma once

#include "base/map.h"
#include "supervisor/patches/hook_spec.h"

struct delivery;

/* A zeroed one has no hooks. */
struct patch_service {
    struct hook_specs hooks;
    struct map known; /* Of struct patch_set, by the file's identity. */
};

void patch_service_answer(struct patch_service *service, const struct delivery *delivery);
void patch_service_clear(struct patch_service *service);
