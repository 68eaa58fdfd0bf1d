/* A fault kills a thread that has blocked SIGSEGV, and worker threads commonly block every signal. So where
 * blocks are guarded, such a thread only believes that it has blocked that one. The belief lasts while SIGBUS
 * is blocked, and so also ends when the mask is put back unseen, as by siglongjmp. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

typedef int mask_function(int how, const sigset_t *set, sigset_t *old);

/* Calls sigprocmask or pthread_sigmask. */
int fault_mask_change(mask_function *real, int how, const sigset_t *set, sigset_t *old);

/* Whether the interrupted thread believes that. */
bool fault_mask_is_believed(const ucontext_t *context);
/* For a SIGSEGV that was sent to such a thread: blocks it in earnest, and sends it again. */
void fault_mask_defer(siginfo_t *info, ucontext_t *context);
