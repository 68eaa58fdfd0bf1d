#include "placement/modules.h"

#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

struct search {
    struct loaded_modules *loaded;
    const struct plan *plan;
};

static bool has_build_id(const struct dl_phdr_info *object, const char *wanted)
{
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum;
         segment++) {
        size_t unit = segment->p_align == 8 ? 8 : 4;
        const char *notes = (const char *)(object->dlpi_addr + segment->p_vaddr);
        for (size_t at = 0; segment->p_type == PT_NOTE && at + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
            const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)(notes + at);
            size_t content = (at + sizeof *note + note->n_namesz + unit - 1) & -unit;
            at = (content + note->n_descsz + unit - 1) & -unit;
            if (note->n_type != NT_GNU_BUILD_ID || note->n_namesz != sizeof "GNU")
                continue;
            bool agrees = 2 * (size_t)note->n_descsz == strlen(wanted);
            for (size_t i = 0; agrees && wanted[i]; i++)
                agrees = wanted[i] ==
                         "0123456789abcdef"[(unsigned char)notes[content + i / 2] >> (i % 2 ? 0 : 4) & 15];
            return agrees;
        }
    }
    return false;
}

static int look_at(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    const struct search *search = context;
    const char *path = *object->dlpi_name ? object->dlpi_name : (const char *)getauxval(AT_EXECFN);
    const char *name = !path ? "" : strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    search->loaded->under_memloupe |=
        strcmp(name, "libmemloupe.so") == 0 || strcmp(name, "libmemloupe-sampling.so") == 0;
    for (unsigned i = 0; i < search->plan->module_count; i++) {
        const struct plan_module *module = &search->plan->modules[i];
        bool has_name = strcmp(name, module->name) == 0;
        if (*module->build_id ? has_build_id(object, module->build_id) : has_name) {
            search->loaded->biases[i] = object->dlpi_addr;
            search->loaded->is_loaded[i] = true;
        } else if (has_name) {
            search->loaded->other_build = module->name;
        }
    }
    return 0;
}

void modules_find(struct loaded_modules *loaded, const struct plan *plan)
{
    dl_iterate_phdr(look_at, &(struct search){ loaded, plan });
    bool missing = false;
    for (unsigned i = 0; i < plan->module_count; i++)
        missing |= !loaded->is_loaded[i];
    loaded->some_are_missing = missing;
}

static bool read_at(int file, void *bytes, size_t size, uint64_t offset)
{
    return pread(file, bytes, size, (off_t)offset) == (ssize_t)size;
}

static int note_program(struct dl_phdr_info *object, size_t size, void *program)
{
    (void)size;
    *(struct dl_phdr_info *)program =
        (struct dl_phdr_info){ .dlpi_addr = object->dlpi_addr, .dlpi_phnum = object->dlpi_phnum };
    return 1;
}

void modules_each_fast_section(void (*visit)(char *start, size_t size, int protection))
{
    struct dl_phdr_info program = { 0 };
    dl_iterate_phdr(note_program, &program);
    int file = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    ElfW(Ehdr) header;
    ElfW(Shdr) names, section;
    /* When the loader is run as the program, that file is the loader's. */
    bool is_read = read_at(file, &header, sizeof header, 0) && header.e_phnum == program.dlpi_phnum &&
                   read_at(file, &names, sizeof names, header.e_shoff + header.e_shstrndx * sizeof names);
    for (size_t i = 0; is_read && i < header.e_shnum &&
                       read_at(file, &section, sizeof section, header.e_shoff + i * sizeof section);
         i++) {
        char name[sizeof ".fast_text"];
        if (read_at(file, name, sizeof name, names.sh_offset + section.sh_name) && section.sh_size &&
            (section.sh_flags & SHF_ALLOC) &&
            (memcmp(name, ".fast_text", sizeof name) == 0 || memcmp(name, ".fast_data", sizeof name) == 0))
            visit((char *)(program.dlpi_addr + section.sh_addr), section.sh_size,
                  PROT_READ | (section.sh_flags & SHF_WRITE ? PROT_WRITE : 0) |
                      (section.sh_flags & SHF_EXECINSTR ? PROT_EXEC : 0));
    }
    close(file);
}
