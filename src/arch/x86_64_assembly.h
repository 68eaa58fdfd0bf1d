/* Shared by the files that define functions in x86-64's assembly language. */
#pragma once

#include <cpuid.h>
#include <stdbool.h>

#define ASM_FUNCTION(name, body)                                                                      \
    __asm__(".pushsection .text." name ", \"ax\"\n.globl " name "\n.hidden " name "\n.type " name     \
            ", @function\n" name ":\n.cfi_startproc\n" body ".cfi_endproc\n.size " name ", . - " name \
            "\n.popsection")

static inline bool x86_has_xsave(void)
{
    unsigned unused = 0;
    unsigned features = 0;
    __cpuid(1, unused, unused, features, unused);
    return features & bit_OSXSAVE;
}
