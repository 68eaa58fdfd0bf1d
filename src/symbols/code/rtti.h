/* Names a class from the run-time type information of the Itanium C++ ABI, which survives stripping. */
#pragma once

#include "symbols/code/linkage.h"

/* The class whose objects start with this pointer, as the demangler spells it; or NULL. The caller frees it.
 */
char *rtti_class_name(struct linkage *linkage, uint64_t vtable_pointer);
