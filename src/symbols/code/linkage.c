#include "symbols/code/linkage.h"

#include "base/map.h"
#include "base/text.h"
#include "base/vector.h"

struct section {
    uint64_t address, size;
    const unsigned char *bytes;
    bool is_offset_table, has_stubs;
};

struct linkage {
    const struct elf_image *image;
    unsigned machine;
    VECTOR(struct section) sections;
    bool relocations_read;
    /* Linkers put the relative ones first and in order. A large library has 300,000, so they are searched in
     * place. */
    Elf_Data *ordered;
    int ordered_count;
    VECTOR(struct destination) relocations;
    struct map relocations_by_address; /* One more than an index. */
};

struct linkage *linkage_open(const struct elf_image *image)
{
    GElf_Ehdr file;
    size_t names;
    if (!gelf_getehdr(image->elf, &file) || image->big_endian || file.e_ident[EI_CLASS] != ELFCLASS64 ||
        (file.e_machine != EM_X86_64 && file.e_machine != EM_AARCH64) ||
        elf_getshdrstrndx(image->elf, &names) != 0)
        return NULL;
    struct linkage *linkage = xcalloc(1, sizeof *linkage);
    linkage->image = image;
    linkage->machine = file.e_machine;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC) ||
            header.sh_type == SHT_NOBITS || header.sh_offset > image->mapping.size ||
            header.sh_size > image->mapping.size - header.sh_offset)
            continue;
        const char *name = elf_strptr(image->elf, names, header.sh_name);
        VECTOR_PUSH(&linkage->sections,
                    (struct section){ header.sh_addr, header.sh_size, image->mapping.bytes + header.sh_offset,
                                      name && text_starts_with(name, ".got"),
                                      name && text_starts_with(name, ".plt") });
    }
    return linkage;
}

void linkage_close(struct linkage *linkage)
{
    if (!linkage)
        return;
    free(linkage->sections.items);
    free(linkage->relocations.items);
    map_clear(&linkage->relocations_by_address);
    free(linkage);
}

unsigned linkage_machine(const struct linkage *linkage)
{
    return linkage->machine;
}

static const struct section *section_at(const struct linkage *linkage, uint64_t address)
{
    VECTOR_EACH (section, &linkage->sections)
        if (address - section->address < section->size)
            return section;
    return NULL;
}

const unsigned char *linkage_bytes(const struct linkage *linkage, uint64_t address, size_t *size)
{
    const struct section *section = section_at(linkage, address);
    *size = section ? section->size - (address - section->address) : 0;
    return section ? section->bytes + (address - section->address) : NULL;
}

bool linkage_is_offset_table(const struct linkage *linkage, uint64_t address)
{
    const struct section *section = section_at(linkage, address);
    return section && section->is_offset_table;
}

/* They end at the thread pointer on x86-64, and follow its two words on AArch64. */
bool linkage_thread_local(const struct linkage *linkage, uint64_t distance, uint64_t *offset)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(linkage->image->elf, i, &header); i++) {
        if (header.p_type != PT_TLS || !header.p_align)
            continue;
        bool is_x86 = linkage->machine == EM_X86_64;
        uint64_t gap =
            ((is_x86 ? header.p_memsz : 16) + header.p_align - 1) / header.p_align * header.p_align;
        *offset = is_x86 ? distance + gap : distance - gap;
        return *offset < header.p_memsz;
    }
    return false;
}

/* 0 if the file has no such bytes. */
static uint64_t number_at(const struct linkage *linkage, uint64_t address, size_t size)
{
    size_t available;
    const unsigned char *bytes = linkage_bytes(linkage, address, &available);
    uint64_t number = 0;
    for (size_t i = bytes && available >= size ? size : 0; i-- > 0;)
        number = number << 8 | bytes[i];
    return number;
}

static bool is_relative(const GElf_Rela *entry)
{
    return GELF_R_TYPE(entry->r_info) == R_X86_64_RELATIVE ||
           GELF_R_TYPE(entry->r_info) == R_AARCH64_RELATIVE;
}

static int count_ordered(Elf_Data *data)
{
    int count = 0;
    GElf_Rela entry;
    for (uint64_t last = 0; gelf_getrela(data, count, &entry) && is_relative(&entry) && entry.r_offset > last;
         count++)
        last = entry.r_offset;
    return count;
}

