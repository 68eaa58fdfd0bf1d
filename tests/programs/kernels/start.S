/* Starts main on the first core, at the exception level LEVEL, from whichever the loader chose. */
    .section .text.start
    .globl _start, vectors, halted
_start:
    mrs x0, mpidr_el1
    tst x0, #0xff
    b.ne sleep
    mrs x0, CurrentEL
    cmp x0, #3 << 2
    b.ne at_el2
    mov x0, #0x531 /* Non-secure, and 64 bits below. */
    msr scr_el3, x0
    mov x0, #0x3c9
    msr spsr_el3, x0
    adr x0, at_el2
    msr elr_el3, x0
    eret
at_el2:
    mov x0, #1 << 31
    msr hcr_el2, x0
#if LEVEL == 1
    mov x0, #0x3c5
    msr spsr_el2, x0
    adr x0, at_el1
    msr elr_el2, x0
    eret
at_el1:
    adr x0, vectors
    msr vbar_el1, x0
#endif
    adr x0, _start
    mov sp, x0
    bl main
halted:
    nop
sleep:
    wfi
    b sleep

    .balign 2048
vectors:
    .rept 16
    b sleep
    .balign 128
    .endr
