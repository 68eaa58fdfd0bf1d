#include "runtime/unwind/frames.h"

#include "runtime/core/ledger_writer.h"
#include "runtime/core/lock.h"
#include "runtime/core/state.h"
#include "runtime/libc/libc.h"
#include "runtime/loader/linking.h"
#include "runtime/unwind/derived.h"
#include "runtime/unwind/expression.h"
#include "runtime/unwind/registered.h"
#include "runtime/unwind/unindexed.h"

enum { FIRST_CAPACITY = 512, SPARSENESS = 2, LARGEST_GUESSED_FRAME = 1 << 20 };

static struct frame no_frames[1];
static const struct frame_table empty_table = { no_frames, 0 };
static const struct frame end_of_stack = { .kind = FRAME_OUTERMOST };

const struct frame_table *_Atomic frame_table = &empty_table;
static _Atomic uint32_t frame_count;
static uint32_t last_id;
static struct range folded;

/* While its module is unloaded, a frame stays in place with its address inverted. */
static uintptr_t dormant(uintptr_t address)
{
    return ~address;
}

static bool is_dormant(const struct frame *frame)
{
    return frame->module && !range_has(module_by_id(frame->module)->extent, frame->address - 1);
}

/* Matches "the frame pointer plus an offset", followed by a load if `loaded`. */
static bool is_frame_pointer_expression(const struct cfi_row *row, struct cfi_rule rule, bool loaded,
                                        int32_t *offset)
{
    struct reader code = cfi_expression(row, rule);
    if (read_unsigned(&code, 1) != OP_BREG0 + ARCH_FRAME_POINTER)
        return false;
    *offset = (int32_t)read_sleb(&code);
    return (!loaded || read_unsigned(&code, 1) == OP_DEREF) && !code.failed && code.at == code.end;
}

static enum frame_kind compile_rule(const struct cfi_row *row, struct frame *frame)
{
    struct cfi_rule cfa = row->rules.cfa;
    struct cfi_rule link = row->rules.registers[row->return_register];
    struct cfi_rule pointer = row->rules.registers[ARCH_FRAME_POINTER];
    if (link.kind == CFI_UNDEFINED)
        return FRAME_OUTERMOST;
    if (row->is_signal_frame || link.kind != CFI_AT_OFFSET ||
        row->rules.registers[ARCH_STACK_POINTER].kind != CFI_UNCHANGED)
        return FRAME_IRREGULAR;
    frame->return_offset = link.value;

    if (cfa.kind == CFI_IS_EXPRESSION) {
        int32_t saved_at;
        bool realigned = is_frame_pointer_expression(row, cfa, true, &frame->cfa_offset) &&
                         pointer.kind == CFI_AT_EXPRESSION &&
                         is_frame_pointer_expression(row, pointer, false, &saved_at) && saved_at == 0;
        return realigned ? FRAME_REALIGNED : FRAME_IRREGULAR;
    }
    frame->cfa_offset = cfa.value;
    frame->frame_pointer_offset = pointer.kind == CFI_AT_OFFSET ? pointer.value : 0;
    if (pointer.kind != CFI_UNCHANGED && !frame->frame_pointer_offset)
        return FRAME_IRREGULAR;
    if (cfa.base == ARCH_STACK_POINTER)
        return FRAME_FROM_STACK_POINTER;
    return cfa.base == ARCH_FRAME_POINTER ? FRAME_FROM_FRAME_POINTER : FRAME_IRREGULAR;
}

static bool follows_call(uintptr_t address)
{
    return address_is_readable(address - ARCH_LONGEST_CALL) && address_is_readable(address - 1) &&
           arch_follows_call((const void *)address);
}

struct rules_search {
    const struct module *module;
    uintptr_t instruction;
    struct cfi_row *row;
    bool found;
};

static void search_other_tables(void *argument)
{
    struct rules_search *search = argument;
    search->found = registered_find(search->instruction, search->row) ||
                    (search->module && unindexed_find(search->module, search->instruction, search->row));
    if (MEMLOUPE_INJECTED && !search->found && search->module && libc_is_musl()) {
        bool is_after_call = follows_call(search->instruction + 1);
        search->found = derived_find(search->module->extent, search->instruction + is_after_call,
                                     is_after_call, search->row);
    }
}

bool frame_find_rules(const struct frame *frame, uintptr_t address, struct cfi_row *row)
{
    struct rules_search search = { module_by_id(frame->module), address - 1, row, false };
    if (!frame->is_unindexed)
        return search.module && cfi_find(search.module->unwind_table, search.instruction, row);
    call_with_tables(search_other_tables, &search);
    return search.found;
}

/* The loader's entry point has no table, nor has the place in libc that makecontext's functions return to. */
static bool is_bottom_of_stack(const struct module *module, uintptr_t address)
{
    return module && (linking_is_loader(module->extent) ||
                      (linking_is_named(module->object, "libc.so.") && !follows_call(address)));
}

static enum frame_kind compile(const struct module *module, uintptr_t address, struct frame *frame)
{
    if (frame_is_bare_trampoline(address))
        return FRAME_IRREGULAR;
    struct cfi_row row;
    if (frame_find_rules(frame, address, &row))
        return compile_rule(&row, frame);
    if (is_bottom_of_stack(module, address))
        return FRAME_OUTERMOST;
    frame->is_unindexed = true;
    if (frame_find_rules(frame, address, &row))
        return compile_rule(&row, frame);
    /* It never returns, like those that start a program or a thread. */
    if (module && libc_is_musl())
        return FRAME_OUTERMOST;
    frame->cfa_offset = 2 * sizeof(uintptr_t);
    frame->frame_pointer_offset = -frame->cfa_offset;
    frame->return_offset = -frame->cfa_offset / 2;
    return follows_call(address) ? FRAME_GUESSED : FRAME_DEAD_END;
}

