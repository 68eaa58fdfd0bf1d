#include "symbols/endings.h"

#include "base/memory.h"
#include "base/scoped.h"
#include "base/text.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>

static const char *const exec_functions[] = { "execl",    "execle", "execlp",  "execv",   "execve",
                                              "execveat", "execvp", "execvpe", "fexecve", NULL };
/* A library in a namespace of its own has another libc, and so another `exit`. */
static const char *const escaping_functions[] = { "dlmopen", "seccomp_load", NULL };

struct code_bytes {
    const char *bytes;
    size_t size;
};

/* clang-format off */
#define CODE(literal) { literal, sizeof(literal) - 1 }
/* clang-format on */

/* Two pieces of machine code that, close together, give a system call away. */
static const struct telltale {
    unsigned machine;
    const char *import; /* The function that makes the call; NULL if the code itself does. */
    struct code_bytes one, other;
} telltales[] = {
    /* The number of exit_group or exit, and `syscall`. */
    { EM_X86_64, NULL, CODE("\xe7\0\0\0"), CODE("\x0f\x05") },
    { EM_X86_64, NULL, CODE("\xb8\x3c\0\0\0"), CODE("\x0f\x05") },
    { EM_X86_64, NULL, CODE("\xc7\xc0\x3c\0\0\0"), CODE("\x0f\x05") },
    /* PR_SET_SECCOMP in edi and a mode in esi; the number of seccomp in edi, and a call. */
    { EM_X86_64, "prctl", CODE("\xbf\x16\0\0\0"), CODE("\xbe\x01\0\0\0") },
    { EM_X86_64, "prctl", CODE("\xbf\x16\0\0\0"), CODE("\xbe\x02\0\0\0") },
    { EM_X86_64, "syscall", CODE("\xbf\x3d\x01\0\0"), CODE("\xe8") },
    /* The same, by the first three bytes of each `mov`, which do not depend on the register's width. */
    { EM_AARCH64, NULL, CODE("\xc8\x0b\x80"), CODE("\x01\0\0\xd4") },
    { EM_AARCH64, NULL, CODE("\xa8\x0b\x80"), CODE("\x01\0\0\xd4") },
    { EM_AARCH64, "prctl", CODE("\xc0\x02\x80"), CODE("\x21\0\x80") },
    { EM_AARCH64, "prctl", CODE("\xc0\x02\x80"), CODE("\x41\0\x80") },
    { EM_AARCH64, "syscall", CODE("\xa0\x22\x80"), CODE("\x80") },
};

static Elf_Scn *find_section(Elf *elf, const char *wanted, GElf_Shdr *header)
{
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name = gelf_getshdr(section, header) ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (name && strcmp(name, wanted) == 0)
            return section;
    }
    return NULL;
}

static bool imports_any(Elf *elf, const char *const *names)
{
    GElf_Shdr header = { 0 };
    Elf_Data *table = elf_getdata(find_section(elf, ".dynsym", &header), NULL);
    GElf_Sym symbol;
    for (int i = 0; table && gelf_getsym(table, i, &symbol); i++) {
        const char *name =
            symbol.st_shndx == SHN_UNDEF ? elf_strptr(elf, header.sh_link, symbol.st_name) : NULL;
        if (name && text_index(name, strlen(name), names) >= 0)
            return true;
    }
    return false;
}

static bool has_telltale(const char *code, size_t size, const struct telltale *telltale)
{
    enum { NEAR = 32 };
    const char *end = code + size;
    for (const char *at = code;
         (at = memmem(at, (size_t)(end - at), telltale->one.bytes, telltale->one.size)); at++) {
        const char *from = at - code > NEAR ? at - NEAR : code;
        const char *to = end - at > NEAR ? at + NEAR : end;
        if (memmem(from, (size_t)(to - from), telltale->other.bytes, telltale->other.size))
            return true;
    }
    return false;
}

static bool has_any_telltale(Elf *elf)
{
    GElf_Ehdr header;
    Elf_Scn *section = find_section(elf, ".text", &(GElf_Shdr){ 0 });
    const Elf_Data *code = section ? elf_rawdata(section, NULL) : NULL;
    if (!code || !code->d_buf || !gelf_getehdr(elf, &header))
        return false;
    for (const struct telltale *each = telltales; each < telltales + COUNT_OF(telltales); each++)
        if (each->machine == header.e_machine &&
            (!each->import || imports_any(elf, (const char *const[]){ each->import, NULL })) &&
            has_telltale(code->d_buf, code->d_size, each))
            return true;
    return false;
}

/* Not through elf_image.h, whose handler of SIGBUS would change what the program inherits. */
struct unseen_endings endings_of_program(const char *path)
{
    struct unseen_endings endings = { .may_exec = true };
    SCOPED(close_descriptor) int file = open(path, O_RDONLY | O_CLOEXEC);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    if (elf_kind(elf) == ELF_K_ELF) {
        endings.may_exec = imports_any(elf, exec_functions);
        endings.may_skip_scan = imports_any(elf, escaping_functions) || has_any_telltale(elf);
    }
    elf_end(elf);
    return endings;
}
