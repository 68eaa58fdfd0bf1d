/* What the test kernels share. */
#pragma once

#include <stdint.h>

#define WRITE_REGISTER(name, value) __asm__ volatile("msr " #name ", %0; isb" : : "r"((uint64_t)(value)) : "memory")

/* To a PL011 UART. */
static inline void put_text(uintptr_t uart, const char *text)
{
    while (*text)
        *(volatile uint32_t *)uart = (uint32_t)*text++;
}
