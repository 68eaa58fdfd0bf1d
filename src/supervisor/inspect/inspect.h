/* Records the heap of a process that was never tracked, or of a core file, by walking glibc's chunks from
 * outside. Nothing is put into the process, and it is paused only while its memory is read (capture.h).
 *
 * The blocks have no stacks. In place of one, each has a frame that says its size and its type. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct error;
struct recording;

struct inspection {
    struct recording *recording; /* The caller closes it. */
    uint64_t pause;              /* The longest, in nanoseconds. */
};

struct error *inspect_process(int pid, struct inspection *inspection);
struct error *inspect_core(const unsigned char *bytes, size_t size, struct inspection *inspection);
