#include "symbols/unwinding.h"

#include "base/scoped.h"
#include "symbols/symbol_file.h"

#include <dwarf.h>

static uint64_t saved_at(Dwarf_Frame *frame, int number)
{
    Dwarf_Op room[3];
    Dwarf_Op *operations;
    size_t count;
    return dwarf_frame_register(frame, number, room, &operations, &count) == 0 && count == 2 &&
                   operations[0].atom == DW_OP_call_frame_cfa && operations[1].atom == DW_OP_plus_uconst
               ? operations[1].number
               : 0;
}

static bool read_rule(Dwarf_CFI *tables, uint64_t offset, struct unwind_rule *rule)
{
    SCOPED(drop_memory) Dwarf_Frame *frame = NULL;
    Dwarf_Op *operations;
    size_t count;
    if (!tables || dwarf_cfi_addrframe(tables, offset, &frame) != 0 ||
        dwarf_frame_cfa(frame, &operations, &count) != 0 || count != 1 || operations->atom != DW_OP_bregx)
        return false;
    *rule = (struct unwind_rule){ operations->number, operations->number2,
                                  .return_at = saved_at(frame, dwarf_frame_info(frame, NULL, NULL, NULL)) };
    for (int number = 0; number < UNWIND_REGISTERS; number++)
        rule->saved_at[number] = saved_at(frame, number);
    return true;
}

bool unwind_rule_at(struct symbol_file *file, uint64_t offset, struct unwind_rule *rule)
{
    Dwarf_CFI *tables =
        symbol_file_begin_reading(file) && file->module ? dwarf_getcfi_elf(file->module->elf) : NULL;
    bool is_known = read_rule(tables, offset, rule);
    if (tables)
        dwarf_cfi_end(tables);
    return symbol_file_end_reading(file) && is_known;
}
