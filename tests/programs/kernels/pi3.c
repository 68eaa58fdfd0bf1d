/* Maps a Raspberry Pi 3 onto itself and turns the MMU on. The macros bring mistakes in. */
#include "kernel.h"

#ifndef BLOCK_SHIFT
#define BLOCK_SHIFT 21
#endif
#ifndef OFFSET_SCALE
#define OFFSET_SCALE 8
#endif
#ifndef CODE_FLIP /* Bits to flip in the descriptor of the code. */
#define CODE_FLIP 0
#endif
#ifndef SCTLR_EXTRA
#define SCTLR_EXTRA 0
#endif

enum { TABLES = 0x100000, UART = 0x3f201000, FIRST_PERIPHERAL_BLOCK = 0x3f000000 >> 21 };
/* Where each table starts in the array, in entries. */
enum { LOCAL_TABLE = 0, MAIN_TABLE = 512, ROOT_TABLE = 1024 };
enum { BLOCK = 1, TABLE = 3, DEVICE_TYPE = 1 << 2, INNER_SHAREABLE = 3 << 8, ACCESSED = 1 << 10 };

static const uint64_t normal = BLOCK | ACCESSED | INNER_SHAREABLE;
static const uint64_t device = BLOCK | ACCESSED | DEVICE_TYPE | (uint64_t)3 << 53;

static uint64_t address_of(uint64_t table)
{
    return TABLES + table * OFFSET_SCALE;
}

int main(void)
{
    volatile uint64_t *tables = (uint64_t *)TABLES;
    for (uint64_t i = 0; i < 512; i++)
        tables[MAIN_TABLE + i] = i << BLOCK_SHIFT | (i < FIRST_PERIPHERAL_BLOCK ? normal : device);
    tables[MAIN_TABLE] ^= CODE_FLIP;
    tables[LOCAL_TABLE] = (uint64_t)512 << BLOCK_SHIFT | device;
    tables[ROOT_TABLE] = address_of(MAIN_TABLE) | TABLE;
    tables[ROOT_TABLE + 1] = address_of(LOCAL_TABLE) | TABLE;

    WRITE_REGISTER(mair_el1, 0x04ff);
    WRITE_REGISTER(tcr_el1, 0x80803519); /* 39 bits, 4 KiB granule, cached walks, no TTBR1. */
    WRITE_REGISTER(ttbr0_el1, address_of(ROOT_TABLE));
    __asm__ volatile("dsb ish; tlbi vmalle1; dsb ish");
    WRITE_REGISTER(sctlr_el1, 0x30d01805 | SCTLR_EXTRA);
    put_text(UART, "the MMU is on\n");
    return 0;
}
