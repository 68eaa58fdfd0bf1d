#include "symbols/made_elf.h"

#include "base/scoped.h"
#include "base/text.h"

#include <sys/mman.h>

static bool add_section(Elf *elf, size_t name, GElf_Word type, const void *bytes, size_t size)
{
    Elf_Scn *section = elf_newscn(elf);
    Elf_Data *data = elf_newdata(section);
    if (!data)
        return false;
    *data = (Elf_Data){
        .d_buf = (void *)bytes, .d_type = ELF_T_BYTE, .d_version = EV_CURRENT, .d_size = size, .d_align = 1
    };
    return gelf_update_shdr(section, &(GElf_Shdr){ .sh_name = (GElf_Word)name, .sh_type = type });
}

static bool write_sections(Elf *elf, const struct elf_image *model, const struct made_section *sections,
                           size_t count)
{
    GElf_Ehdr models;
    if (!gelf_getehdr(model->elf, &models) || !gelf_newehdr(elf, gelf_getclass(model->elf)))
        return false;
    GElf_Ehdr header = {
        .e_type = ET_REL, .e_machine = models.e_machine, .e_version = EV_CURRENT, .e_shstrndx = 1
    };
    memcpy(header.e_ident, models.e_ident, sizeof header.e_ident);
    SCOPED(drop_text) struct text names = { 0 };
    text_add_bytes(&names, "", 1);
    for (const struct made_section *section = sections; section < sections + count; section++) {
        if (!section->contents.left)
            continue;
        if (!add_section(elf, names.length, SHT_PROGBITS, section->contents.next,
                         section->is_lent ? 1 : section->contents.left))
            return false;
        text_format(&names, ".debug_%s", section->name);
        text_add_bytes(&names, "", 1);
        header.e_shstrndx++;
    }
    return add_section(elf, 0, SHT_STRTAB, names.bytes, names.length) && gelf_update_ehdr(elf, &header) &&
           elf_update(elf, ELF_C_WRITE) > 0;
}

int made_elf_write(const struct elf_image *model, const struct made_section *sections, size_t count)
{
    int descriptor = memfd_create("memloupe-dwarf", MFD_CLOEXEC);
    if (descriptor < 0)
        return -1;
    Elf *elf = elf_begin(descriptor, ELF_C_WRITE, NULL);
    bool is_written = elf && write_sections(elf, model, sections, count);
    elf_end(elf);
    if (!is_written)
        close(descriptor);
    return is_written ? descriptor : -1;
}

void made_elf_lend(Elf *elf, const struct made_section *sections, size_t count)
{
    size_t number = 0;
    for (const struct made_section *section = sections; section < sections + count; section++) {
        Elf_Data *data = section->contents.left ? elf_getdata(elf_getscn(elf, ++number), NULL) : NULL;
        if (data && section->is_lent) {
            data->d_buf = (void *)section->contents.next;
            data->d_size = section->contents.left;
        }
    }
}
