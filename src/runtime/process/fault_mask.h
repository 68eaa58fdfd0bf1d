/* A fault kills a thread that has blocked SIGSEGV, and worker threads commonly block every signal. So where
 * blocks are guarded, such a thread only believes that it has blocked that one. The belief lasts while the
 * signals blocked with it, SIGBUS among them, stay so, and so also follows a mask that is put back unseen, as
 * by siglongjmp. That makes it a guess, so no fault is kept from the program's handler because of it. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

typedef int mask_function(int how, const sigset_t *set, sigset_t *old);

/* Calls sigprocmask or pthread_sigmask. */
int fault_mask_change(mask_function *real, int how, const sigset_t *set, sigset_t *old);

/* The `inherited_mask` of a thread that the caller creates. */
uint64_t fault_mask_bequest(void);
/* Blocks SIGSEGV in earnest if the caller believes that it has. */
void fault_mask_give_up(void);

/* For a SIGSEGV that was sent. If the thread believes it blocked: blocks it in earnest, sends it again, and
 * returns true. */
bool fault_mask_defer(siginfo_t *info, ucontext_t *context);
