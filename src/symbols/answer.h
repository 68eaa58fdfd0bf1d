/* The locations of one address, packed into bytes that refer to nothing else. Callers are given answers,
 * so that they never touch a mapped file, and the cache stores them as they are. */
#pragma once

#include "symbols/debug_info.h"

typedef VECTOR(unsigned char) byte_list;

void bytes_append(byte_list *list, const void *bytes, size_t size);

/* Both replace what their output held. Unpacked texts point into the answer. */
void answer_pack(const location_list *locations, byte_list *answer);
bool answer_unpack(const byte_list *answer, location_list *locations);
