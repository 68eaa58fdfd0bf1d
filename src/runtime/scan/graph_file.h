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

HOT_INLINE void graph_put_byte(unsigned byte)
{
    if (unlikely(graph_buffer.next == graph_buffer.end))
        graph_file_flush();
    *graph_buffer.next++ = (unsigned char)byte;
}

HOT_INLINE void graph_put(uint64_t number)
{
    for (; number > 0x7f; number >>= 7)
        graph_put_byte(number | 0x80);
    graph_put_byte(number);
}

HOT_INLINE void graph_put_difference(uint64_t number, uint64_t base)
{
    uint64_t difference = number - base;
    graph_put(difference << 1 ^ -(difference >> 63));
}
