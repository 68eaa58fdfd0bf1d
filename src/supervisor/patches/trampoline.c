#include "supervisor/patches/trampoline.h"

enum { JUMP = 0xe9, DISTANCE_SIZE = 4, LEAF_BUDGET = 64 };

static void emit(struct trampoline *trampoline, const void *bytes, size_t size)
{
    memcpy(trampoline->code + trampoline->size, bytes, size);
    trampoline->size += size;
}

/* The distance is `back` bytes before the end of what has been emitted. */
static void link_to(struct trampoline *trampoline, size_t back, uint64_t target)
{
    trampoline->links[trampoline->link_count++] =
        (struct trampoline_link){ target, (uint8_t)(trampoline->size - back), trampoline->size };
}

static void emit_with_distance(struct trampoline *trampoline, const void *opcode, size_t size,
                               uint64_t target)
{
    emit(trampoline, opcode, size);
    trampoline->size += DISTANCE_SIZE;
    link_to(trampoline, DISTANCE_SIZE, target);
}

/* The callee must find the address in the function that it has always returned to, since only that has an
 * unwind rule. */
static void emit_return_address(struct trampoline *trampoline, uint64_t address)
{
    emit_with_distance(trampoline, "\x50\x50\x48\x8d\x05", 5,
                       address);                     /* push %rax twice; lea ADDRESS, %rax */
    emit(trampoline, "\x48\x89\x44\x24\x08\x58", 6); /* mov %rax, 8(%rsp); pop %rax */
}

static bool can_move(const struct x86_instruction *instruction, size_t end)
{
    unsigned opcode = (unsigned)instruction->map << 8 | instruction->opcode;
    bool is_loop = opcode >= 0xe0 && opcode <= 0xe3;
    bool is_transaction = opcode == 0xc7 && instruction->reg == 7;
    /* A thread may be waiting in a system call, or in a call that returns into the patch. */
    bool is_bad_call = instruction->flow == X86_CALLS &&
                       (end < PATCH_SIZE || (!instruction->is_direct && instruction->base == X86_RSP));
    return !is_loop && !is_transaction && !is_bad_call && opcode != 0x105 && instruction->flow != X86_TRAPS;
}

static void move(struct trampoline *trampoline, const struct x86_instruction *instruction,
                 const uint8_t *code, uint64_t address)
{
    uint64_t target = x86_target(instruction, address);
    if (instruction->flow == X86_CALLS)
        emit_return_address(trampoline, address + instruction->length);
    if (instruction->flow == X86_BRANCHES) {
        emit_with_distance(trampoline, (uint8_t[]){ 0x0f, 0x80 | (instruction->opcode & 15) }, 2, target);
    } else if (instruction->is_direct) {
        emit_with_distance(trampoline, &(uint8_t){ JUMP }, 1, target);
    } else {
        uint8_t *copy = trampoline->code + trampoline->size;
        emit(trampoline, code, instruction->length);
        if (instruction->flow == X86_CALLS)
            copy[instruction->modrm_at] += 2 << 3; /* The jump with the same operand. */
        if (instruction->relative_at)
            link_to(trampoline, instruction->length - instruction->relative_at, target);
    }
}

static bool is_padded(const struct code_file *file, uint64_t start, uint64_t end)
{
    struct x86_instruction instruction;
    for (uint64_t at = start; at < end; at += instruction.length) {
        const struct code_symbol *owner = code_file_function_at(file, at);
        if ((owner && owner->address == at) || !code_file_decode(file, at, &instruction) ||
            !x86_is_padding(&instruction))
            return false;
    }
    return true;
}

const char *trampoline_make(const struct code_file *file, uint64_t address, struct trampoline *trampoline)
{
    *trampoline = (struct trampoline){ 0 };
    size_t size;
    const uint8_t *code = code_file_bytes(file, address, &size);
    if (!code || size < PATCH_SIZE)
        return "its code is not in the file";
    memcpy(trampoline->original, code, PATCH_SIZE);
    size_t at = 0;
    for (struct x86_instruction instruction; at < PATCH_SIZE;) {
        if (!x86_decode(code + at, size - at, &instruction) ||
            !can_move(&instruction, at + instruction.length))
            return "it starts with an instruction that cannot be moved";
        trampoline->moved_to[at] = trampoline->size;
        move(trampoline, &instruction, code + at, address + at);
        at += instruction.length;
        if (instruction.flow != X86_GOES_ON && instruction.flow != X86_BRANCHES)
            return is_padded(file, address + at, address + PATCH_SIZE)
                       ? NULL
                       : "it is shorter than the five bytes that a patch takes";
    }
    emit_with_distance(trampoline, &(uint8_t){ JUMP }, 1, address + at);
    return NULL;
}

