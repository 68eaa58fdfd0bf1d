/* Prints the parts of `memloupe pagetable`. */
#pragma once

#include "pagetable/fields.h"
#include "pagetable/survey.h"
#include "pagetable/walk.h"
#include "views/format/table.h"

struct report {
    struct printer *printer;
    enum format format;
    size_t limit; /* The most regions to show; 0 for all. */
    bool has_section;
};

void report_fields(struct report *report, const char *title, const struct fields *fields);
void report_syndrome(struct report *report, uint64_t esr);
void report_map(struct report *report, const struct regime *regime, const struct regions *regions);
void report_walks(struct report *report, const struct machine *machine, const uint64_t *addresses,
                  size_t count);
void report_mistakes(struct report *report, const struct mistakes *mistakes);
/* Says which checks lacked their input. */
void report_unchecked(struct report *report, bool knows_code, bool knows_devices);
