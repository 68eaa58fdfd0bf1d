#include "runtime/loader/unexported.h"

#include "freestanding/kernel.h"
#include "runtime/loader/linking.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct image {
    const char *bytes;
    size_t size;
};

static const void *part(struct image image, size_t offset, size_t size)
{
    return offset <= image.size && size <= image.size - offset ? image.bytes + offset : NULL;
}

static void search_table(struct image image, const Elf64_Shdr *table, const Elf64_Shdr *strings,
                         const char *name, void **address)
{
    const Elf64_Sym *symbols = part(image, table->sh_offset, table->sh_size);
    const char *names = part(image, strings->sh_offset, strings->sh_size);
    size_t size = strlen(name) + 1;
    /* Local symbols, which are most, come first. */
    for (size_t i = table->sh_info; symbols && names && !*address && i < table->sh_size / sizeof *symbols;
         i++) {
        const Elf64_Sym *symbol = &symbols[i];
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
            symbol->st_name + size <= strings->sh_size && memcmp(names + symbol->st_name, name, size) == 0)
            *address = (void *)(_r_debug.r_map->l_addr + symbol->st_value);
    }
}

/* The count is 0 if they cannot be read. */
static const Elf64_Shdr *sections_of(struct image image, size_t *count)
{
    const Elf64_Ehdr *header = part(image, 0, sizeof *header);
    const Elf64_Shdr *sections =
        header ? part(image, header->e_shoff, header->e_shnum * sizeof *sections) : NULL;
    *count = sections ? header->e_shnum : 0;
    return sections;
}

static struct image map_program(void)
{
    int file = kernel_open("/proc/self/exe", O_RDONLY);
    struct stat status;
    long start = -1;
    if (file >= 0 && syscall(SYS_fstat, file, &status) == 0)
        start = syscall(SYS_mmap, NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, (off_t)0);
    kernel_close(file);
    return start == -1 ? (struct image){ 0 } : (struct image){ (const char *)start, (size_t)status.st_size };
}

static void unmap_program(struct image image)
{
    if (image.bytes)
        syscall(SYS_munmap, image.bytes, image.size);
}

void unexported_find(const char *const *names, void **addresses, size_t count)
{
    struct image image = map_program();
    size_t section_count;
    const Elf64_Shdr *sections = sections_of(image, &section_count);
    for (size_t i = 0; i < section_count; i++)
        if (sections[i].sh_type == SHT_SYMTAB && sections[i].sh_link < section_count)
            for (size_t wanted = 0; wanted < count; wanted++)
                search_table(image, &sections[i], &sections[sections[i].sh_link], names[wanted],
                             &addresses[wanted]);
    unmap_program(image);
}

/* In doubt it has. */
static bool has_section(struct image image, const char *name)
{
    size_t count;
    const Elf64_Shdr *sections = sections_of(image, &count);
    size_t names = count ? ((const Elf64_Ehdr *)image.bytes)->e_shstrndx : 0;
    bool has = names >= count;
    for (size_t i = 0; !has && i < count; i++) {
        const char *text = part(image, sections[names].sh_offset + sections[i].sh_name, strlen(name) + 1);
        has = text && memcmp(text, name, strlen(name) + 1) == 0;
    }
    return has;
}

bool unexported_lacks_section(const char *name)
{
    struct image image = map_program();
    bool lacks = !has_section(image, name);
    unmap_program(image);
    return lacks;
}

static bool table_has_any(struct image image, const Elf64_Shdr *table, const Elf64_Shdr *strings,
                          const char *const *wanted)
{
    const Elf64_Sym *symbols = part(image, table->sh_offset, table->sh_size);
    const char *names = part(image, strings->sh_offset, strings->sh_size);
    if (!symbols || !names || !strings->sh_size || names[strings->sh_size - 1])
        return false;
    for (const Elf64_Sym *symbol = symbols; symbol < symbols + table->sh_size / sizeof *symbols; symbol++) {
        if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF ||
            symbol->st_name + 3U > strings->sh_size)
            continue;
        const char *name = names + symbol->st_name;
        for (const char *const *each = wanted; *each; each++)
            if (name[2] == (*each)[2] && strcmp(name, *each) == 0)
                return true;
    }
    return false;
}

bool unexported_has_any(const char *const *functions, const char *section)
{
    struct image image = map_program();
    size_t count;
    const Elf64_Shdr *sections = sections_of(image, &count);
    bool has = count && has_section(image, section);
    for (size_t i = 0; !has && i < count; i++)
        if (sections[i].sh_type == SHT_SYMTAB && sections[i].sh_link < count)
            has = table_has_any(image, &sections[i], &sections[sections[i].sh_link], functions);
    unmap_program(image);
    return has;
}
