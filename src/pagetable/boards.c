#include "pagetable/boards.h"

const char *const board_names[] = { "pi3", "pi4", "virt", NULL };

/* The Pi 4 is in its default "low peripheral" mode, with the most RAM that it is sold with. */
const struct board boards[] = {
    { .title = "Raspberry Pi 3",
      .ram = { { 0, 0x3effffff, "RAM" } },
      .devices = { { 0x3f000000, 0x3fffffff, "the Pi 3's peripherals" },
                   { 0x40000000, 0x4003ffff, "the Pi 3's local timers and mailboxes" } } },
    { .title = "Raspberry Pi 4",
      .ram = { { 0, 0xfbffffff, "RAM" }, { 0x100000000, 0x1ffffffff, "RAM" } },
      .devices = { { 0xfc000000, 0xff7fffff, "the Pi 4's peripherals" },
                   { 0xff800000, 0xffffffff, "the Pi 4's local peripherals and interrupt controller" },
                   { 0x600000000, 0x7ffffffff, "the Pi 4's PCIe window" } } },
    { .title = "QEMU's virt machine",
      .ram = { { 0, 0x7ffffff, "flash" }, { 0x40000000, 0x3fffffffff, "RAM" } },
      .devices = { { 0x8000000, 0xdffffff, "the virt machine's peripherals" },
                   { 0x10000000, 0x3fffffff, "the virt machine's PCIe windows" } } },
};
