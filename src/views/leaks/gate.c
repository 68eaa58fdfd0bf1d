#include "views/leaks/gate.h"

#include "base/scoped.h"
#include "views/format/frames.h"
#include "views/format/units.h"
#include "views/leaks/findings.h"

static const char *cause_of(const struct process_record *process, enum gap gap)
{
    if (!process->tracked)
        return "was not tracked";
    if (process->sample_interval)
        return "was not scanned, since --sample sees too few blocks";
    if (gap == GAP_LEAKS && process->ending == ENDING_UNKNOWN)
        return "was killed or ended by a direct system call, so it was not scanned";
    return gap == GAP_HEAP ? "was tracked only in part" : why_unscanned(process);
}

bool print_gate_failure(struct printer *printer, struct recording *recording, struct unchecked unchecked)
{
    if (!unchecked.count)
        return false;
    SCOPED(drop_memory) char *label = process_label(recording, unchecked.process);
    print(printer, STYLE_BAD, "memloupe:");
    print(printer, STYLE_PLAIN, " cannot pass this run: %s, %s", label,
          cause_of(recording_process(recording, unchecked.process), unchecked.gap));
    if (unchecked.count > 1)
        print(printer, STYLE_PLAIN, " (and %s could not be checked)",
              format_counted(unchecked.count - 1, "other process").text);
    print_line(printer, STYLE_PLAIN, ". --allow-partial accepts that.");
    return true;
}
