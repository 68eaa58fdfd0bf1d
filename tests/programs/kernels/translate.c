/* For QEMU's virt machine. From EL2, has the processor translate addresses under EL1's tables, and prints PAR
 * for a read and a write by EL1 and by EL0. The list at CASES has, for each set of tables, a count, the five
 * registers and the addresses; it ends with a count of 0. */
#include "kernel.h"

enum { UART = 0x9000000, CASES = 0x40300000, SYSTEM_OFF = (int)0x84000008 };

static void put_number(uint64_t number)
{
    char text[18] = { [16] = ' ' };
    for (int i = 15; i >= 0; i--, number >>= 4)
        text[i] = "0123456789abcdef"[number & 15];
    put_text(UART, text);
}

#define TRANSLATE(operation, address)                                                                 \
    do {                                                                                              \
        uint64_t result;                                                                              \
        __asm__ volatile("at " #operation ", %1; isb; mrs %0, par_el1" : "=r"(result) : "r"(address)); \
        put_number(result);                                                                           \
    } while (0)

int main(void)
{
    const uint64_t *next = (const uint64_t *)CASES;
    for (uint64_t count; (count = *next++);) {
        WRITE_REGISTER(tcr_el1, *next++);
        WRITE_REGISTER(ttbr0_el1, *next++);
        WRITE_REGISTER(ttbr1_el1, *next++);
        WRITE_REGISTER(mair_el1, *next++);
        WRITE_REGISTER(sctlr_el1, *next++);
        __asm__ volatile("tlbi alle1; dsb sy; isb");
        for (; count--; next++) {
            TRANSLATE(s1e1r, *next);
            TRANSLATE(s1e1w, *next);
            TRANSLATE(s1e0r, *next);
            TRANSLATE(s1e0w, *next);
            put_text(UART, "\n");
        }
    }
    register uint32_t call __asm__("x0") = (uint32_t)SYSTEM_OFF;
    __asm__ volatile("smc #0" : : "r"(call));
    return 0;
}
