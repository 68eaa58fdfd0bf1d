/* A program may install a seccomp filter that kills it for a system call which it never makes, but we do. */
#pragma once

/* The program is about to make this system call. If that installs such a filter, tracking ends. */
void sandbox_before_call(long number, long a, long b, long c);
