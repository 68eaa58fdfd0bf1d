/* The runtime for a process that cannot preload it: one that is running already, is static, or uses musl.
 *
 * It is built from the same sources, but uses no libc at all: this folder has the few functions that it needs
 * (strings.c, system.c) and gives each thread its variables (storage.c). Every hook is reached through a
 * patch. The supervisor maps it and starts it with ptrace; see ledger/injection.h. */
#pragma once

#include "ledger/injection.h"
#include "runtime/core/support.h"
#include "runtime/hooks/entries.h"

EXPORT extern struct injection memloupe_injection;

/* From now on errno is the program's. */
void system_share_errno(int *(*location)(void));
void system_start_clock(void);

/* Each thread starts afresh, if it comes again. */
void storage_forget_threads(void);

/* Puts our stand-ins before and behind the patched functions. */
void injected_hooks_prepare(void);
void injected_hooks_finish(void);
entry_observer *injected_observer(const char *name);
