/* OpenCL's calls: opencl.c follows the objects, and opencl_timing.c the commands. */
#pragma once

#include "runtime/gpu/bindings.h"
#include "runtime/gpu/pending.h"

enum { CL_QUEUE_PROPERTIES = 0x1093 };

void opencl_handle(struct gpu_call *call);

/* Each of these forwards its call. The first turns profiling on, and the second keeps that from the program.
 */
void opencl_create_profiled_queue(struct gpu_call *call);
void opencl_answer_query(struct gpu_call *call);
void opencl_enqueue_timed(struct gpu_call *call);

/* False if the command has not finished. */
bool opencl_count_command(const struct driver *driver, const struct command *command);

/* The calls that map memory return its address, and have their status after the event. */
static inline bool opencl_was_enqueued(const struct gpu_call *call)
{
    return call->function->event < call->function->argument_count ? call->result != 0 : gpu_status(call) == 0;
}
