/* Valgrind has libc and libstdc++ free their own buffers before it looks for leaks, and test suites rely on
 * that: otherwise stdout's buffer is a reachable block of the program's. */
#pragma once

/* Leaves both libraries unusable. Call with the other threads parked and the guard installed. */
void release_library_memory(void);
