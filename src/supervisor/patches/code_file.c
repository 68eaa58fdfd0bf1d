#include "supervisor/patches/code_file.h"

#include <gelf.h>
#include <limits.h>
#include <stdlib.h>

#include "base/scoped.h"
#include "freestanding/kernel.h"
#include "freestanding/wildcard.h"
#include "symbols/debug_search.h"
#include "symbols/elf_image.h"

/* A name is looked up by its start, since those of C++ are long and many. */
enum { HASHED_LENGTH = 256 };

static uint64_t key_of(const char *name)
{
    uint64_t key = 0;
    for (size_t left = strnlen(name, HASHED_LENGTH), part; left; left -= part, name += part) {
        uint64_t word = 0;
        part = left < sizeof word ? left : sizeof word;
        memcpy(&word, name, part);
        key = hash_step(key, word);
    }
    return key;
}

/* Calls for which it returns false end the walk. Returns whether one did. */
typedef bool symbol_visitor(void *context, const GElf_Sym *symbol, const char *name, size_t index);

static bool each_symbol(Elf *elf, Elf_Scn *table, symbol_visitor *visit, void *context)
{
    GElf_Shdr header;
    Elf_Data *symbols = table && gelf_getshdr(table, &header) ? elf_getdata(table, NULL) : NULL;
    Elf_Data *names = symbols ? elf_getdata(elf_getscn(elf, header.sh_link), NULL) : NULL;
    if (!names || !names->d_buf || !names->d_size || ((const char *)names->d_buf)[names->d_size - 1])
        return false;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++)
        if (symbol.st_name < names->d_size &&
            !visit(context, &symbol, (const char *)names->d_buf + symbol.st_name, (size_t)i))
            return true;
    return false;
}

struct reading {
    struct code_file *file;
    uint64_t storage_size; /* An executable's storage ends at the thread pointer. */
    bool are_exported;
};

static bool add_symbol(void *context, const GElf_Sym *symbol, const char *name, size_t index)
{
    (void)index;
    const struct reading *reading = context;
    struct code_file *file = reading->file;
    int type = GELF_ST_TYPE(symbol->st_info);
    if (symbol->st_shndx == SHN_UNDEF || (type != STT_FUNC && type != STT_OBJECT && type != STT_TLS))
        return true;
    struct code_symbol added = { name, symbol->st_value - (type == STT_TLS ? reading->storage_size : 0),
                                 symbol->st_size,
                                 type == STT_FUNC     ? CODE_FUNCTION
                                 : type == STT_OBJECT ? CODE_VARIABLE
                                                      : CODE_THREAD_VARIABLE,
                                 reading->are_exported };
    VECTOR_PUSH(&file->symbols, added);
    /* Global symbols come after local ones. */
    uint64_t *slot = map_slot(&file->by_name, key_of(name));
    if (!*slot || !file->symbols.items[*slot - 1].is_exported)
        *slot = file->symbols.count;
    return true;
}

/* Returns the size of its thread-local storage, as laid out. */
static uint64_t read_segments(struct code_file *file)
{
    size_t size = 0;
    const char *contents = elf_rawfile(file->image->elf, &size);
    uint64_t storage_size = 0;
    GElf_Phdr segment;
    for (int i = 0; contents && gelf_getphdr(file->image->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X && segment.p_offset <= size &&
            segment.p_filesz <= size - segment.p_offset)
            VECTOR_PUSH(&file->segments,
                        (struct code_segment){ segment.p_vaddr, segment.p_filesz,
                                               (const uint8_t *)contents + segment.p_offset });
        if (segment.p_type == PT_TLS && segment.p_align)
            storage_size = segment.p_memsz + (-(segment.p_vaddr + segment.p_memsz) & (segment.p_align - 1));
    }
    return storage_size;
}

struct code_file *code_file_open(int descriptor, bool all_symbols)
{
    char path[PATH_MAX];
    SCOPED(drop_memory) char *link = xasprintf("/proc/self/fd/%d", descriptor);
    kernel_read_link(link, path, sizeof path);
    struct elf_image *image = elf_image_open(path, descriptor);
    if (!image)
        return NULL;
    struct code_file *file = xcalloc(1, sizeof *file);
    file->image = image;
    GElf_Ehdr header;
    file->is_x86 = gelf_getehdr(image->elf, &header) && header.e_machine == EM_X86_64;
    struct reading reading = { file, read_segments(file), true };
    each_symbol(image->elf, image->dynsym, add_symbol, &reading);
    if (all_symbols && !image->symtab)
        file->debug = search_debug_file(image, image->build_id, NULL);
    const struct elf_image *full = file->debug ? file->debug : image;
    file->is_stripped = !full->symtab;
    reading.are_exported = false;
    if (all_symbols)
        each_symbol(full->elf, full->symtab, add_symbol, &reading);
    return file;
}

