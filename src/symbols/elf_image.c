#include "symbols/elf_image.h"

#include "base/memory.h"
#include "symbols/decompress.h"

#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ELFCOMPRESS_ZSTD, which older headers lack. */
enum { COMPRESSED_WITH_ZSTD = 2 };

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

/* Takes over an image that has only its `elf`, which may be NULL. */
static struct elf_image *finish_opening(struct elf_image *image, const char *path)
{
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

struct elf_image *elf_image_open(const char *path, int descriptor)
{
    struct elf_image *image = xcalloc(1, sizeof *image);
    elf_version(EV_CURRENT);
    if (descriptor >= 0 ? mapping_from_descriptor(&image->mapping, descriptor)
                        : mapping_from_path(&image->mapping, path))
        image->elf = elf_memory((char *)image->mapping.bytes, image->mapping.size);
    return finish_opening(image, path);
}

struct elf_image *elf_image_open_embedded(const struct elf_image *outer)
{
    Elf_Data *data = elf_getdata(elf_image_section(outer, ".gnu_debugdata"), NULL);
    size_t size;
    char *bytes = data && data->d_buf ? decompress_xz(data->d_buf, data->d_size, &size) : NULL;
    if (!bytes)
        return NULL;
    struct elf_image *image = xcalloc(1, sizeof *image);
    VECTOR_PUSH(&image->buffers, bytes);
    image->elf = elf_memory(bytes, size);
    return finish_opening(image, outer->path);
}

void elf_image_close(struct elf_image *image)
{
    if (!image)
        return;
    elf_end(image->elf);
    mapping_close(&image->mapping);
    VECTOR_EACH (buffer, &image->buffers)
        free(*buffer);
    free(image->buffers.items);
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

static bool is_section(const char *found, const char *name)
{
    return strcmp(found, name) == 0;
}

static Elf_Scn *find_section(const struct elf_image *image, const char *name,
                             bool (*matches)(const char *found, const char *name))
{
    size_t names;
    if (elf_getshdrstrndx(image->elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS || header.sh_size == 0)
            continue;
        const char *found = elf_strptr(image->elf, names, header.sh_name);
        if (found && !(header.sh_flags & SHF_GROUP) && matches(found, name))
            return section;
    }
    return NULL;
}

Elf_Scn *elf_image_debug_section(const struct elf_image *image, const char *name)
{
    return find_section(image, name, is_debug_section);
}

Elf_Scn *elf_image_section(const struct elf_image *image, const char *name)
{
    return find_section(image, name, is_section);
}

/* libelf hands out the same Elf_Data each time, so libdw finds what is put there. */
static bool inflate_zstd(struct elf_image *image, Elf_Scn *section, GElf_Shdr header, size_t inflated_size)
{
    size_t skipped = gelf_fsize(image->elf, ELF_T_CHDR, 1, EV_CURRENT);
    Elf_Data *raw = elf_rawdata(section, NULL);
    Elf_Data *data = elf_getdata(section, NULL);
    void *inflated = raw && data && raw->d_size > skipped
                         ? decompress_zstd((char *)raw->d_buf + skipped, raw->d_size - skipped, inflated_size)
                         : NULL;
    if (!inflated)
        return false;
    VECTOR_PUSH(&image->buffers, inflated);
    data->d_buf = inflated;
    data->d_size = inflated_size;
    data->d_type = ELF_T_BYTE;
    header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    return gelf_update_shdr(section, &header);
}

bool elf_image_inflate(struct elf_image *image)
{
    bool is_readable = true;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        GElf_Shdr header;
        GElf_Chdr format;
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_COMPRESSED) ||
            !gelf_getchdr(section, &format))
            continue;
        is_readable &= format.ch_type == COMPRESSED_WITH_ZSTD
                           ? inflate_zstd(image, section, header, format.ch_size)
                           : format.ch_type == ELFCOMPRESS_ZLIB;
    }
    return is_readable;
}

struct byte_cursor elf_image_debug_contents(const struct elf_image *image, const char *name)
{
    Elf_Scn *section = elf_image_debug_section(image, name);
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) ||
        (header.sh_flags & SHF_COMPRESSED && elf_compress(section, 0, 0) < 0))
        return (struct byte_cursor){ 0 };
    Elf_Data *data = elf_getdata(section, NULL);
    if (!data || !data->d_buf)
        return (struct byte_cursor){ 0 };
    return (struct byte_cursor){ .next = data->d_buf, .left = data->d_size, .big_endian = image->big_endian };
}

bool elf_image_has_dwarf(const struct elf_image *image)
{
    return elf_image_debug_section(image, "info") && elf_image_debug_section(image, "line");
}

struct elf_note elf_take_note(struct byte_cursor *notes)
{
    uint64_t name_size = cursor_integer(notes, 4);
    uint64_t size = cursor_integer(notes, 4);
    struct elf_note note = { .type = cursor_integer(notes, 4) };
    struct byte_cursor name = cursor_take(notes, (name_size + 3) / 4 * 4);
    note.name = cursor_string(&name);
    note.contents = cursor_take(notes, size);
    note.type = notes->failed ? 0 : note.type;
    cursor_take(notes, -size % 4);
    return note;
}
