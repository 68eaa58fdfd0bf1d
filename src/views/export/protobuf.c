#include "views/export/protobuf.h"

enum { WIRE_VARINT = 0, WIRE_LENGTH = 2, MAX_VARINT_SIZE = 10, CHUNK_SIZE = 64 * 1024 };

void protobuf_add_varint(struct text *message, uint64_t number)
{
    char bytes[MAX_VARINT_SIZE];
    size_t size = 0;
    for (; number > 0x7f; number >>= 7)
        bytes[size++] = (char)(number | 0x80);
    bytes[size++] = (char)number;
    text_add_bytes(message, bytes, size);
}

void protobuf_add_number(struct text *message, unsigned field, uint64_t number)
{
    protobuf_add_varint(message, field << 3 | WIRE_VARINT);
    protobuf_add_varint(message, number);
}

void protobuf_add_bytes(struct text *message, unsigned field, const struct text *bytes)
{
    protobuf_add_varint(message, field << 3 | WIRE_LENGTH);
    protobuf_add_varint(message, bytes->length);
    text_add_bytes(message, text_string(bytes), bytes->length);
}

struct error *protobuf_file_start(struct protobuf_file *output)
{
    enum { AS_GZIP = 16, MEMORY_LEVEL = 8 };
    int status = deflateInit2(&output->stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + AS_GZIP, MEMORY_LEVEL,
                              Z_DEFAULT_STRATEGY);
    return status == Z_OK ? NULL : error_new("cannot compress: %s", zError(status));
}

static void compress_pending(struct protobuf_file *output, int flush)
{
    z_stream *stream = &output->stream;
    stream->next_in = (Bytef *)output->pending.bytes;
    stream->avail_in = (uInt)output->pending.length;
    do {
        Bytef chunk[CHUNK_SIZE];
        stream->next_out = chunk;
        stream->avail_out = sizeof chunk;
        deflate(stream, flush);
        fwrite(chunk, 1, sizeof chunk - stream->avail_out, output->file);
        stream->next_out = NULL;
    } while (!stream->avail_out);
    output->pending.length = 0;
}

void protobuf_file_drain(struct protobuf_file *output)
{
    if (output->pending.length >= CHUNK_SIZE)
        compress_pending(output, Z_NO_FLUSH);
}

void protobuf_file_finish(struct protobuf_file *output)
{
    compress_pending(output, Z_FINISH);
    deflateEnd(&output->stream);
    drop_text(&output->pending);
}
