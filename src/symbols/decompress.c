#include "symbols/decompress.h"

#include "base/scoped.h"
#include "base/text.h"

#include <lzma.h>
#include <zstd.h>

/* Bounds what a damaged file can make us allocate. A symbol table is far smaller. */
enum { LARGEST_XZ_RESULT = 1 << 30 };

void *decompress_zstd(const void *bytes, size_t size, size_t inflated_size)
{
    /* The size comes from the file, so a refusal is no reason to end. A zero ends the last string. */
    SCOPED(drop_memory) void *inflated = inflated_size < SIZE_MAX ? calloc(inflated_size + 1, 1) : NULL;
    if (!inflated || ZSTD_decompress(inflated, inflated_size, bytes, size) != inflated_size)
        return NULL;
    return TAKE(inflated);
}

void *decompress_xz(const void *bytes, size_t size, size_t *inflated_size)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    SCOPED(drop_text) struct text inflated = { 0 };
    lzma_ret status = lzma_stream_decoder(&stream, LARGEST_XZ_RESULT, 0);
    stream.next_in = bytes;
    stream.avail_in = size;
    while (status == LZMA_OK && inflated.length < LARGEST_XZ_RESULT) {
        uint8_t part[1 << 14];
        stream.next_out = part;
        stream.avail_out = sizeof part;
        status = lzma_code(&stream, LZMA_FINISH);
        text_add_bytes(&inflated, (const char *)part, sizeof part - stream.avail_out);
    }
    lzma_end(&stream);
    *inflated_size = inflated.length;
    return status == LZMA_STREAM_END ? text_take(&inflated) : NULL;
}
