/* Turns the numbers of Python's frames into functions, files and lines. */
#pragma once

#include "ledger/python.h"
#include "supervisor/image/image.h"

bool python_read_code(struct process_image *image, const void *bytes, size_t size);
bool python_has_frame(const struct process_image *image, uint32_t number);
/* Its id in the catalog. */
uint32_t python_frame(struct process_image *image, uint32_t number);
void python_release(struct process_image *image);
