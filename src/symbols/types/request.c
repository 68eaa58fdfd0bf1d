#include "symbols/types/request.h"

#include "base/text.h"

enum { FIRST = 1, SECOND = 2, THIRD = 4, FOURTH = 8 };

struct request request_of(const char *symbol)
{
    static const struct {
        const char *symbol;
        uint8_t size_arguments;
        enum handover_way way;
    } allocators[] = {
        { "malloc", FIRST, HANDED_AS_RESULT },
        { "calloc", FIRST | SECOND, HANDED_AS_RESULT },
        { "realloc", SECOND, HANDED_AS_RESULT },
        { "memalign", SECOND, HANDED_AS_RESULT },
        { "aligned_alloc", SECOND, HANDED_AS_RESULT },
        { "posix_memalign", THIRD, HANDED_THROUGH_ARGUMENT },
        { "valloc", FIRST, HANDED_AS_RESULT },
        { "mallocx", FIRST, HANDED_AS_RESULT },
        { "rallocx", SECOND, HANDED_AS_RESULT },
        { "_Zn", FIRST, HANDED_AS_RESULT },
        { "cuMemAllocPitch", THIRD | FOURTH, HANDED_THROUGH_ARGUMENT },
        { "cuMemAlloc", SECOND, HANDED_THROUGH_ARGUMENT },
        { "cuMemHostAlloc", SECOND, HANDED_THROUGH_ARGUMENT },
        { "clSVMAlloc", THIRD, HANDED_AS_RESULT },
    };
    struct request request = { .kind = text_starts_with(symbol, "_Znw")   ? REQUEST_OBJECT
                                       : text_starts_with(symbol, "_Zna") ? REQUEST_ARRAY
                                                                          : REQUEST_BYTES };
    for (size_t i = 0; i < COUNT_OF(allocators) && !request.size_arguments; i++) {
        if (text_starts_with(symbol, allocators[i].symbol)) {
            request.size_arguments = allocators[i].size_arguments;
            request.handover.way = allocators[i].way;
        }
    }
    return request;
}

struct request request_of_helper(uint64_t symbol)
{
    static const struct {
        const char *symbol;
        uint8_t size_arguments;
        enum handover_way way;
    } helpers[] = {
        { "strdup", FIRST, HANDED_AS_RESULT },
        { "__strdup", FIRST, HANDED_AS_RESULT },
        { "strndup", FIRST | SECOND, HANDED_AS_RESULT },
        { "__strndup", FIRST | SECOND, HANDED_AS_RESULT },
        { "wcsdup", FIRST, HANDED_AS_RESULT },
        { "reallocarray", SECOND | THIRD, HANDED_AS_RESULT },
        { "vasprintf", SECOND, HANDED_THROUGH_ARGUMENT },
        { "__vasprintf_chk", THIRD, HANDED_THROUGH_ARGUMENT },
    };
    for (size_t i = 0; i < COUNT_OF(helpers); i++)
        if (hash_text(0, helpers[i].symbol) == symbol)
            return (struct request){ .size_arguments = helpers[i].size_arguments,
                                     .handover.way = helpers[i].way };
    return (struct request){ 0 };
}
