#include "arch/x86_code.h"

#include <string.h>

/* What follows each opcode:
 *
 *   .  nothing      m  ModRM            x  the opcode is invalid    p  it is a prefix
 *   b  one byte     B  ModRM, one byte  r  a distance of one byte   R  a distance of four
 *   z  two or four  Z  ModRM, the same  v  two, four or eight       o  an address
 *   w  two bytes    e  three bytes      t  ModRM, and b for a test  T  ModRM, and z for a test */
static const char operands[2][257] = {
    "mmmmbzxxmmmmbzxx"
    "mmmmbzxxmmmmbzxx"
    "mmmmbzpxmmmmbzpx"
    "mmmmbzpxmmmmbzpx"
    "xxxxxxxxxxxxxxxx"
    "................"
    "xxxmppppzZbB...."
    "rrrrrrrrrrrrrrrr"
    "BZxBmmmmmmmmmmmm"
    "..........x....."
    "oooo....bz......"
    "bbbbbbbbvvvvvvvv"
    "BBw.xxBZe.w..bx."
    "mmmmxxx.mmmmmmmm"
    "rrrrbbbbRRxr...."
    "p.pp..tT......mm",

    "mmmmx.....x.xm.B"
    "mmmmmmmmmmmmmmmm"
    "mmmmxxxxmmmmmmmm"
    "......x.xxxxxxxx"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "BBBBmmm.mmxxmmmm"
    "RRRRRRRRRRRRRRRR"
    "mmmmmmmmmmmmmmmm"
    "...mBmxx...mBmmm"
    "mmmmmmmmmmBmmmmm"
    "mmBmBBBm........"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm",
};

enum { REX_BASE = 1, REX_INDEX = 2, REX_REG = 4, REX_WIDE = 8 };

struct decoding {
    uint8_t bytes[3 * X86_LONGEST]; /* With zeros after the code, so that only the end needs a check. */
    size_t at;
    unsigned rex;
    bool has_short_operand, has_short_address;
};

static int32_t take_number(struct decoding *decoding, size_t size)
{
    const uint8_t *bytes = decoding->bytes + decoding->at;
    int32_t number = 0;
    decoding->at += size;
    if (size == 1)
        return *bytes < 128 ? *bytes : *bytes - 256;
    memcpy(&number, bytes, size < sizeof number ? size : sizeof number);
    return number;
}

static void take_opcode(struct decoding *decoding, struct x86_instruction *instruction)
{
    const uint8_t *bytes = decoding->bytes;
    for (; decoding->at < X86_LONGEST && operands[0][bytes[decoding->at]] == 'p'; decoding->at++) {
        decoding->has_short_operand |= bytes[decoding->at] == 0x66;
        decoding->has_short_address |= bytes[decoding->at] == 0x67;
        instruction->has_segment |= bytes[decoding->at] == 0x64 || bytes[decoding->at] == 0x65;
    }
    if (bytes[decoding->at] >> 4 == 4)
        decoding->rex = bytes[decoding->at++];
    const uint8_t *first = bytes + decoding->at;
    if (*first == 0x0f) {
        instruction->map = first[1] == 0x38 ? 2 : first[1] == 0x3a ? 3 : 1;
        decoding->at += instruction->map == 1 ? 1 : 2;
    } else if (*first == 0xc5 || *first == 0xc4 || *first == 0x62) { /* VEX of two and three bytes; EVEX. */
        instruction->map = *first == 0xc5 ? 1 : first[1] & 7;
        decoding->at += *first == 0xc5 ? 2 : *first == 0xc4 ? 3 : 4;
    }
    instruction->opcode = bytes[decoding->at++];
}

static void take_modrm(struct decoding *decoding, struct x86_instruction *instruction)
{
    instruction->modrm_at = (uint8_t)decoding->at;
    unsigned modrm = decoding->bytes[decoding->at++];
    unsigned mode = modrm >> 6;
    unsigned base = modrm & 7;
    instruction->reg = (uint8_t)((modrm >> 3 & 7) | (decoding->rex & REX_REG ? 8 : 0));
    instruction->uses_memory = mode != 3;
    if (mode != 3 && base == X86_RSP) {
        unsigned sib = decoding->bytes[decoding->at++];
        base = sib & 7;
        instruction->has_index = (sib >> 3 & 7) != X86_RSP || (decoding->rex & REX_INDEX);
    } else if (mode == 0 && base == X86_RBP) {
        instruction->relative_at = (uint8_t)decoding->at;
    }
    bool has_base = mode != 0 || base != X86_RBP;
    instruction->base = has_base ? (uint8_t)(base | (decoding->rex & REX_BASE ? 8 : 0)) : X86_NO_REGISTER;
    instruction->displacement = take_number(decoding, mode == 1 ? 1 : mode == 2 || !has_base ? 4 : 0);
}

static size_t immediate_size(const struct decoding *decoding, char form, bool is_test)
{
    size_t usual = decoding->has_short_operand && !(decoding->rex & REX_WIDE) ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'z':
    case 'Z':
        return usual;
    case 'v':
        return decoding->rex & REX_WIDE ? 8 : usual;
    case 'o':
        return decoding->has_short_address ? 4 : 8;
    case 't':
    case 'T':
        return !is_test ? 0 : form == 't' ? 1 : usual;
    default:
        return 0;
    }
}

static enum x86_flow flow_of(const struct x86_instruction *instruction)
{
    unsigned opcode = (unsigned)instruction->map << 8 | instruction->opcode;
    unsigned extension = opcode == 0xff ? instruction->reg & 7 : 0;
    if (opcode == 0xe8 || extension == 2 || extension == 3)
        return X86_CALLS;
    if (opcode == 0xe9 || opcode == 0xeb || extension == 4 || extension == 5)
        return X86_JUMPS;
    if (instruction->is_direct)
        return X86_BRANCHES;
    if (opcode == 0xc3 || opcode == 0xc2)
        return X86_RETURNS;
    return opcode == 0xcc || opcode == 0xf4 || opcode == 0x10b ? X86_TRAPS : X86_GOES_ON;
}

bool x86_decode(const uint8_t *code, size_t size, struct x86_instruction *instruction)
{
    struct decoding decoding = { 0 };
    size = size < X86_LONGEST ? size : X86_LONGEST;
    memcpy(decoding.bytes, code, size);
    *instruction = (struct x86_instruction){ 0 };
    take_opcode(&decoding, instruction);
    const char *form = instruction->map < 2    ? &operands[instruction->map][instruction->opcode]
                       : instruction->map == 3 ? "B"
                                               : "m";
    instruction->is_wide = decoding.rex & REX_WIDE;
    instruction->base = (uint8_t)((instruction->opcode & 7) | (decoding.rex & REX_BASE ? 8 : 0));
    if (strchr("mBZtT", *form))
        take_modrm(&decoding, instruction);
    if (*form == 'r' || *form == 'R') {
        instruction->is_direct = true;
        instruction->relative_at = (uint8_t)decoding.at;
        instruction->displacement = take_number(&decoding, *form == 'r' ? 1 : 4);
    }
    instruction->immediate =
        take_number(&decoding, immediate_size(&decoding, *form, (instruction->reg & 7) < 2));
    instruction->length = (uint8_t)decoding.at;
    instruction->flow = (uint8_t)flow_of(instruction);
    return *form != 'x' && *form != 'p' && decoding.at <= size;
}