static bool find_ordered(const struct linkage *linkage, uint64_t address, GElf_Rela *entry)
{
    for (int low = 0, high = linkage->ordered_count; low < high;) {
        int middle = low + (high - low) / 2;
        if (gelf_getrela(linkage->ordered, middle, entry)->r_offset == address)
            return true;
        if (entry->r_offset < address)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

static void read_relocations(struct linkage *linkage, Elf_Scn *section, const GElf_Shdr *header)
{
    Elf *elf = linkage->image->elf;
    Elf_Scn *table = elf_getscn(elf, header->sh_link);
    GElf_Shdr table_header = { 0 };
    Elf_Data *symbols = table && gelf_getshdr(table, &table_header) ? elf_getdata(table, NULL) : NULL;
    Elf_Data *data = elf_getdata(section, NULL);
    int first = 0;
    if (data && !linkage->ordered_count) {
        linkage->ordered = data;
        first = linkage->ordered_count = count_ordered(data);
    }
    GElf_Rela entry;
    for (int i = first; data && gelf_getrela(data, i, &entry); i++) {
        struct destination destination = { 0 };
        GElf_Sym symbol;
        if (is_relative(&entry)) {
            destination.address = (uint64_t)entry.r_addend;
        } else if (GELF_R_SYM(entry.r_info) && gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &symbol)) {
            destination.symbol = elf_strptr(elf, table_header.sh_link, symbol.st_name);
            if (symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC &&
                GELF_ST_TYPE(symbol.st_info) != STT_TLS)
                destination.address = symbol.st_value + (uint64_t)entry.r_addend;
        }
        VECTOR_PUSH(&linkage->relocations, destination);
        *map_slot(&linkage->relocations_by_address, entry.r_offset) = linkage->relocations.count;
    }
}

struct destination linkage_pointer(struct linkage *linkage, uint64_t address)
{
    for (Elf_Scn *section = NULL;
         !linkage->relocations_read && (section = elf_nextscn(linkage->image->elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA && (header.sh_flags & SHF_ALLOC))
            read_relocations(linkage, section, &header);
    }
    linkage->relocations_read = true;
    uint64_t known = map_get(&linkage->relocations_by_address, address);
    if (known)
        return linkage->relocations.items[known - 1];
    GElf_Rela entry;
    return (struct destination){ .address = find_ordered(linkage, address, &entry)
                                                ? (uint64_t)entry.r_addend
                                                : number_at(linkage, address, 8) };
}

static uint64_t sign_extended(uint64_t number, unsigned bits)
{
    uint64_t sign = UINT64_C(1) << (bits - 1);
    return ((number & (2 * sign - 1)) ^ sign) - sign;
}

/* [endbr64] [bnd] jmp *slot(%rip) */
static uint64_t x86_64_stub_slot(const struct linkage *linkage, uint64_t stub)
{
    stub += number_at(linkage, stub, 4) == 0xfa1e0ff3 ? 4 : 0;
    stub += number_at(linkage, stub, 1) == 0xf2;
    return number_at(linkage, stub, 2) == 0x25ff
               ? stub + 6 + sign_extended(number_at(linkage, stub + 2, 4), 32)
               : 0;
}

/* [bti c] adrp x16, page; ldr x17, [x16, offset] */
static uint64_t aarch64_stub_slot(const struct linkage *linkage, uint64_t stub)
{
    stub += number_at(linkage, stub, 4) == 0xd503245f ? 4 : 0;
    uint64_t page = number_at(linkage, stub, 4);
    uint64_t load = number_at(linkage, stub + 4, 4);
    if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return 0;
    uint64_t pages = sign_extended((page >> 5 & 0x7ffff) << 2 | (page >> 29 & 3), 21);
    return (stub & ~UINT64_C(0xfff)) + (pages << 12) + (load >> 10 & 0xfff) * 8;
}

struct destination linkage_follow(struct linkage *linkage, uint64_t target, bool target_is_slot)
{
    const struct section *section = section_at(linkage, target);
    if (!section)
        return (struct destination){ 0 };
    if (!target_is_slot && !section->has_stubs)
        return (struct destination){ .address = target };
    if (!target_is_slot)
        target = (linkage->machine == EM_X86_64 ? x86_64_stub_slot : aarch64_stub_slot)(linkage, target);
    /* Any other slot is a variable, which the program may have changed. */
    return linkage_is_offset_table(linkage, target) ? linkage_pointer(linkage, target)
                                                    : (struct destination){ 0 };
}

struct destination linkage_callee(struct linkage *linkage, uint64_t return_address)
{
    uint64_t last = number_at(linkage, return_address - 4, 4);
    if (linkage->machine == EM_AARCH64 && last >> 26 == 0x25)
        return linkage_follow(linkage, return_address - 4 + 4 * sign_extended(last, 26), false);
    uint64_t opcode = linkage->machine == EM_X86_64 ? number_at(linkage, return_address - 6, 2) : 0;
    if (opcode >> 8 == 0xe8 || opcode == 0x15ff)
        return linkage_follow(linkage, return_address + sign_extended(last, 32), opcode == 0x15ff);
    return (struct destination){ 0 };
}
