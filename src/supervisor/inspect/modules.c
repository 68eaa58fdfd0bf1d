#include "supervisor/inspect/modules.h"

#include "base/scoped.h"
#include "supervisor/image/catalog.h"
#include "supervisor/proc.h"
#include "symbols/elf_image.h"

#include <fcntl.h>
#include <inttypes.h>

enum { MOST_SEGMENTS = 64, LONGEST_NOTES = 1024 };

static char *build_id_in(const struct subject *subject, uint64_t address, const Elf64_Phdr *segment)
{
    unsigned char bytes[LONGEST_NOTES];
    struct byte_cursor notes = { .next = bytes, .left = segment->p_filesz };
    if (notes.left > sizeof bytes || !subject_read(subject, address, bytes, notes.left))
        return NULL;
    while (notes.left) {
        struct elf_note note = elf_take_note(&notes);
        if (note.type == NT_GNU_BUILD_ID && strcmp(note.name, "GNU") == 0 && note.contents.left)
            return build_id_in_hex(note.contents.next, note.contents.left);
    }
    return NULL;
}

/* The file may have been deleted, or be in another mount namespace. */
static int open_file(const struct subject *subject, const struct subject_region *region, bool is_program)
{
    if (!subject->tracee)
        return -1;
    int tid = subject->tracee->living_tid;
    SCOPED(drop_memory)
    char *mapped =
        is_program ? xasprintf("/proc/%d/exe", tid)
                   : xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, region->start, region->end);
    SCOPED(drop_memory) char *by_name = xasprintf("/proc/%d/root%s", tid, region->path);
    int file = open(mapped, O_RDONLY | O_CLOEXEC);
    return file >= 0 ? file : open(by_name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static bool read_module(const struct subject *subject, const struct subject_region *region,
                        struct catalog *catalog, struct subject_module *module)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    if (!subject_read(subject, region->start, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > MOST_SEGMENTS ||
        !subject_read(subject, region->start + header.e_phoff, segments, header.e_phnum * sizeof *segments))
        return false;
    *module = (struct subject_module){ region->start, .path = region->path,
                                       .is_program = strcmp(region->path, subject->program) == 0 };
    SCOPED(drop_memory) char *build_id = NULL;
    for (const Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++) {
        if (segment->p_type == PT_LOAD && !module->end)
            module->bias = region->start - (segment->p_vaddr - segment->p_offset);
        if (segment->p_type == PT_LOAD)
            module->end = module->bias + segment->p_vaddr + segment->p_memsz;
        if (segment->p_type == PT_TLS && segment->p_align)
            module->storage_size =
                (segment->p_memsz + segment->p_align - 1) / segment->p_align * segment->p_align;
        if (segment->p_type == PT_NOTE && !build_id)
            build_id = build_id_in(subject, module->bias + segment->p_vaddr, segment);
    }
    /* A file that is only being read is mapped in one piece. */
    const struct subject_region *next =
        region + 1 < subject->regions.items + subject->regions.count ? region + 1 : NULL;
    if (module->end <= module->start || !next || next->start >= module->end)
        return false;
    SCOPED(drop_memory) char *path = xstrdup(region->path);
    strip_deleted(path);
    SCOPED(close_descriptor) int file = open_file(subject, region, module->is_program);
    module->id = catalog_module(catalog, path, build_id, module->is_program, file);
    return true;
}

module_list modules_find(const struct subject *subject, struct catalog *catalog)
{
    module_list modules = { 0 };
    VECTOR_EACH (region, &subject->regions) {
        struct subject_module module;
        if (region->path && *region->path == '/' && !region->file_offset && !region->is_shared &&
            !text_starts_with(region->path, "/dev/") && !modules_number_at(&modules, region->start) &&
            read_module(subject, region, catalog, &module))
            VECTOR_PUSH(&modules, module);
    }
    return modules;
}

static int compare_with_module(const void *address, const void *item)
{
    const struct subject_module *module = item;
    return (*(const uint64_t *)address >= module->end) - (*(const uint64_t *)address < module->start);
}

uint32_t modules_number_at(const module_list *modules, uint64_t address)
{
    const struct subject_module *found = modules->count ? bsearch(&address, modules->items, modules->count,
                                                                  sizeof *modules->items, compare_with_module)
                                                        : NULL;
    return found ? (uint32_t)(found - modules->items) + 1 : 0;
}
