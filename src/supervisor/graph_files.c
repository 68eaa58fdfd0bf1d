#include "supervisor/graph_files.h"

#include "supervisor/listener.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct sent_graph {
    uint64_t image, position;
    struct graph_file file;
};

struct graph_files {
    struct listener *listener;
    VECTOR(struct sent_graph) list; /* Oldest first. */
};

struct graph_files *graph_files_new(void)
{
    return xcalloc(1, sizeof(struct graph_files));
}

void graph_files_expect_from(struct graph_files *files, struct listener *listener)
{
    files->listener = listener;
}

void drop_graph_file(struct graph_file *file)
{
    if (file->bytes)
        munmap(file->bytes, file->size);
    *file = (struct graph_file){ 0 };
}

void graph_files_free(struct graph_files *files)
{
    VECTOR_EACH (graph, &files->list)
        drop_graph_file(&graph->file);
    free(files->list.items);
    free(files);
}

void graph_files_keep(struct graph_files *files, struct delivery *delivery)
{
    /* The seal keeps the file from shrinking under the mapping. */
    struct stat status;
    int seals = fcntl(delivery->descriptors[0], F_GET_SEALS);
    if (!delivery->has_token || seals < 0 || !(seals & F_SEAL_SHRINK) ||
        fstat(delivery->descriptors[0], &status) != 0)
        return;
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, delivery->descriptors[0], 0);
    if (bytes != MAP_FAILED)
        VECTOR_PUSH(&files->list, (struct sent_graph){ delivery->message.library.image,
                                                       delivery->message.library.position,
                                                       { bytes, (size_t)status.st_size } });
}

static void keep_delivery(void *files, struct delivery *delivery)
{
    graph_files_keep(files, delivery);
}

struct graph_file graph_files_take(struct graph_files *files, uint64_t image, uint64_t position)
{
    if (files->listener)
        listener_receive_files(files->listener, MESSAGE_GRAPH, keep_delivery, files);
    struct graph_file last = { 0 };
    size_t kept = 0;
    VECTOR_EACH (graph, &files->list) {
        if (graph->image == image && graph->position < position) {
            drop_graph_file(&last);
            last = graph->file;
        } else {
            files->list.items[kept++] = *graph;
        }
    }
    files->list.count = kept;
    return last;
}
