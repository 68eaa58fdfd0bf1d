#include "symbols/relay.h"

#include "symbols/inquiry.h"
#include "symbols/symbol_file.h"

enum { MOST_UNREAD_FRAMES = 4 };

struct wrapper_relay relay_start(const char *allocator_symbol)
{
    struct request request = request_of(allocator_symbol);
    return (struct wrapper_relay){ .request = request,
                                   .symbol = hash_text(0, allocator_symbol),
                                   .has_ended = !request.size_arguments };
}

static bool calls_last_frame(const struct wrapper_relay *relay, const struct symbol_file *file,
                             struct call_target callee)
{
    return file == relay->file && callee.function ? callee.function == relay->function
                                                  : callee.symbol && callee.symbol == relay->symbol;
}

const struct conduct_facts *relay_step(struct wrapper_relay *relay, struct symbol_file *file, uint64_t offset,
                                       bool is_restored)
{
    static const struct conduct_facts user_of_library = { .judged = UINT32_MAX, .keeps_block = true };
    bool follows_library = relay->in_language_library;
    relay->in_language_library = file && symbol_file_is_language_library(file);
    relay->has_ended = !file;
    if (!file || relay->in_language_library)
        return NULL;
    const struct call_facts *call = inquire_call(file, offset);
    uint64_t callee = call->callee.symbol;
    relay->request.is_doubtful = !is_restored && !calls_last_frame(relay, file, call->callee);
    if (follows_library) {
        relay->request = request_of_helper(callee);
        /* What fopen or printf allocates is the library's own affair. */
        relay->has_ended = callee && !relay->request.size_arguments;
        if (relay->has_ended)
            return &user_of_library;
    }
    const struct conduct_facts *facts = inquire_conduct(file, offset, relay->request);
    relay->request = (struct request){ .size_arguments = facts->size_arguments, .handover = facts->handover };
    relay->file = file;
    relay->function = call->caller;
    relay->symbol = call->caller_symbols[0];
    relay->has_ended =
        facts->keeps_block || (!facts->handover.way && ++relay->unread_frames == MOST_UNREAD_FRAMES);
    return facts;
}
