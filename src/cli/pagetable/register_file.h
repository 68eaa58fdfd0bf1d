/* Reads registers from the output of gdb's `info registers`, or from lines such as "TCR_EL1 = 0x80803519". */
#pragma once

#include "cli/pagetable/options.h"

/* Fills in what the options do not give. `pc_is_running` says that the file's program counter was taken, and
 * that nothing shows it to be where the MMU is turned on. */
struct error *register_file_read(const char *path, struct pagetable_options *options, bool *pc_is_running);
