#include "runtime/heap/modes.h"

#include "runtime/core/debug.h"

struct modes modes;

void modes_add(const struct block_mode *mode)
{
    size_t count = 0;
    while (modes.active[count])
        count++;
    INVARIANT(count < MODE_LIMIT && !(modes.keep_notes && mode->keeps_notes));
    modes.active[count] = mode;
    modes.see_all_allocations |= mode->sees_all_allocations;
    modes.see_all_frees |= mode->sees_all_frees;
    modes.admit_any |= mode->admit != NULL;
    modes.keep_notes |= mode->keeps_notes;
}

bool modes_admit(struct lane *lane, struct site *site, struct counted_block *block)
{
    for (const struct block_mode *const *mode = modes.active; *mode; mode++)
        if ((*mode)->admit && !(*mode)->admit(lane, site, block))
            return false;
    return true;
}

bool modes_hold(struct heap_call call, const struct counted_block *block, const struct ledger_row *row)
{
    for (const struct block_mode *const *mode = modes.active; *mode; mode++)
        if ((*mode)->hold && (*mode)->hold(call, block, row))
            return true;
    return false;
}
