#include "runtime/unwind/unindexed.h"

#include "freestanding/kernel.h"
#include "runtime/core/list.h"
#include "runtime/core/pages.h"
#include "runtime/libc/linked.h"
#include "runtime/loader/linking.h"

enum { LARGEST_SECTION = 256 << 20 };

struct indexed_function {
    uintptr_t start;
    const uint8_t *entry;
    const struct cfi_section *section;
};

struct unindexed_tables {
    struct cfi_section eh_frame, debug_frame;
    struct list functions; /* Sorted. */
};

static bool read_exactly(int file, void *buffer, size_t size, size_t offset)
{
    return kernel_read_at(file, buffer, size, offset) == (long)size;
}

static bool holds_same(int file, size_t offset, const void *memory, size_t size)
{
    char bytes[256];
    for (size_t done = 0, part; (part = lesser(sizeof bytes, size - done)); done += part)
        if (!read_exactly(file, bytes, part, offset + done) ||
            memcmp(bytes, (char *)memory + done, part) != 0)
            return false;
    return true;
}

/* The file may have been replaced since it was loaded. Its notes have the build id. */
static bool is_file_of(int file, const Elf64_Ehdr *header, const struct link_map *object)
{
    const Elf64_Phdr *segments = NULL;
    size_t count = linking_segments(object, &segments);
    bool is_same = count && holds_same(file, header->e_phoff, segments, count * sizeof *segments);
    for (const Elf64_Phdr *segment = segments; is_same && segment < segments + count; segment++)
        if (segment->p_type == PT_NOTE)
            is_same = holds_same(file, segment->p_offset, (void *)(object->l_addr + segment->p_vaddr),
                                 segment->p_filesz);
    return is_same;
}

static void index_section(struct unindexed_tables *tables, const struct cfi_section *section)
{
    struct range code;
    for (const uint8_t *entry = NULL; (entry = cfi_next_function(section, entry, &code));) {
        /* The linker leaves the entries of the functions that it drops, at address 0. */
        struct indexed_function *function =
            code.start != section->bias ? list_add(&tables->functions, sizeof *function) : NULL;
        if (function)
            *function = (struct indexed_function){ code.start, entry, section };
    }
}

static void take_section(struct unindexed_tables *tables, const struct module *module, int file,
                         const Elf64_Shdr *section, const char *name)
{
    uintptr_t bias = module->object->l_addr;
    uintptr_t address = bias + section->sh_addr;
    if (!section->sh_size || section->sh_size > LARGEST_SECTION || section->sh_type == SHT_NOBITS)
        return;
    if (!strcmp(name, ".eh_frame") && !tables->eh_frame.size && range_has(module->extent, address) &&
        section->sh_size <= module->extent.end - address && !cfi_is_indexed(module->unwind_table)) {
        tables->eh_frame =
            (struct cfi_section){ .start = (const uint8_t *)address, .size = section->sh_size };
        index_section(tables, &tables->eh_frame);
    } else if (!strcmp(name, ".debug_frame") && !(section->sh_flags & SHF_COMPRESSED)) {
        uint8_t *copy = pages_map(section->sh_size);
        if (!copy || !read_exactly(file, copy, section->sh_size, section->sh_offset))
            return;
        tables->debug_frame = (struct cfi_section){ copy, section->sh_size, bias, .is_debug_frame = true };
        index_section(tables, &tables->debug_frame);
    }
}

static void read_sections(struct unindexed_tables *tables, const struct module *module, int file)
{
    Elf64_Ehdr header;
    Elf64_Shdr names;
    Elf64_Shdr section;
    if (!read_exactly(file, &header, sizeof header, 0) || !is_file_of(file, &header, module->object) ||
        !read_exactly(file, &names, sizeof names, header.e_shoff + header.e_shstrndx * sizeof names))
        return;
    for (size_t i = 0; i < header.e_shnum; i++) {
        char name[16] = "";
        if (read_exactly(file, &section, sizeof section, header.e_shoff + i * sizeof section) &&
            kernel_read_at(file, name, sizeof name - 1, names.sh_offset + section.sh_name) > 0)
            take_section(tables, module, file, &section, name);
    }
}

/* That needs no descriptor. */
static void take_known_section(struct unindexed_tables *tables, const struct module *module)
{
    const struct range *known = linked.parts[PART_FRAMES].items;
    if (!known || !range_has(module->extent, known->start) || cfi_is_indexed(module->unwind_table))
        return;
    tables->eh_frame =
        (struct cfi_section){ .start = (const uint8_t *)known->start, .size = known->end - known->start };
    index_section(tables, &tables->eh_frame);
}

bool unindexed_find(const struct module *module, uintptr_t instruction, struct cfi_row *row)
{
    struct unindexed_tables **tables = module_unindexed_tables(module);
    if (!*tables && (*tables = pages_take(sizeof **tables))) {
        KEEP_ERRNO;
        take_known_section(*tables, module);
        int file = module_open_file(module);
        if (file >= 0)
            read_sections(*tables, module, file);
        kernel_close(file);
        list_sort(&(*tables)->functions, sizeof(struct indexed_function));
    }
    size_t rank =
        *tables ? list_rank(&(*tables)->functions, sizeof(struct indexed_function), instruction) : 0;
    if (!rank)
        return false;
    const struct indexed_function *function =
        (struct indexed_function *)(*tables)->functions.items + rank - 1;
    return cfi_evaluate(function->section, function->entry, instruction, row);
}
