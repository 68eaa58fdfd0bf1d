/* The little of Protocol Buffers that a writer needs, and a message that is compressed as it is written. */
#pragma once

#include "base/text.h"

#include <stdint.h>
#include <stdio.h>
#include <zlib.h>

void protobuf_add_varint(struct text *message, uint64_t number);
void protobuf_add_number(struct text *message, unsigned field, uint64_t number);
/* A string, a message or a packed list. */
void protobuf_add_bytes(struct text *message, unsigned field, const struct text *bytes);

/* Set `file`, and zero the rest. Fields are added to `pending`. */
struct protobuf_file {
    FILE *file;
    struct text pending;
    z_stream stream;
};

struct error *protobuf_file_start(struct protobuf_file *output);
/* Writes what is pending, if that is much. */
void protobuf_file_drain(struct protobuf_file *output);
void protobuf_file_finish(struct protobuf_file *output);