void drop_code_file(struct code_file **file)
{
    if (!*file)
        return;
    elf_image_close((*file)->image);
    elf_image_close((*file)->debug);
    free((*file)->symbols.items);
    free((*file)->segments.items);
    map_clear(&(*file)->by_name);
    free(TAKE(*file));
}

const struct code_symbol *code_file_symbol(const struct code_file *file, const char *name)
{
    uint64_t number = map_get(&file->by_name, key_of(name));
    const struct code_symbol *symbol = number ? &file->symbols.items[number - 1] : NULL;
    return symbol && strcmp(symbol->name, name) == 0 ? symbol : NULL;
}

const struct code_symbol *code_file_function(const struct code_file *file, const char *name)
{
    const struct code_symbol *symbol = code_file_symbol(file, name);
    return symbol && symbol->kind == CODE_FUNCTION ? symbol : NULL;
}

const struct code_symbol *code_file_function_at(const struct code_file *file, uint64_t address)
{
    VECTOR_EACH (symbol, &file->symbols)
        if (symbol->kind == CODE_FUNCTION &&
            (address - symbol->address < symbol->size || address == symbol->address))
            return symbol;
    return NULL;
}

const uint8_t *code_file_bytes(const struct code_file *file, uint64_t address, size_t *size)
{
    VECTOR_EACH (segment, &file->segments) {
        if (address - segment->address < segment->size) {
            *size = segment->size - (address - segment->address);
            return segment->bytes + (address - segment->address);
        }
    }
    return NULL;
}

bool code_file_decode(const struct code_file *file, uint64_t address, struct x86_instruction *instruction)
{
    size_t size;
    const uint8_t *code = code_file_bytes(file, address, &size);
    return code && x86_decode(code, size, instruction);
}

uint64_t code_file_skip_landing(const struct code_file *file, uint64_t address)
{
    static const uint8_t landing[] = { 0xf3, 0x0f, 0x1e, 0xfa };
    size_t size;
    const uint8_t *code = code_file_bytes(file, address, &size);
    return address +
           (code && size >= sizeof landing && !memcmp(code, landing, sizeof landing) ? sizeof landing : 0);
}

struct import {
    size_t index;
    const char *name;
};

static bool name_import(void *context, const GElf_Sym *symbol, const char *name, size_t index)
{
    (void)symbol;
    struct import *import = context;
    import->name = name;
    return index != import->index;
}

const char *code_file_import_in(const struct code_file *file, uint64_t slot)
{
    Elf *elf = file->image->elf;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        Elf_Data *data =
            gelf_getshdr(section, &header) && header.sh_type == SHT_RELA ? elf_getdata(section, NULL) : NULL;
        GElf_Rela relocation;
        for (int i = 0; data && gelf_getrela(data, i, &relocation); i++) {
            struct import import = { GELF_R_SYM(relocation.r_info), NULL };
            if (relocation.r_offset == slot && import.index)
                return each_symbol(elf, file->image->dynsym, name_import, &import) ? import.name : NULL;
        }
    }
    return NULL;
}

static bool is_other_import(void *wanted, const GElf_Sym *symbol, const char *name, size_t index)
{
    (void)index;
    return symbol->st_shndx != SHN_UNDEF || strcmp(name, wanted) != 0;
}

bool code_file_imports(const struct code_file *file, const char *name)
{
    return each_symbol(file->image->elf, file->image->dynsym, is_other_import, (void *)name);
}

struct code_segment code_file_section(const struct code_file *file, const char *name)
{
    Elf_Scn *section = elf_image_section(file->image, name);
    GElf_Shdr header;
    Elf_Data *data = section && gelf_getshdr(section, &header) ? elf_rawdata(section, NULL) : NULL;
    return data && data->d_buf ? (struct code_segment){ header.sh_addr, data->d_size, data->d_buf }
                               : (struct code_segment){ 0 };
}

bool name_is_among(const char *name, const char *patterns)
{
    for (const char *end; *patterns; patterns = end + (*end != '\0')) {
        end = strchrnul(patterns, ' ');
        if ((*patterns == *name || *patterns == '*') &&
            wildcard_matches(patterns, end, '\0', name, name + strlen(name)))
            return true;
    }
    return false;
}
