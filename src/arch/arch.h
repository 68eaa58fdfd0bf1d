/* What differs between x86-64 and AArch64. Registers have their DWARF numbers. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

#if defined(__x86_64__)
#include "arch/x86_64.h"
#elif defined(__aarch64__)
#include "arch/aarch64.h"
#else
#error "memloupe runs on x86-64 and AArch64"
#endif

struct registers {
    uintptr_t value[ARCH_REGISTER_COUNT];
    uintptr_t pc;
};

/* The stack pointer and the callee-saved registers, as the caller will see them on return. Others are 0. */
void arch_capture_registers(struct registers *registers);
void arch_context_registers(const ucontext_t *context, struct registers *registers);
/* Where the function of a context that makecontext has just made will return to. */
uintptr_t arch_context_return_address(const ucontext_t *context);

/* The vector registers that may hold live pointers in an interrupted thread. Returns their size. */
size_t arch_context_vectors(const ucontext_t *context, const void **start);

/* Whether the code that ends here is a call. ARCH_LONGEST_CALL bytes before it are read. */
bool arch_follows_call(const void *return_address);

/* Whether this is the trampoline that signal handlers return to. ARCH_SIGNAL_RETURN_SIZE bytes are read.
 * Where ARCH_HAS_BARE_TRAMPOLINE, no unwind information covers it. */
bool arch_is_signal_return(const void *code);
/* The context that such a trampoline restores. */
const ucontext_t *arch_trampoline_context(uintptr_t stack_pointer);

/* Whether a system call has just returned. The four bytes before the program counter must be readable. */
bool arch_system_call_result(const ucontext_t *context, long *result);

/* The stack pointer that the interrupted code will have after so many returns, or 0. */
typedef uintptr_t frame_finder(const ucontext_t *context, unsigned returns);
/* Makes a system call that failed with EINTR run again, if there was one and its arguments are known. So many
 * bytes before the program counter must be readable. */
#define ARCH_RESTART_REACH 32
void arch_restart_system_call(ucontext_t *context, frame_finder *find_frame);

/* The access that has faulted. Its size is 0 where only a decoder can tell. */
struct arch_access {
    bool is_write;
    size_t size;
};

struct arch_access arch_faulting_access(const ucontext_t *context);
/* Where ARCH_CAN_STEP: has the thread get SIGTRAP after each instruction. */
void arch_set_stepping(ucontext_t *context, bool steps);
/* For a thread that has just made a call: the state after its return. The stack must be readable. */
void arch_return_at_once(struct registers *registers);

void arch_call_on_stack(void *argument, void (*function)(void *), void *stack_top);

/* Thunks are functions that all lead to one handler. It gets the thunk's number, the arguments that came in
 * registers, a frame record, and the caller's stack pointer, which is where the other arguments are. */
#define ARCH_THUNK_COUNT 1024

typedef uintptr_t thunk_handler(size_t thunk, const uintptr_t *registers, const uintptr_t *record,
                                const uintptr_t *stack);
extern __attribute__((visibility("hidden"))) thunk_handler *arch_thunk_handler;

static inline void *arch_thunk(size_t number)
{
    extern __attribute__((visibility("hidden"))) char arch_thunks[];
    return arch_thunks + 16 * number;
}

/* One of Valgrind's client requests, as its code has called the handler. */
struct arch_request {
    const uintptr_t *words; /* Its number, and five arguments. */
    uintptr_t result;       /* What it gives if nobody answers. */
    uintptr_t stack_pointer;
    size_t saved_count;
    uintptr_t saved[]; /* The registers that a call would not keep. */
};

typedef uintptr_t arch_request_handler(const struct arch_request *request);

void arch_requests_start(arch_request_handler *handler);
/* The code of a request. */
extern __attribute__((visibility("hidden"))) const unsigned char arch_request_code[ARCH_REQUEST_SIZE];
/* Makes it call the handler, and returns its end. */
void *arch_patch_request(void *request);

/* The kernel's own struct sigaction, for the signals that glibc's sigaction refuses. */
struct kernel_action {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

void arch_set_restorer(struct kernel_action *action);
