/* What the hooks need done at start-up. */
#pragma once

/* Decides how each form of new and delete is served, and withdraws those that the program would not have had.
 */
void hooks_start_operators(void);
/* Takes over the entry points that jemalloc, tcmalloc and mimalloc have besides the standard ones. */
void hooks_capture_extensions(void);
/* Points libc's own allocation symbols at our hooks, for plugins opened with RTLD_DEEPBIND. */
void hooks_capture_libc(void);
