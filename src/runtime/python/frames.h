/* Reads the calling thread's own Python frames. That needs no lock of Python's, since only this thread
 * changes them, until the interpreter shuts down and frees those of all threads. From then on none are read.
 */
#pragma once

#include "runtime/core/support.h"

enum { PYTHON_DEPTH_LIMIT = 1024 };

/* One call of the interpreter's C function runs a group of frames, or before 3.11 a single one. */
struct python_frame {
    uint32_t number;  /* In the ledger; 0 for a frame that Python itself hides. */
    uintptr_t anchor; /* In the last of a group: an address in that C function's frame, or else 1. */
};

struct python_stack {
    size_t depth;
    bool is_cut, imports;
    struct python_frame frames[PYTHON_DEPTH_LIMIT]; /* Innermost first. */
};

/* Returns a hash of them. A thread that is `attached` is one that shutting down waits for. */
uint64_t python_frames_read(struct python_stack *stack, bool is_attached);

/* Before memory is unmapped, which may hold the frames that another thread has just begun to read. */
void python_frames_await_readers(void);

/* The calling thread is ending, perhaps because the interpreter is. */
void python_frames_wind_down(void);
/* Whether the thread whose blocks have this tag was ended so, in the midst of whatever it was doing. */
bool python_frames_were_cut_off(uint32_t tag);
/* Whether shutting down has dropped the frames of other threads, and with them their references. */
bool python_frames_were_dropped(void);
/* For a forked child. */
void python_frames_reset(void);
