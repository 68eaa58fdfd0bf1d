/* Holds the graphs that processes have sent, until the record of their scan is read. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct delivery;
struct graph_files;
struct listener;

/* Mapped. Works with SCOPED(drop_graph_file). */
struct graph_file {
    void *bytes; /* NULL for none. */
    size_t size;
};

struct graph_files *graph_files_new(void);
void graph_files_free(struct graph_files *files);

/* Where to look for files that are on their way. */
void graph_files_expect_from(struct graph_files *files, struct listener *listener);
/* Keeps what came with a MESSAGE_GRAPH. */
void graph_files_keep(struct graph_files *files, struct delivery *delivery);
/* Hands over the last graph that an image sent before its log reached this position, and drops earlier ones.
 */
struct graph_file graph_files_take(struct graph_files *files, uint64_t image, uint64_t position);
void drop_graph_file(struct graph_file *file);
