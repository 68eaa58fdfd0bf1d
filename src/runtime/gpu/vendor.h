/* Tells what a GPU vendor's driver does for itself from what the program does. Until such a library is loaded
 * it keeps nothing and costs one comparison. */
#pragma once

#include "runtime/core/state.h"
#include "runtime/unwind/walker.h"

#include <link.h>

INTERNAL bool vendor_is_present;

/* `loader` is the stack that loads it, or NULL at start-up. These two need the lock on the tables. */
void vendor_notice_library(const struct link_map *object, const struct walker *loader);
void vendor_forget_library(uintptr_t object);

/* Whether the address is in a vendor's library, or in one that only vendors need. */
bool vendor_has_address(uintptr_t address);
/* Whether what a hook was asked to do is the vendor's own business. */
bool vendor_is_calling(struct call call);
/* Whether a driver is being initialised by a library that only lists devices, as MPI's hwloc does. */
bool vendor_is_probing(struct call call);

bool vendor_owns_context(uint32_t context);

/* This whole process is the vendor's, and so are its children. */
void vendor_claim_process(void);
