/* Writes the file that ledger/graph.h describes. Bytes gather in a buffer, so a graph that is given up early
 * has cost no system call. After a failure nothing more is kept, and graph_file_send says so. */
#pragma once

#include "runtime/core/support.h"

struct graph_buffer {
    unsigned char *next, *end;
};

INTERNAL struct graph_buffer graph_buffer;

/* False without memory. */
bool graph_file_open(void);
void graph_file_flush(void);
/* Hands the file to the supervisor. False if it is not whole, or did not get there. */
bool graph_file_send(void);
/* Also after graph_file_send, or if none is open. */
void graph_file_close(void);

/* An item is written through a cursor of the caller's, which stays in a register. There is room for one. */
HOT_INLINE unsigned char *graph_item_begin(unsigned head)
{
    *graph_buffer.next = (unsigned char)head;
    return graph_buffer.next + 1;
}

HOT_INLINE unsigned char *graph_put(unsigned char *at, uint64_t number)
{
    for (; number > 0x7f; number >>= 7)
        *at++ = (unsigned char)(number | 0x80);
    *at = (unsigned char)number;
    return at + 1;
}

HOT_INLINE unsigned char *graph_put_difference(unsigned char *at, uint64_t number, uint64_t base)
{
    uint64_t difference = number - base;
    return graph_put(at, difference << 1 ^ -(difference >> 63));
}

HOT_INLINE void graph_item_end(unsigned char *end)
{
    graph_buffer.next = end;
    if (unlikely(end >= graph_buffer.end))
        graph_file_flush();
}
