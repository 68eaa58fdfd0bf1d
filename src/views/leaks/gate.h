/* Why --error-exitcode fails a run in which it found no error. */
#pragma once

#include "analysis/leaks/unchecked.h"
#include "views/format/printer.h"

/* One line; returns false, and prints nothing, if all was checked. The notices have the details. */
bool print_gate_failure(struct printer *printer, struct recording *recording, struct unchecked unchecked);
