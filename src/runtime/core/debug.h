/* Aids for whoever works on the runtime, or doubts a verdict.
 *
 * MEMLOUPE_DEBUG is a list of words with commas between them. `log` has the runtime say on standard error
 * what it loads, starts and scans. `why=SIZE` or `why=0xADDRESS` has each scan say what keeps such blocks
 * alive. */
#pragma once

#include "runtime/core/support.h"

struct debug {
    bool logs;
    bool explains;
    uintptr_t subject; /* The size or address to explain. */
};

INTERNAL struct debug debug;

/* `setting` may be NULL. */
void debug_start(const char *setting);
void debug_stop(void);

/* Prints one line. It is safe wherever the runtime is, for integers and strings. */
COLD void debug_print(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define DEBUG_LOG(...) (unlikely(debug.logs) ? debug_print(__VA_ARGS__) : (void)0)

/* States what must hold. The checked build dies if it does not; in any other it costs nothing. */
#define INVARIANT(condition)                                                                    \
    (MEMLOUPE_CHECKED && unlikely(!(condition))                                                 \
         ? (debug_print("%s:%d: broken: %s", __FILE__, __LINE__, #condition), __builtin_trap()) \
         : (void)0)
