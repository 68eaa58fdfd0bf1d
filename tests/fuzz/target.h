/* What libFuzzer calls. `./dev fuzz` builds and runs each file of this folder. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
