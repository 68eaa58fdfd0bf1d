/* The file of `run --trace`, which is written while the program runs. */
#pragma once

#include "analysis/profile/filter.h"
#include "views/profile/trace.h"

struct trace_file {
    const char *path; /* NULL unless it is open. */
    int descriptor;
    int failure; /* The errno of the first write that failed. Later events are dropped. */
    struct filter filter;
    struct trace_view view;
};

struct error *trace_file_open(struct trace_file *file, const char *path, struct recording *recording,
                              const struct filter_query *query);
void trace_file_write(struct trace_file *file, const struct block_event *events, size_t count);
/* Does nothing to a file that is not open. */
struct error *trace_file_close(struct trace_file *file);
