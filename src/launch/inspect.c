#include "launch/inspect.h"

#include "arch/arch.h"
#include "freestanding/kernel.h"
#include "freestanding/text.h"
#include "launch/environment.h"

#include <elf.h>
#include <errno.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

enum { SCRIPT_DEPTH_LIMIT = 4, SEGMENT_LIMIT = 24, CHUNK = 2048, NAME_LIMIT = 48 };

static const struct sanitizer {
    char tag[8]; /* As in __asan_init and libasan.so. */
    enum obstacle obstacle;
} sanitizers[] = {
    { "asan", OBSTACLE_ADDRESS_SANITIZER }, { "hwasan", OBSTACLE_HWADDRESS_SANITIZER },
    { "tsan", OBSTACLE_THREAD_SANITIZER },  { "msan", OBSTACLE_MEMORY_SANITIZER },
    { "lsan", OBSTACLE_LEAK_SANITIZER },
};

struct elf_file {
    int descriptor;
    size_t segment_count;
    Elf64_Phdr segments[SEGMENT_LIMIT];
};

/* Finds a sanitizer whose tag stands in `text` between `before` and `after`. */
static enum obstacle sanitizer_in(const char *text, const char *before, const char *after)
{
    for (size_t i = 0; i < sizeof sanitizers / sizeof *sanitizers; i++) {
        char name[NAME_LIMIT];
        text_put(text_put(text_put(name, before), sanitizers[i].tag), after);
        if (strstr(text, name))
            return sanitizers[i].obstacle;
    }
    return OBSTACLE_NONE;
}

static enum obstacle sanitizer_library_in(const char *text)
{
    enum obstacle obstacle = sanitizer_in(text, "lib", ".so");
    return obstacle ? obstacle : sanitizer_in(text, "libclang_rt.", "");
}

static bool read_exactly(const struct elf_file *file, void *buffer, size_t size, size_t offset)
{
    return kernel_read_at(file->descriptor, buffer, size, offset) == (long)size;
}

static void read_text(const struct elf_file *file, char *text, size_t size, size_t offset)
{
    long length = kernel_read_at(file->descriptor, text, size - 1, offset);
    text[length < 0 ? 0 : length] = '\0';
}

static const Elf64_Phdr *find_segment(const struct elf_file *file, uint32_t type)
{
    for (size_t i = 0; i < file->segment_count; i++)
        if (file->segments[i].p_type == type)
            return &file->segments[i];
    return NULL;
}

static size_t file_offset(const struct elf_file *file, uint64_t address)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return address - segment->p_vaddr + segment->p_offset;
    }
    return 0;
}

/* Ordinary programs may have a weak reference to a sanitizer's entry point. */
static bool is_weak_reference(const struct elf_file *file, size_t symbols, size_t name)
{
    Elf64_Sym symbol;
    for (; read_exactly(file, &symbol, sizeof symbol, symbols); symbols += sizeof symbol)
        if (symbol.st_name == name)
            return symbol.st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbol.st_info) == STB_WEAK;
    return true;
}

/* When gcc links a sanitizer in, the only traces are its weak references. */
struct traces {
    bool symbolizer, leak_checker, undefined_checker;
    bool profile; /* AddressSanitizer resolves this one itself. */
};

static enum obstacle sanitizer_with(struct traces traces)
{
    if (traces.symbolizer && traces.leak_checker)
        return traces.profile ? OBSTACLE_LEAK_SANITIZER : OBSTACLE_ADDRESS_SANITIZER;
    return traces.symbolizer && !traces.undefined_checker ? OBSTACLE_THREAD_SANITIZER : OBSTACLE_NONE;
}

/* Finds a sanitizer among the dynamic strings: as a needed library, or linked in, as clang does. */
static enum obstacle search_strings(const struct elf_file *file, size_t strings, size_t size, size_t symbols)
{
    char chunk[CHUNK + NAME_LIMIT + 1] = { 0 };
    struct traces traces = { 0 };
    for (size_t base = 0; base < size; base += CHUNK) {
        size_t length = size - base < sizeof chunk - 1 ? size - base : sizeof chunk - 1;
        if (!read_exactly(file, chunk, length, strings + base))
            break;
        chunk[length] = '\0';
        if (!memmem(chunk, length, "san", 3))
            continue;
        for (size_t at = 1; at < length; at += strlen(chunk + at) + 1) {
            const char *name = chunk + at;
            if (name[-1] || strlen(name) >= NAME_LIMIT)
                continue;
            enum obstacle obstacle = sanitizer_library_in(name);
            if (obstacle)
                return obstacle;
            obstacle = sanitizer_in(name, "__", "_init");
            if (obstacle && !is_weak_reference(file, symbols, base + at))
                return obstacle;
            traces.symbolizer |= strcmp(name, "__sanitizer_symbolize_code") == 0 &&
                                 is_weak_reference(file, symbols, base + at);
            traces.leak_checker |=
                strcmp(name, "__lsan_is_turned_off") == 0 && is_weak_reference(file, symbols, base + at);
            /* The second is resolved by the others, which intercept sigaction. */
            traces.undefined_checker |= text_starts_with(name, "__ubsan_") || strstr(name, "real_sigaction");
            traces.profile |= strcmp(name, "__sanitizer_print_memory_profile") == 0;
        }
    }
    return sanitizer_with(traces);
}

