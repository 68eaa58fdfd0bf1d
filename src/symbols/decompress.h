/* The compressed formats that libelf leaves to us. The caller frees the results. */
#pragma once

#include <stddef.h>

/* NULL unless the data gives exactly `inflated_size` bytes. */
void *decompress_zstd(const void *bytes, size_t size, size_t inflated_size);
/* NULL if the data is damaged. */
void *decompress_xz(const void *bytes, size_t size, size_t *inflated_size);
