/* Starts the runtime in a program that it was preloaded into, at the first hook or else at its constructor.
 */
#include "freestanding/text.h"
#include "launch/environment.h"
#include "runtime/core/lock.h"
#include "runtime/core/pages.h"
#include "runtime/libc/libc.h"
#include "runtime/life/life.h"

#include <sys/auxv.h>
#include <unistd.h>

static bool started;

static char **initial_environment(void)
{
    char **stack = libc_initial_stack();
    return stack + 1 + (uintptr_t)stack[0] + 1;
}

static struct session read_session(void)
{
    char **entry = environment_find(initial_environment(), SESSION_PREFIX);
    /* Copied, since programs write their titles over the original. */
    char *copy = entry ? pages_take(strlen(*entry) + 1) : NULL;
    struct session found = { 0 };
    if (copy)
        text_put(copy, *entry);
    return copy && session_read_entry(copy, &found) ? found : (struct session){ 0 };
}

void runtime_awaken(void)
{
    KEEP_ERRNO;
    if (started) {
        forks_restart_unannounced();
        return;
    }
    started = true;
    gate.generation = GATE_CLOSED;
    page_size = getauxval(AT_PAGESZ);
    /* The supervisor takes a process with a ledger for one that would be scanned if a signal ended it. */
    uint64_t mask = signal_mask_set(UINT64_MAX);
    runtime_start(
        &(struct runtime_config){ read_session(), libc_initial_stack() + 1, initial_environment() });
    signal_mask_set(mask);
}

/* Each library calls this before its constructors, if it exists. They may call a malloc that only a patch
 * shows us. */
EXPORT void start_before_constructors(void) __asm__("__gmon_start__");

void start_before_constructors(void)
{
    runtime_is_tracking();
}

__attribute__((constructor)) static void start_at_load(void)
{
    runtime_is_tracking();
    if (session.libraries.length)
        environ = environment_conceal(environ, environ == initial_environment(), &session);
}
