#include "symbols/debug_search.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/scoped.h"
#include "symbols/debuginfod.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <zlib.h>

#define DEBUG_ROOT "/usr/lib/debug"

struct search {
    const char *build_id; /* If NULL, the checksum decides. */
    GElf_Word checksum;
    bool is_supplement; /* Its id is in .debug_sup. */
    struct elf_image *found;
    bool complete; /* It has DWARF. A file with symbols alone is kept only until a better one turns up. */
};

char *supplement_link(const struct elf_image *image, const char **name)
{
    enum { VERSION_AND_FLAG = 3 }; /* DWARF 5, section 7.3.6. */
    struct byte_cursor link = elf_image_debug_contents(image, "sup");
    cursor_take(&link, VERSION_AND_FLAG);
    *name = cursor_string(&link);
    struct byte_cursor id = cursor_take(&link, cursor_uleb128(&link));
    return link.failed ? NULL : build_id_in_hex(id.next, id.left);
}

static bool is_wanted(const struct search *search, const struct elf_image *image)
{
    if (search->is_supplement) {
        const char *name;
        SCOPED(drop_memory) char *id = supplement_link(image, &name);
        return id && search->build_id && !*name && strcmp(id, search->build_id) == 0;
    }
    if (search->build_id)
        return elf_image_has_build_id(image, search->build_id);
    return crc32_z(0, image->mapping.bytes, image->mapping.size) == search->checksum;
}

PRINTF_LIKE(2) static void try_path(struct search *search, const char *format, ...)
{
    if (search->complete)
        return;
    va_list arguments;
    va_start(arguments, format);
    SCOPED(drop_memory) char *path = xvasprintf(format, arguments);
    va_end(arguments);

    struct elf_image *image = elf_image_open(path, -1);
    if (!image || !is_wanted(search, image)) {
        elf_image_close(image);
        return;
    }
    search->complete = elf_image_debug_section(image, "info") || elf_image_debug_section(image, "str");
    if (search->found && !search->complete) {
        elf_image_close(image);
        return;
    }
    elf_image_close(search->found);
    search->found = image;
}

/* A build id can come from a recording, and becomes part of paths and URLs. */
static bool is_usable_build_id(const char *build_id)
{
    return build_id && strlen(build_id) > 2 && !build_id[strspn(build_id, "0123456789abcdef")];
}

static void try_build_id_folders(struct search *search, const char *sysroot)
{
    const char *id = search->build_id;
    if (!is_usable_build_id(id))
        return;
    if (sysroot)
        try_path(search, "%s" DEBUG_ROOT "/.build-id/%.2s/%s.debug", sysroot, id, id + 2);
    try_path(search, DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2);
}

static void try_debuginfod(struct search *search)
{
    if (search->complete || !is_usable_build_id(search->build_id))
        return;
    SCOPED(drop_memory) char *path = debuginfod_fetch(search->build_id);
    if (path)
        try_path(search, "%s", path);
}

/* Links are relative to where a file really is, not to a symbolic link that leads there. */
static char *real_folder_of(const char *path)
{
    char *folder = realpath(path, NULL);
    if (!folder)
        folder = xstrdup(path);
    char *slash = strrchr(folder, '/');
    if (slash)
        *slash = '\0';
    return folder;
}

static const char *without_sysroot(const char *real_path, const char *sysroot)
{
    SCOPED(drop_memory) char *root = realpath(sysroot, NULL);
    size_t length = root ? strlen(root) : 0;
    return length > 1 && strncmp(real_path, root, length) == 0 ? real_path + length : real_path;
}

static void try_debuglink(struct search *search, const struct elf_image *module, const char *sysroot)
{
    const char *name = search->complete ? NULL : dwelf_elf_gnu_debuglink(module->elf, &search->checksum);
    if (!name)
        return;
    SCOPED(drop_memory) char *folder = real_folder_of(module->path);
    try_path(search, "%s/%s", folder, name);
    try_path(search, "%s/.debug/%s", folder, name);
    if (sysroot)
        try_path(search, "%s" DEBUG_ROOT "%s/%s", sysroot, without_sysroot(folder, sysroot), name);
    try_path(search, DEBUG_ROOT "%s/%s", folder, name);
}

struct elf_image *search_module(const char *path, int descriptor, const char *build_id, const char *sysroot,
                                bool *changed)
{
    SCOPED(drop_memory) char *rooted = sysroot ? xasprintf("%s/%s", sysroot, path) : xstrdup(path);
    struct search search = { .build_id = build_id, .found = elf_image_open(rooted, descriptor) };
    *changed = search.found && build_id && !is_wanted(&search, search.found);
    if (*changed)
        elf_image_close(TAKE(search.found));

    /* The build id makes it safe to look further, for a copy that was not stripped. */
    if (sysroot && build_id) {
        search.complete = search.found && elf_image_has_dwarf(search.found);
        try_path(&search, "%s/%s", sysroot, basename(path));
        try_path(&search, "%s", path);
    }
    return search.found;
}

struct elf_image *search_debug_file(const struct elf_image *module, const char *build_id, const char *sysroot)
{
    struct search search = { .build_id = build_id };
    try_build_id_folders(&search, sysroot);
    if (module)
        try_debuglink(&search, module, sysroot);
    try_debuginfod(&search);
    return search.found;
}

struct elf_image *search_shared_debug_file(const struct elf_image *debug, const char *name,
                                           const char *build_id, const char *sysroot)
{
    struct search search = { .build_id = build_id, .is_supplement = elf_image_debug_section(debug, "sup") };
    if (name[0] == '/') {
        if (sysroot)
            try_path(&search, "%s%s", sysroot, name);
        try_path(&search, "%s", name);
    } else {
        SCOPED(drop_memory) char *folder = real_folder_of(debug->path);
        try_path(&search, "%s/%s", folder, name);
    }
    try_build_id_folders(&search, sysroot);
    try_debuginfod(&search);
    return search.found;
}

struct elf_image *search_package(const struct elf_image *module, const struct elf_image *debug)
{
    const struct elf_image *neighbours[] = { module, debug };
    for (size_t i = 0; i < COUNT_OF(neighbours); i++) {
        if (!neighbours[i])
            continue;
        SCOPED(drop_memory) char *real = realpath(neighbours[i]->path, NULL);
        SCOPED(drop_memory) char *folder = real_folder_of(neighbours[i]->path);
        SCOPED(drop_memory) char *own = xasprintf("%s.dwp", real ? real : neighbours[i]->path);
        SCOPED(drop_memory)
        char *modules = xasprintf("%s/%s.dwp", folder, basename((module ? module : debug)->path));
        struct elf_image *package = elf_image_open(own, -1);
        if (package || (package = elf_image_open(modules, -1)))
            return package;
    }
    return NULL;
}