static bool is_signal_return(uintptr_t address)
{
    return address_is_readable(address) && address_is_readable(address + ARCH_SIGNAL_RETURN_SIZE - 1) &&
           arch_is_signal_return((const void *)address);
}

bool frame_is_bare_trampoline(uintptr_t address)
{
    return (ARCH_HAS_BARE_TRAMPOLINE || MEMLOUPE_INJECTED) && is_signal_return(address);
}

/* The entry that holds `key` for this module (any, if 0), or the empty one where it would go. */
static struct frame *probe(const struct frame_table *table, uintptr_t address, uintptr_t key, uint32_t module)
{
    for (size_t index = frame_home(address);; index++) {
        struct frame *frame = &table->frames[index & table->mask];
        uintptr_t held = atomic_load_explicit(&frame->address, memory_order_acquire);
        if (!held || (held == key && (!module || frame->module == module)))
            return frame;
    }
}

static void publish(struct frame *entry, const struct frame *frame)
{
    size_t key_size = sizeof entry->address;
    memcpy((char *)entry + key_size, (const char *)frame + key_size, sizeof *entry - key_size);
    atomic_store_explicit(&entry->address, frame->address, memory_order_release);
}

/* The old table is never freed: other threads may still be reading it. */
static bool grow_table(void)
{
    const struct frame_table *old = frame_table;
    size_t capacity = greater(2 * (old->mask + 1), FIRST_CAPACITY);
    struct frame_table *table = pages_take(sizeof *table);
    if (!table || !(table->frames = pages_take(capacity * sizeof(struct frame))))
        return false;
    table->mask = capacity - 1;
    pages_will_fill(table->frames, capacity * sizeof(struct frame));
    for (const struct frame *frame = old->frames; frame <= old->frames + old->mask; frame++)
        if (frame->address)
            publish(probe(table, is_dormant(frame) ? dormant(frame->address) : frame->address, 0, 0), frame);
    frame_table = table;
    return true;
}

/* Returns its id, or 0. */
static uint32_t log_frame(const struct frame *frame)
{
    struct ledger_frame *record = ledger_begin(sizeof *record);
    if (!record)
        return 0;
    record->address = frame->address;
    record->id = ++last_id;
    record->module = frame->module;
    ledger_commit(record, RECORD_FRAME);
    return last_id;
}

static const struct frame *add_frame(uintptr_t address)
{
    struct frame *entry = probe(frame_table, address, address, 0);
    if (entry->address)
        return entry;
    const struct module *module = module_at(address - 1);
    if (module && (entry = probe(frame_table, address, dormant(address), module->id))->address) {
        entry->address = address;
        return entry;
    }
    if ((size_t)SPARSENESS * frame_count >= frame_table->mask && !grow_table()) {
        runtime_stop(TROUBLE_NO_MEMORY);
        return &end_of_stack;
    }
    struct frame frame = { .address = address, .module = module ? module->id : 0 };
    if (!range_has(folded, address - 1) && !(frame.id = log_frame(&frame)))
        return &end_of_stack;
    frame_count++;
    frame.kind = (uint8_t)compile(module, address, &frame);
    entry = probe(frame_table, address, address, 0);
    publish(entry, &frame);
    return entry;
}

union addition {
    uintptr_t address;
    const struct frame *frame;
};

COLD static void make_addition(void *argument)
{
    union addition *addition = argument;
    addition->frame = add_frame(addition->address);
}

const struct frame *frame_search(uintptr_t address)
{
    if (!address)
        return &end_of_stack;
    const struct frame *frame = probe(frame_table, address, address, 0);
    if (likely(frame->address == address))
        return frame;
    union addition addition = { address };
    call_with_tables(make_addition, &addition);
    return addition.frame;
}

bool frame_pointer_is_plausible(struct readable *readable, uintptr_t stack_pointer, uintptr_t frame_pointer)
{
    uintptr_t return_slot = frame_pointer + sizeof(uintptr_t);
    if (frame_pointer - stack_pointer > LARGEST_GUESSED_FRAME || frame_pointer % sizeof(uintptr_t))
        return false;
    /* What the kernel once vouched for may be gone, if this is no frame pointer after all. */
    bool is_readable = range_has(readable->stack, stack_pointer)
                           ? range_has(readable->stack, return_slot)
                           : address_is_readable(frame_pointer) && address_is_readable(return_slot);
    uintptr_t caller = is_readable ? arch_code_address(word_at(return_slot)) : 0;
    return caller && (probe(frame_table, caller, caller, 0)->address == caller || follows_call(caller) ||
                      is_signal_return(caller));
}

void frames_fold(struct range code)
{
    folded = code;
}

void frames_forget_generated(struct range code)
{
    const struct frame_table *table = frame_table;
    for (struct frame *frame = table->frames; frame <= table->frames + table->mask; frame++)
        if (!frame->module && range_has(code, frame->address - 1))
            frame->address = dormant(frame->address);
    gate_advance();
}

void frames_notice_unload(uintptr_t freed_block)
{
    uint32_t module = module_unloaded(freed_block);
    if (!module)
        return;
    const struct frame_table *table = frame_table;
    for (struct frame *frame = table->frames; frame <= table->frames + table->mask; frame++)
        if (frame->module == module && !is_dormant(frame))
            frame->address = dormant(frame->address);
    gate_advance();
}

bool frames_are_new_since(uint32_t *known)
{
    uint32_t before = *known;
    *known = frame_count;
    return *known != before;
}

void frames_reset(void)
{
    frame_table = &empty_table;
    frame_count = last_id = 0;
    modules_reset();
}
