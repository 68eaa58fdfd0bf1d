/* USDT probes: a nop, and an ELF note that tells a tracer where the nop and its arguments are. */
#pragma once

#include <stdint.h>

/* The note has type 3 and the owner "stapsdt". It holds the addresses of the nop, of the base that shows how
 * far the file was prelinked, and of a semaphore (none); then the provider, the name and the arguments. */
#define PROBE(name, address, size)                                                               \
    __asm__ volatile("771: nop\n"                                                                \
                     ".pushsection .note.stapsdt, \"?\", \"note\"\n"                             \
                     ".balign 4\n"                                                               \
                     ".4byte 8, 773f - 772f, 3\n"                                                \
                     ".asciz \"stapsdt\"\n"                                                      \
                     "772: .8byte 771b, _.stapsdt.base, 0\n"                                     \
                     ".asciz \"memloupe\", \"" #name "\", \"8@%0 8@%1\"\n"                       \
                     "773: .balign 4\n"                                                          \
                     ".popsection\n"                                                             \
                     ".ifndef _.stapsdt.base\n"                                                  \
                     ".pushsection .stapsdt.base, \"aG\", \"progbits\", .stapsdt.base, comdat\n" \
                     ".weak _.stapsdt.base\n"                                                    \
                     ".hidden _.stapsdt.base\n"                                                  \
                     "_.stapsdt.base: .byte 0\n"                                                 \
                     ".popsection\n"                                                             \
                     ".endif"                                                                    \
                     :                                                                           \
                     : "r"((uint64_t)(address)), "r"((uint64_t)(size)))