/* Bytes in the middle of an instruction may look like another. Where no symbol says how to tell, a long jump
 * is believed, since chance makes few of those. */
static bool is_real(const struct code_file *file, uint64_t address, const struct x86_instruction *seen)
{
    const struct code_symbol *function = code_file_function_at(file, address);
    if (!function)
        return seen->length > 2;
    struct x86_instruction instruction = { 0 };
    uint64_t at = function->address;
    for (; at <= address; at += instruction.length)
        if (!code_file_decode(file, at, &instruction))
            return true;
    return instruction.is_direct && at == address + seen->length;
}

static bool may_transfer(const uint8_t *code, size_t size, uint64_t address, uint64_t lowest,
                         uint64_t highest)
{
    size_t opcode_size = (*code & 0xfe) == 0xe8 ? 1 : *code == 0x0f && size > 1 && code[1] >> 4 == 8 ? 2 : 0;
    if (!opcode_size || size < opcode_size + DISTANCE_SIZE)
        return (*code >> 4 == 7 || *code == 0xeb || (*code & 0xfc) == 0xe0) && address + 130 >= lowest &&
               address <= highest + 130;
    int32_t distance;
    memcpy(&distance, code + opcode_size, sizeof distance);
    return address + opcode_size + DISTANCE_SIZE + (uint64_t)(int64_t)distance - lowest <= highest - lowest;
}

struct transfers transfers_find(const struct code_file *file, const struct map *targets)
{
    uint64_t lowest = UINT64_MAX;
    uint64_t highest = 0;
    for (const struct map_entry *entry = targets->entries;
         entry && entry < targets->entries + targets->capacity; entry++) {
        lowest = entry->value && entry->key < lowest ? entry->key : lowest;
        highest = entry->value && entry->key > highest ? entry->key : highest;
    }
    struct transfers found = { 0 };
    VECTOR_EACH (segment, &file->segments) {
        for (size_t at = 0; targets->count && at < segment->size; at++) {
            uint64_t from = segment->address + at;
            struct x86_instruction instruction;
            if (!may_transfer(segment->bytes + at, segment->size - at, from, lowest, highest) ||
                !x86_decode(segment->bytes + at, segment->size - at, &instruction))
                continue;
            uint64_t to = x86_target(&instruction, from);
            uint64_t interest = map_get(targets, to);
            bool is_call = instruction.flow == X86_CALLS;
            /* Calls of a function are many, and no concern unless they are asked for. */
            bool is_own_jump = !is_call && from - to < interest;
            if (interest && (interest == TRANSFERS_ALL || is_own_jump) && is_real(file, from, &instruction))
                VECTOR_PUSH(&found, (struct transfer){ from, to });
        }
    }
    return found;
}

void transfers_watch_patch(struct map *targets, const struct code_symbol *function, uint64_t address)
{
    if (function->size > 1 && !map_get(targets, function->address))
        *map_slot(targets, function->address) = function->size;
    for (uint64_t at = function->address + 1; at < address + PATCH_SIZE; at++)
        *map_slot(targets, at) = TRANSFERS_ALL;
}

const char *transfers_forbid_patch(const struct transfers *transfers, const struct code_symbol *function,
                                   uint64_t address)
{
    VECTOR_EACH (transfer, transfers) {
        bool is_own = transfer->from - function->address < function->size;
        if (transfer->to == function->address && is_own)
            return "it jumps back to its own start";
        if (transfer->to > function->address && transfer->to < address + PATCH_SIZE &&
            (is_own || transfer->to != address))
            return "a jump leads into its first five bytes";
    }
    return NULL;
}

static bool calls_unknown(const struct code_file *file, const struct code_symbol *function, unsigned *budget)
{
    struct x86_instruction instruction;
    for (uint64_t at = function->address;
         at < function->address + function->size && code_file_decode(file, at, &instruction);
         at += instruction.length) {
        bool leaves = instruction.flow == X86_CALLS || instruction.flow == X86_JUMPS;
        if (leaves && !instruction.is_direct && (instruction.flow == X86_CALLS || instruction.relative_at))
            return true;
        uint64_t target = x86_target(&instruction, at);
        if (!instruction.is_direct || target - function->address < function->size || !*budget)
            continue;
        --*budget;
        /* An entry of the procedure linkage table has no symbol, and is one jump through a slot. */
        struct code_symbol stub = { .address = code_file_skip_landing(file, target), .size = 1 };
        const struct code_symbol *callee = code_file_function_at(file, target);
        if (calls_unknown(file, callee ? callee : &stub, budget))
            return true;
    }
    return false;
}

bool function_seems_leaf(const struct code_file *file, const struct code_symbol *function)
{
    return !calls_unknown(file, function, &(unsigned){ LEAF_BUDGET });
}
