#include "made_recording.h"
#include "symbols/access/access.h"

#include <elf.h>

/* The value of a register, by its DWARF number. */
#define R(number) (((uint64_t)(number) + 1) * 0x1001000000)

/* The program counter is at the bar. */
static const struct example {
    unsigned machine;
    const char *before, *after;
    enum access_certainty certainty;
    uint64_t address;
    bool is_stream;
} examples[] = {
    /* add rax,[rdi+rsi*8+16] | ret */
    { EM_X86_64, "480344f710", "c3", ACCESS_EXACT, R(5) + 8 * R(4) + 16, false },
    /* lea rax,[rdi+8] | ret */
    { EM_X86_64, "488d4708", "c3", ACCESS_NONE, 0, false },
    /* mov rax,[rax+8] | ret */
    { EM_X86_64, "488b4008", "c3", ACCESS_STAND_IN, R(0) + 8, false },
    /* mov rax,rdi; 1: mov rax,[rax+8] | dec edx; jne 1b */
    { EM_X86_64, "4889f8488b4008", "ffca75f8", ACCESS_STAND_IN, R(0) + 8, false },
    /* mov eax,[rdi+rax*4] | ret */
    { EM_X86_64, "8b0487", "c3", ACCESS_NEAR, R(5), false },
    /* lea rax,[rdi+rsi*8]; mov rax,[rax] | ret */
    { EM_X86_64, "488d04f7488b00", "c3", ACCESS_EXACT, R(5) + 8 * R(4), false },
    /* shl rax,3; add rax,rdi; mov rax,[rax] | ret */
    { EM_X86_64, "48c1e0034801f8488b00", "c3", ACCESS_NEAR, R(5), false },
    /* 1: add rax,[rsi] | add rsi,8; cmp rsi,rdi; jne 1b */
    { EM_X86_64, "480306", "4883c6084839fe75f4", ACCESS_EXACT, R(4), true },
    /* 1: add rax,[rsi] | add rsi,4096; cmp rsi,rdi; jne 1b */
    { EM_X86_64, "480306", "4881c6001000004839fe75f1", ACCESS_EXACT, R(4), false },
    /* 1: add rax,[rdi+rax*1] | inc rsi; cmp rsi,rdi; jne 1b */
    { EM_X86_64, "48030407", "48ffc64839fe75f4", ACCESS_NEAR, R(5), false },
    /* 1: add rsi,8; cmp rax,[rsi] | jne 1b */
    { EM_X86_64, "4883c608483b06", "75f7", ACCESS_EXACT, R(4), false },
    /* 1: mov rax,[rbp-8]; add rax,[rbp-16]; movzx edx,byte ptr [rax] | add qword ptr [rbp-8],1; cmp qword ptr
       [rbp-8],99999; jbe 1b */
    { EM_X86_64, "488b45f8480345f00fb610", "488345f80148817df89f86010076e6", ACCESS_EXACT, R(0), true },
    /* ldr x0,[x1,x2,lsl #3] | ret */
    { EM_AARCH64, "207862f8", "c0035fd6", ACCESS_EXACT, R(1) + 8 * R(2), false },
    /* strb w0,[x1,w2,uxtw] | ret */
    { EM_AARCH64, "20482238", "c0035fd6", ACCESS_EXACT, R(1) + (uint32_t)R(2), false },
    /* ldp x0,x3,[x1,#16]! | ret */
    { EM_AARCH64, "200cc1a9", "c0035fd6", ACCESS_EXACT, R(1), false },
    /* ldr x0,[x0,#8] | ret */
    { EM_AARCH64, "000440f9", "c0035fd6", ACCESS_STAND_IN, R(0) + 8, false },
    /* ldr w2,[x1,x2,lsl #2] | ret */
    { EM_AARCH64, "227862b8", "c0035fd6", ACCESS_NEAR, R(1), false },
    /* add x0,x1,#8 | ret */
    { EM_AARCH64, "20200091", "c0035fd6", ACCESS_NONE, 0, false },
    /* 1: ldr x3,[x1],#8 | add x0,x0,x3; cmp x1,x2; b.ne 1b */
    { EM_AARCH64, "238440f8", "0000038b3f0002eba1ffff54", ACCESS_EXACT, R(1) - 8, true },
    /* 1: ldr q0,[x1,x4] | add x4,x4,#16; subs x2,x2,#1; b.ne 1b */
    { EM_AARCH64, "2068e43c", "84400091420400f1a1ffff54", ACCESS_EXACT, R(1) + R(4), true },
    /* 1: ldr x3,[x1,x4,lsl #3] | eor x4,x4,x3; subs x2,x2,#1; b.ne 1b */
    { EM_AARCH64, "237864f8", "840003ca420400f1a1ffff54", ACCESS_EXACT, R(1) + 8 * R(4), false },
};

static size_t add_bytes(unsigned char *code, const char *hex)
{
    for (size_t i = 0; hex[2 * i]; i++)
        code[i] = (unsigned char)strtoul((char[]){ hex[2 * i], hex[2 * i + 1], '\0' }, NULL, 16);
    return strlen(hex) / 2;
}

static void finds_the_address_and_the_stream(void **state)
{
    (void)state;
    uint64_t registers[32];
    for (size_t i = 0; i < COUNT_OF(registers); i++)
        registers[i] = R(i);
    for (const struct example *example = examples; example < examples + COUNT_OF(examples); example++) {
        unsigned char code[128];
        size_t before = add_bytes(code, example->before);
        size_t after = add_bytes(code + before, example->after);
        struct neighbourhood *around = neighbourhood_decode(example->machine, code, before, after, 0x1000);
        struct access access = access_find(around, registers);
        neighbourhood_free(around);
        if (access.certainty != example->certainty || access.is_stream != example->is_stream ||
            (access.address ? access.address : access.other_address) != example->address)
            fail_msg("%s: certainty %d, stream %d, address %llx", example->before, access.certainty,
                     access.is_stream, (unsigned long long)access.address);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(finds_the_address_and_the_stream) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
