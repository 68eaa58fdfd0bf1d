#include "symbols/elf_image.h"

#include "base/memory.h"

#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *build_id_in_hex(const unsigned char *bytes, size_t size)
{
    char *hex = xcalloc(2 * size + 1, 1);
    for (size_t i = 0; i < size; i++)
        snprintf(hex + 2 * i, 3, "%02x", bytes[i]);
    return hex;
}

static void read_section_headers(struct elf_image *image)
{
    image->code_start = UINT64_MAX;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header))
            continue;
        if (header.sh_type == SHT_SYMTAB)
            image->symtab = section;
        if (header.sh_type == SHT_DYNSYM)
            image->dynsym = section;
        if (header.sh_flags & SHF_EXECINSTR) {
            if (header.sh_addr < image->code_start)
                image->code_start = header.sh_addr;
            if (header.sh_addr + header.sh_size > image->code_end)
                image->code_end = header.sh_addr + header.sh_size;
        }
    }
}

struct elf_image *elf_image_open(const char *path, int descriptor)
{
    struct elf_image *image = xcalloc(1, sizeof *image);
    elf_version(EV_CURRENT);
    if (descriptor >= 0 ? mapping_from_descriptor(&image->mapping, descriptor)
                        : mapping_from_path(&image->mapping, path))
        image->elf = elf_memory((char *)image->mapping.bytes, image->mapping.size);

    GElf_Ehdr header;
    if (!image->elf || !gelf_getehdr(image->elf, &header)) {
        elf_image_close(image);
        return NULL;
    }
    image->path = xstrdup(path);
    image->big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
    read_section_headers(image);

    const void *build_id;
    ssize_t size = dwelf_elf_gnu_build_id(image->elf, &build_id);
    if (size > 0)
        image->build_id = build_id_in_hex(build_id, (size_t)size);
    return image;
}

void elf_image_close(struct elf_image *image)
{
    if (!image)
        return;
    elf_end(image->elf);
    mapping_close(&image->mapping);
    free(image->path);
    free(image->build_id);
    free(image);
}

bool elf_image_has_build_id(const struct elf_image *image, const char *build_id)
{
    return image->build_id && strcasecmp(image->build_id, build_id) == 0;
}

static bool is_debug_section(const char *found, const char *name)
{
    if (found[0] != '.')
        return false;
    found += found[1] == 'z' ? 2 : 1;
    return strncmp(found, "debug_", strlen("debug_")) == 0 && strcmp(found + strlen("debug_"), name) == 0;
}

Elf_Scn *elf_image_debug_section(const struct elf_image *image, const char *name)
{
    size_t names;
    if (elf_getshdrstrndx(image->elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS || header.sh_size == 0)
            continue;
        const char *found = elf_strptr(image->elf, names, header.sh_name);
        if (found && is_debug_section(found, name))
            return section;
    }
    return NULL;
}

bool elf_image_has_dwarf(const struct elf_image *image)
{
    return elf_image_debug_section(image, "info") && elf_image_debug_section(image, "line");
}
