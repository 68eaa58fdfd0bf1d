/* Capstone is loaded on first use: relocating it takes longer than a short run does. */
#include "symbols/code/translate.h"

#include <dlfcn.h>
#include <elf.h>

#define QUOTED(text) #text
#define LIBRARY_NAME(version) "libcapstone.so." QUOTED(version)

static struct {
    bool tried, is_loaded;
    __typeof__(cs_open) *open;
    __typeof__(cs_option) *option;
    __typeof__(cs_malloc) *allocate;
    __typeof__(cs_disasm_iter) *next;
    __typeof__(cs_regs_access) *registers;
} capstone;

struct decoder {
    csh handle;
    cs_insn *instruction;
};

static bool load_capstone(void)
{
    void *library = capstone.tried ? NULL : dlopen(LIBRARY_NAME(CS_API_MAJOR), RTLD_LAZY);
    capstone.tried = true;
    if (library) {
        capstone.open = dlsym(library, "cs_open");
        capstone.option = dlsym(library, "cs_option");
        capstone.allocate = dlsym(library, "cs_malloc");
        capstone.next = dlsym(library, "cs_disasm_iter");
        capstone.registers = dlsym(library, "cs_regs_access");
        capstone.is_loaded =
            capstone.open && capstone.option && capstone.allocate && capstone.next && capstone.registers;
    }
    return capstone.is_loaded;
}

bool decoder_is_missing(void)
{
    return capstone.tried && !capstone.is_loaded;
}

static const struct decoder *decoder_for(bool is_x86)
{
    static struct decoder decoders[2];
    struct decoder *decoder = &decoders[is_x86];
    if (!decoder->handle && load_capstone() &&
        capstone.open(is_x86 ? CS_ARCH_X86 : CS_ARCH_ARM64, is_x86 ? CS_MODE_64 : CS_MODE_ARM,
                      &decoder->handle) == CS_ERR_OK) {
        capstone.option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
        decoder->instruction = capstone.allocate(decoder->handle);
    }
    return decoder->instruction ? decoder : NULL;
}

const struct convention *convention_of(unsigned machine)
{
    static const struct convention x86_64 = { .arguments = { 5, 4, 1, 2, 8, 9 },
                                              .argument_count = 6,
                                              .second_result = 1,
                                              .result_address = 5,
                                              .stack_pointer = 7,
                                              .frame_pointer = 6,
                                              .preserved = 0xf0c8,
                                              .pushed_size = 8 };
    static const struct convention aarch64 = { .arguments = { 0, 1, 2, 3, 4, 5, 6, 7 },
                                               .argument_count = 8,
                                               .second_result = 1,
                                               .result_address = 8,
                                               .stack_pointer = 31,
                                               .frame_pointer = 29,
                                               .preserved = 0xbff80000 };
    return machine == EM_X86_64 ? &x86_64 : machine == EM_AARCH64 ? &aarch64 : NULL;
}

bool listing_decode(struct listing *listing, unsigned machine, const unsigned char *bytes, size_t size,
                    uint64_t address)
{
    bool is_x86 = machine == EM_X86_64;
    const struct decoder *decoder = decoder_for(is_x86);
    while (decoder && size > 0) {
        struct translation translation = {
            .source = decoder->instruction,
            .listing = listing,
            .result = { .address = address, .first_step = (uint32_t)listing->steps.count },
        };
        if (capstone.next(decoder->handle, &bytes, &size, &address, decoder->instruction)) {
            cs_regs read;
            cs_regs written;
            uint8_t read_count;
            uint8_t written_count = 0;
            capstone.registers(decoder->handle, decoder->instruction, read, &read_count, written,
                               &written_count);
            translation.written = written;
            translation.written_count = written_count;
            translation.result.size = (uint8_t)decoder->instruction->size;
            (is_x86 ? translate_x86_64 : translate_aarch64)(&translation);
        } else if (!is_x86 && size >= 4) {
            /* Newer than Capstone. Most instructions write the register in their lowest bits. */
            if ((bytes[0] & 31) != 31)
                emit_unknown(&translation, bytes[0] & 31);
            translation.result.size = 4;
            translation.result.sets_flags = true;
            bytes += 4;
            size -= 4;
            address += 4;
        } else {
            break;
        }
        VECTOR_PUSH(&listing->instructions, translation.result);
    }
    return decoder;
}

const cs_insn *decode_one(unsigned machine, const unsigned char *bytes, size_t size, uint64_t address,
                          cs_regs written, uint8_t *written_count)
{
    const struct decoder *decoder = decoder_for(machine == EM_X86_64);
    if (!decoder || !capstone.next(decoder->handle, &bytes, &size, &address, decoder->instruction))
        return NULL;
    cs_regs read;
    uint8_t read_count;
    *written_count = 0;
    capstone.registers(decoder->handle, decoder->instruction, read, &read_count, written, written_count);
    return decoder->instruction;
}
