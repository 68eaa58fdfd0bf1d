/* Puts the runtime into a process, and takes it out again.
 *
 * Each step leaves a process that can run on if memloupe is killed. The runtime starts with nothing leading
 * to it. Threads are then moved out of the bytes that will be patched, the patches are written, and only then
 * is the gate opened; until then a hook just passes its call on. Leaving goes the other way. */
#pragma once

#include "launch/session.h"
#include "supervisor/inject/host.h"
#include "supervisor/inject/runtime_image.h"

/* The tracee must be paused, and stays so. error_number() is EAGAIN if this is a bad moment. Whatever the
 * error, inject_leave undoes what has been done. */
struct error *inject_start(struct tracee *tracee, const struct runtime_image *image, const struct host *host,
                           const struct session *session);

/* The state of the runtime in a process; INJECTION_FRESH if it has none of this build. */
struct injection inject_find(const struct tracee *tracee, const struct runtime_image *image);
/* Does nothing to a process without a started runtime. It pauses the tracee itself, a few times at most. */
struct error *inject_leave(struct tracee *tracee, const struct runtime_image *image);
