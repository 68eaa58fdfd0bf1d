#include "launch/wait_mark.h"

#include "freestanding/kernel.h"
#include "freestanding/text.h"

enum { NUMBER_BITS = 12, FIELDS = 8 };

static uintptr_t seal(uintptr_t first_argument, uintptr_t stack_pointer, uintptr_t instruction)
{
    const uint64_t odd = 0x9e3779b97f4a7c15U;
    return (((first_argument * odd + stack_pointer) * odd + instruction) * odd | (uintptr_t)1 << 63) >>
           NUMBER_BITS << NUMBER_BITS;
}

/* The file has the number, six arguments, the stack pointer and the instruction; see proc(5). */
uintptr_t wait_mark_make(const char *tasks, int tid)
{
    char text[200];
    text_put(text_put_number(text_put(text_put(text, tasks), "/"), (unsigned)tid, 10), "/syscall");
    int file = kernel_open(text, O_RDONLY);
    long size = file < 0 ? 0 : kernel_read(file, text, sizeof text - 1);
    kernel_close(file);
    if (size <= 0 || *text < '0' || *text > '9')
        return 0;
    text[size] = '\0';
    const char *at = text;
    uintptr_t number = text_take_number(&at, 10);
    uintptr_t fields[FIELDS];
    for (size_t i = 0; i < FIELDS; i++) {
        at += text_starts_with(at, "0x") ? 2 : 0;
        fields[i] = text_take_number(&at, 16);
    }
    return number >> NUMBER_BITS ? 0 : seal(fields[0], fields[FIELDS - 2], fields[FIELDS - 1]) | number;
}

long wait_mark_read(uintptr_t mark, uintptr_t first_argument, uintptr_t stack_pointer, uintptr_t instruction)
{
    uintptr_t number = mark ^ seal(first_argument, stack_pointer, instruction);
    return number >> NUMBER_BITS ? -1 : (long)number;
}
