#include "supervisor/inject/runtime_image.h"

#include <fcntl.h>
#include <gelf.h>

#include "base/error.h"
#include "base/scoped.h"
#include "ledger/injection.h"
#include "supervisor/patches/code_file.h"
#include "supervisor/supervisor.h"
#include "symbols/elf_image.h"

enum { PAGE = 4096 };

static bool lay_out(struct runtime_image *image, Elf *elf)
{
    size_t file_size;
    const char *file = elf_rawfile(elf, &file_size);
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_TLS && segment.p_memsz > INJECTED_THREAD_STORAGE)
            return false;
        if (segment.p_type != PT_LOAD)
            continue;
        if (segment.p_vaddr < image->filled || segment.p_offset + segment.p_filesz > file_size)
            return false;
        image->bytes = xreallocarray(image->bytes, segment.p_vaddr + segment.p_filesz + 1, 1);
        memset(image->bytes + image->filled, 0, segment.p_vaddr - image->filled);
        memcpy(image->bytes + segment.p_vaddr, file + segment.p_offset, segment.p_filesz);
        image->filled = segment.p_vaddr + segment.p_filesz;
        image->size = (segment.p_vaddr + segment.p_memsz + PAGE - 1) / PAGE * PAGE;
        if (segment.p_flags & PF_W && !image->data)
            image->data = segment.p_vaddr / PAGE * PAGE;
    }
    return image->data;
}

/* It refers to nothing outside itself. The one other kind of relocation numbers its thread-local storage. */
static bool find_pointers(struct runtime_image *image, const struct elf_image *file)
{
    Elf_Scn *section = elf_image_section(file, ".rela.dyn");
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Rela relocation;
    for (int i = 0; data && gelf_getrela(data, i, &relocation); i++) {
        if (GELF_R_TYPE(relocation.r_info) == R_X86_64_DTPMOD64)
            continue;
        if (GELF_R_TYPE(relocation.r_info) != R_X86_64_RELATIVE || relocation.r_offset < image->data ||
            relocation.r_offset + sizeof(uint64_t) > image->filled)
            return false;
        VECTOR_PUSH(&image->pointers,
                    (struct runtime_pointer){ relocation.r_offset, (uint64_t)relocation.r_addend });
    }
    return data;
}

struct error *runtime_image_load(struct runtime_image *image)
{
    *image = (struct runtime_image){ 0 };
    SCOPED(drop_memory) char *path = NULL;
    struct error *error = supervisor_find_library("libmemloupe-injected.so", &path);
    if (error)
        return error;
    SCOPED(close_descriptor) int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    SCOPED(drop_code_file) struct code_file *file = descriptor < 0 ? NULL : code_file_open(descriptor, false);
    const struct code_symbol *injection = file ? code_file_symbol(file, INJECTION_SYMBOL) : NULL;
    GElf_Ehdr header;
    if (!injection || injection->size != sizeof(struct injection) ||
        !gelf_getehdr(file->image->elf, &header) || !lay_out(image, file->image->elf) ||
        !find_pointers(image, file->image))
        return error_new("%s is damaged, or of another version", path);
    image->entry = header.e_entry;
    image->injection = injection->address;
    return NULL;
}

void drop_runtime_image(struct runtime_image *image)
{
    free(image->bytes);
    free(image->pointers.items);
}

void runtime_image_move_to(const struct runtime_image *image, uint64_t start)
{
    VECTOR_EACH (pointer, &image->pointers)
        memcpy(image->bytes + pointer->at, &(uint64_t){ start + pointer->to }, sizeof(uint64_t));
}
