/* The runtime that is injected, laid out as a loader would lay it out. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/vector.h"

struct error;

struct runtime_pointer {
    uint64_t at, to;
};

/* All are offsets from its start. */
struct runtime_image {
    uint8_t *bytes; /* Up to `filled`; the rest is zeros. */
    uint64_t data;  /* Where the pages that it writes begin. */
    uint64_t filled, size;
    uint64_t entry, injection;
    VECTOR(struct runtime_pointer) pointers;
};

/* Its first bytes have its build id, and so tell it from any other. */
enum { RUNTIME_IMAGE_MARK = 1024 };

struct error *runtime_image_load(struct runtime_image *image);
void drop_runtime_image(struct runtime_image *image);
/* Makes its pointers right for this address. */
void runtime_image_move_to(const struct runtime_image *image, uint64_t start);
