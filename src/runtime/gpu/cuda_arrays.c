/* Estimates the size of a CUDA array, which the driver does not tell. */
#include "runtime/gpu/cuda.h"

enum { LAYERED = 0x01, CUBEMAP = 0x04, SPARSE = 0x40, DEFERRED_MAPPING = 0x80, LEVEL_LIMIT = 64 };

/* CUDA_ARRAY_DESCRIPTOR and CUDA_ARRAY3D_DESCRIPTOR. */
struct flat_array {
    size_t width, height;
    unsigned format, channels;
};

struct deep_array {
    size_t width, height, depth;
    unsigned format, channels, flags;
};

/* Runs of CUarray_format, with the bits of an element, or for the first few of one channel. */
static const struct {
    uint8_t first, last, bits;
} formats[] = {
    { 0x01, 0x01, 8 },  { 0x02, 0x02, 16 }, { 0x03, 0x03, 32 }, { 0x08, 0x08, 8 },  { 0x09, 0x09, 16 },
    { 0x0a, 0x0a, 32 }, { 0x10, 0x10, 16 }, { 0x20, 0x20, 32 }, { 0x50, 0x50, 32 }, { 0x91, 0x92, 4 },
    { 0x93, 0x96, 8 },  { 0x97, 0x98, 4 },  { 0x99, 0x9e, 8 },  { 0x9f, 0xa1, 24 }, { 0xa2, 0xa2, 16 },
    { 0xa3, 0xa4, 32 }, { 0xa5, 0xa5, 16 }, { 0xa6, 0xa9, 32 }, { 0xb0, 0xb0, 12 }, { 0xb1, 0xb1, 64 },
    { 0xb2, 0xb2, 24 }, { 0xb3, 0xb3, 48 }, { 0xb4, 0xb4, 24 }, { 0xb5, 0xb5, 48 },
};

static size_t element_bits(unsigned format, unsigned channels)
{
    enum { LAST_PLAIN = 0x20, FIRST_NORMALISED = 0xc0, LAST_NORMALISED = 0xcb };
    /* These come as 1, 2 and 4 channels of 8 bits, and then the same of 16. */
    if (format >= FIRST_NORMALISED && format <= LAST_NORMALISED)
        return (size_t)8 << ((format - FIRST_NORMALISED) % 3 + (format - FIRST_NORMALISED) / 3 % 2);
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (format >= formats[i].first && format <= formats[i].last)
            return (size_t)formats[i].bits * (format <= LAST_PLAIN ? channels : 1);
    return (size_t)8 * channels;
}

size_t cuda_array_bytes(const struct gpu_call *call)
{
    const struct flat_array *flat = (const void *)call->arguments[2];
    struct deep_array array =
        call->function->action == GPU_CU_CREATE_ARRAY
            ? (struct deep_array){ flat->width, flat->height, .format = flat->format, flat->channels }
            : *(const struct deep_array *)call->arguments[2];
    /* Their memory comes from cuMemCreate. */
    if (array.flags & (SPARSE | DEFERRED_MAPPING))
        return 0;
    uint32_t wanted = call->function->object == OBJECT_CU_MIPMAP ? (uint32_t)call->arguments[3] : 1;
    size_t levels = lesser(greater(wanted, 1), LEVEL_LIMIT);
    bool has_layers = array.flags & (LAYERED | CUBEMAP);
    size_t elements = 0;
    for (size_t level = 0; level < levels; level++) {
        size_t depth = has_layers ? array.depth : array.depth >> level;
        elements += greater(array.width >> level, 1) * greater(array.height >> level, 1) * greater(depth, 1);
        if ((array.width | array.height | (has_layers ? 0 : array.depth)) >> level <= 1)
            break;
    }
    return elements * element_bits(array.format, array.channels) / 8;
}