static enum obstacle inspect_linking(const struct elf_file *file)
{
    uint64_t values[DT_SONAME + 1] = { 0 };
    const Elf64_Phdr *dynamic = find_segment(file, PT_DYNAMIC);
    Elf64_Dyn entries[CHUNK / sizeof(Elf64_Dyn)];
    long size = dynamic ? kernel_read_at(file->descriptor, entries, sizeof entries, dynamic->p_offset) : 0;
    for (long i = 0; i < size / (long)sizeof *entries && entries[i].d_tag != DT_NULL; i++)
        if ((uint64_t)entries[i].d_tag <= DT_SONAME)
            values[entries[i].d_tag] = entries[i].d_un.d_val;

    const Elf64_Phdr *interpreter = find_segment(file, PT_INTERP);
    if (!interpreter) /* The loader, run as a program, is the one with a name. */
        return values[DT_SONAME] ? OBSTACLE_NONE : OBSTACLE_STATIC;
    char loader[256];
    read_text(file, loader, sizeof loader, interpreter->p_offset);
    if (strstr(loader, "ld-musl") || strstr(loader, "uClibc") || strstr(loader, "/linker"))
        return OBSTACLE_OTHER_LIBC;
    return search_strings(file, file_offset(file, values[DT_STRTAB]), values[DT_STRSZ],
                          file_offset(file, values[DT_SYMTAB]));
}

static enum obstacle inspect_elf(struct elf_file *file)
{
    Elf64_Ehdr header;
    if (!read_exactly(file, &header, sizeof header, 0) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return OBSTACLE_NONE;
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != ARCH_ELF_MACHINE)
        return OBSTACLE_FOREIGN;
    file->segment_count = header.e_phnum < SEGMENT_LIMIT ? header.e_phnum : SEGMENT_LIMIT;
    if (!read_exactly(file, file->segments, file->segment_count * sizeof(Elf64_Phdr), header.e_phoff))
        return OBSTACLE_NONE;
    return inspect_linking(file);
}

/* The loader ignores a preload's path when exec changes privileges. */
static bool gains_privileges(const char *path, const struct stat *status)
{
    uid_t user = (uid_t)syscall(SYS_getuid);
    gid_t group = (gid_t)syscall(SYS_getgid);
    if (user != (uid_t)syscall(SYS_geteuid) || group != (gid_t)syscall(SYS_getegid))
        return true;
    bool marked = ((status->st_mode & S_ISUID) && status->st_uid != user) ||
                  ((status->st_mode & S_ISGID) && (status->st_mode & S_IXGRP) && status->st_gid != group) ||
                  (user != 0 && syscall(SYS_getxattr, path, "security.capability", NULL, 0) > 0);
    struct statfs mount;
    return marked && prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1 &&
           !(syscall(SYS_statfs, path, &mount) == 0 && (mount.f_flags & ST_NOSUID));
}

static bool is_regular_file(const char *path, struct stat *status)
{
    return syscall(SYS_newfstatat, AT_FDCWD, path, status, 0) == 0 && S_ISREG(status->st_mode);
}

