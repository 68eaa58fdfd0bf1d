/* Reads lines of bytes in hexadecimal, each one instruction, and prints those that decode to another length. */
#include <stdio.h>
#include <stdlib.h>

#include "arch/x86_code.h"

int main(void)
{
    for (char line[200]; fgets(line, sizeof line, stdin);) {
        uint8_t code[32] = { 0 };
        size_t size = 0;
        for (char *at = line; *at != '\n'; at += 2)
            code[size++] = (uint8_t)strtoul((char[]){ at[0], at[1], 0 }, NULL, 16);
        struct x86_instruction instruction;
        if (!x86_decode(code, sizeof code, &instruction) || instruction.length != size)
            fputs(line, stdout);
    }
}
