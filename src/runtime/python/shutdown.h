/* Once Python is shutting down, native code often frees what holds an object but leaves the object, since it
 * may no longer call the interpreter. pybind11 and PyTorch do. That would look like a missing Py_DECREF.
 *
 * So from then on, the thread that shuts Python down looks into each small native block that it frees, and
 * the objects that the block points to are no leaks. */
#pragma once

#include "runtime/heap/lane.h"

void shutdown_watch_frees(struct lane *lane);