enum obstacle inspect_file(const char *path, char *const *environment, char *program)
{
    char **preload = environment_find(environment, PRELOAD_PREFIX);
    enum obstacle obstacle = preload ? sanitizer_library_in(*preload) : OBSTACLE_NONE;
    char first_line[256];
    struct stat status;
    for (int depth = 0; !obstacle && depth <= SCRIPT_DEPTH_LIMIT && is_regular_file(path, &status); depth++) {
        struct elf_file file = { .descriptor = kernel_open(path, O_RDONLY) };
        if (program && strlen(path) < PATH_MAX)
            text_put(program, path);
        bool privileged = gains_privileges(path, &status);
        read_text(&file, first_line, sizeof first_line, 0);
        bool is_script = text_starts_with(first_line, "#!");
        if (!is_script)
            obstacle = privileged ? OBSTACLE_SETUID : inspect_elf(&file);
        kernel_close(file.descriptor);
        if (!is_script)
            break;
        char *interpreter = first_line + 2 + strspn(first_line + 2, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = '\0';
        path = interpreter;
    }
    return obstacle;
}

static bool is_one_of(const char *word, const char (*list)[24])
{
    while (**list && strcmp(word, *list) != 0)
        list++;
    return **list;
}

/* Whether this is the loader, with an option that makes it run no program. See ld.so(8). */
static bool is_question_to_loader(const char *path, char *const *arguments)
{
    static const char questions[][24] = {
        "--list", "--verify", "--list-tunables", "--list-diagnostics", "--help", "--version", ""
    };
    static const char with_value[][24] = {
        "--library-path",         "--inhibit-rpath",     "--audit", "--preload", "--argv0",
        "--glibc-hwcaps-prepend", "--glibc-hwcaps-mask", ""
    };
    const char *name = text_file_name(path);
    if (!text_starts_with(name, "ld") || !strstr(name, ".so") || !arguments || !*arguments)
        return false;
    for (char *const *next = arguments + 1; *next && text_starts_with(*next, "--"); next++) {
        if (is_one_of(*next, questions))
            return true;
        next += is_one_of(*next, with_value) && next[1];
    }
    return false;
}

enum obstacle inspect_program(const char *path, char *const *arguments, char *const *environment)
{
    if (is_question_to_loader(path, arguments))
        return OBSTACLE_ONLY_LISTED;
    enum obstacle obstacle = inspect_file(path, environment, NULL);
    bool has_glibcs_loader = obstacle != OBSTACLE_STATIC && obstacle != OBSTACLE_OTHER_LIBC;
    return has_glibcs_loader && environment_find(environment, "LD_TRACE_LOADED_OBJECTS=")
               ? OBSTACLE_ONLY_LISTED
               : obstacle;
}

static int check_runnable(const char *path)
{
    struct stat status = { 0 };
    if (!is_regular_file(path, &status))
        return status.st_mode ? EACCES : errno;
    return syscall(SYS_faccessat, AT_FDCWD, path, X_OK) == 0 ? 0 : errno;
}

static bool has_its_loader(const char *program)
{
    struct elf_file file = { .descriptor = kernel_open(program, O_RDONLY) };
    char loader[256] = "";
    inspect_elf(&file);
    const Elf64_Phdr *interpreter = find_segment(&file, PT_INTERP);
    if (interpreter)
        read_text(&file, loader, sizeof loader, interpreter->p_offset);
    kernel_close(file.descriptor);
    return !interpreter || check_runnable(loader) == 0;
}

static bool has_at_least(int resource, uint64_t amount)
{
    uint64_t limits[2] = { 0 };
    syscall(SYS_prlimit64, 0, resource, NULL, limits);
    return limits[0] >= amount;
}

/* A debugger counts on the next exec to be its program's. */
static bool is_traced(void)
{
    struct elf_file file = { .descriptor = kernel_open("/proc/self/status", O_RDONLY) };
    char status[512];
    read_text(&file, status, sizeof status, 0);
    kernel_close(file.descriptor);
    return !strstr(status, "TracerPid:\t0\n");
}

bool inspect_allows_injector(const char *path, char *const *environment, const char *injector, size_t length)
{
    enum { MEMORY_NEEDED = 256 << 20, DESCRIPTORS_NEEDED = 32 };
    char name[PATH_MAX];
    if (!length || length >= sizeof name)
        return false;
    *(char *)mempcpy(name, injector, length) = '\0';
    return check_runnable(name) == 0 && obstacle_allows_injection(inspect_file(path, environment, name)) &&
           check_runnable(path) == 0 && check_runnable(name) == 0 && has_its_loader(name) && !is_traced() &&
           has_at_least(RLIMIT_AS, MEMORY_NEEDED) && has_at_least(RLIMIT_DATA, MEMORY_NEEDED) &&
           has_at_least(RLIMIT_NOFILE, DESCRIPTORS_NEEDED);
}

int inspect_search_path(const char *name, char *const *environment, char path[PATH_MAX])
{
    if (strlen(name) >= PATH_MAX)
        return ENAMETOOLONG;
    if (!*name || strchr(name, '/')) {
        text_put(path, name);
        return check_runnable(path);
    }
    char **entry = environment_find(environment, "PATH=");
    int result = ENOENT;
    for (const char *folder = entry ? *entry + strlen("PATH=") : "/bin:/usr/bin";; folder++) {
        size_t length = strcspn(folder, ":");
        if (length + strlen(name) + 2 < PATH_MAX) {
            text_put(text_put(mempcpy(path, folder, length), length ? "/" : "./"), name);
            int failure = check_runnable(path);
            if (!failure)
                return 0;
            if (failure == EACCES)
                result = failure;
        }
        folder += length;
        if (!*folder)
            return result;
    }
}
