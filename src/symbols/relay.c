#include "symbols/relay.h"

#include "symbols/inquiry.h"
#include "symbols/symbol_file.h"

enum { MOST_UNREAD_FRAMES = 4 };

struct relay relay_start(const char *allocator_symbol)
{
    struct request request = request_of(allocator_symbol);
    return (struct relay){ .request = request, .has_ended = !request.size_arguments };
}

const struct conduct_facts *relay_step(struct relay *relay, struct symbol_file *file, uint64_t offset)
{
    static const struct conduct_facts user_of_library = { .judged = UINT32_MAX, .keeps_block = true };
    bool follows_library = relay->in_language_library;
    relay->in_language_library = file && symbol_file_is_language_library(file);
    relay->has_ended = !file;
    if (!file || relay->in_language_library)
        return NULL;
    if (follows_library) {
        uint64_t callee = inquire_call(file, offset)->callee.symbol;
        relay->request = request_of_helper(callee);
        /* What fopen or printf allocates is the library's own affair. */
        relay->has_ended = callee && !relay->request.size_arguments;
        if (relay->has_ended)
            return &user_of_library;
    }
    const struct conduct_facts *facts = inquire_conduct(file, offset, relay->request);
    relay->request = (struct request){ .size_arguments = facts->size_arguments, .handover = facts->handover };
    relay->has_ended =
        facts->keeps_block || (!facts->handover.way && ++relay->unread_frames == MOST_UNREAD_FRAMES);
    return facts;
}
