#include "symbols/symbols.h"

#include "base/map.h"
#include "base/scoped.h"
#include "base/text.h"
#include "symbols/debug_search.h"
#include "symbols/folding.h"
#include "symbols/inquiry.h"
#include "symbols/layouts/layout.h"
#include "symbols/symbol_file.h"

/* Less DWARF than this, uncompressed, is read in about the time that saving a cache file takes. */
enum { SMALLEST_CACHED_DWARF = 256 << 10 };

struct symbol_file *symbol_file_open(const struct symbol_file_source *source)
{
    struct symbol_file *file = xcalloc(1, sizeof *file);
    const char *build_id = source->build_id && *source->build_id ? source->build_id : NULL;
    if (source->sysroot && *source->sysroot)
        file->sysroot = xstrdup(source->sysroot);

    mapping_guard_begin();
    file->module = search_module(source->path ? source->path : "", source->descriptor, build_id,
                                 file->sysroot, &file->changed);
    file->unreliable = !mapping_guard_end();

    if (file->module)
        build_id = file->module->build_id;
    if (build_id)
        file->build_id = xstrdup(build_id);
    return file;
}

void symbol_file_close(struct symbol_file *file)
{
    if (!file)
        return;
    mapping_guard_begin();
    if (file->cache && !file->unreliable)
        cache_save(file->cache);
    cache_close(file->cache);
    inquiry_free(file->inquiry);
    layouts_free(file->layouts);
    folding_free(file->folding);
    debug_info_close(file->debug_info);
    symbol_table_free(file->functions.full);
    symbol_table_free(file->functions.exported);
    symbol_table_free(file->variables.full);
    symbol_table_free(file->variables.exported);
    symbol_table_free(file->thread_locals.full);
    symbol_table_free(file->thread_locals.exported);
    elf_image_close(file->embedded);
    elf_image_close(file->debug_file);
    elf_image_close(file->module);
    mapping_guard_end();

    map_clear(&file->exports);
    free(file->answer.items);
    free(file->locations.items);
    free(file->sysroot);
    free(file->build_id);
    free(file);
}

static bool is_slow_to_read(const struct elf_image *image)
{
    GElf_Shdr header;
    if (!gelf_getshdr(elf_image_debug_section(image, "info"), &header))
        return false;
    /* Inflating makes it several times larger, and has to be done for all of it at once. */
    return header.sh_size >= SMALLEST_CACHED_DWARF / (header.sh_flags & SHF_COMPRESSED ? 16 : 1);
}

static void find_sources(struct symbol_file *file)
{
    file->searched = true;
    if (file->module && !mapping_is_intact(&file->module->mapping)) {
        elf_image_close(TAKE(file->module));
        file->changed = true;
    }
    if (!file->module || !elf_image_has_dwarf(file->module))
        file->debug_file = search_debug_file(file->module, file->build_id, file->sysroot);

    struct elf_image *images[] = { file->module, file->debug_file };
    for (size_t i = 0; i < COUNT_OF(images); i++) {
        if (images[i] && images[i]->symtab)
            file->symtab_image = images[i];
        if (images[i] && elf_image_has_dwarf(images[i]))
            file->dwarf_image = images[i];
    }
    if (file->module && !file->symtab_image)
        file->embedded = elf_image_open_embedded(file->module);
    if (file->embedded && file->embedded->symtab)
        file->symtab_image = file->embedded;

    const struct elf_image *dwarf = file->dwarf_image;
    if (dwarf && dwarf->build_id && is_slow_to_read(dwarf)) {
        uint64_t source = hash_step(hash_step(dwarf->mapping.size, dwarf->mapping.modified),
                                    file->symtab_image ? file->symtab_image->mapping.size : 0);
        file->cache = cache_open(dwarf->build_id, source);
    }
}

static void check_sources(struct symbol_file *file)
{
    if ((file->module && !mapping_is_intact(&file->module->mapping)) ||
        (file->debug_file && !mapping_is_intact(&file->debug_file->mapping)))
        file->unreliable = true;
}

bool symbol_file_begin_reading(struct symbol_file *file)
{
    mapping_guard_begin();
    if (!file->searched && !file->unreliable)
        find_sources(file);
    check_sources(file);
    return !file->unreliable;
}

bool symbol_file_end_reading(struct symbol_file *file)
{
    check_sources(file);
    if (!mapping_guard_end())
        file->unreliable = true;
    return !file->unreliable;
}

enum symbol_quality symbol_file_quality(struct symbol_file *file)
{
    symbol_file_begin_reading(file);
    if (!symbol_file_end_reading(file))
        return SYMBOLS_FILE_CHANGED;
    if (file->dwarf_image)
        return SYMBOLS_LINES;
    if (file->symtab_image)
        return SYMBOLS_FUNCTIONS;
    if (file->module)
        return SYMBOLS_EXPORTED_ONLY;
    return file->changed ? SYMBOLS_FILE_CHANGED : SYMBOLS_FILE_MISSING;
}

unsigned symbol_file_machine(struct symbol_file *file)
{
    GElf_Ehdr header;
    bool is_read =
        symbol_file_begin_reading(file) && file->module && gelf_getehdr(file->module->elf, &header);
    return symbol_file_end_reading(file) && is_read ? header.e_machine : 0;
}

const char *symbol_file_gap(const struct symbol_file *file)
{
    static const char *const causes[] = {
        [GAP_COMPRESSION] = "is damaged, or compressed with neither zlib nor zstd, so there are no source "
                            "lines. Build with -gz=none.",
        [GAP_UNREADABLE] =
            "is damaged, or in a format that the installed libdw cannot read, so there are no source lines.",
        [GAP_SHARED_FILE] = "needs a file made by dwz, which was not found, so there are no source lines. "
                            "Put that back and run `memloupe symbolize`.",
        [GAP_SPLIT_FILE] = "is split, and a .dwo or .dwp file was not found, so inlined functions and types "
                           "are missing. Put it beside the module and record again.",
    };
    return causes[file->debug_info && debug_info_lacks_split_file(file->debug_info) ? GAP_SPLIT_FILE
                                                                                    : file->gap];
}

bool symbol_file_is_language_library(const struct symbol_file *file)
{
    static const char *const names[] = { "libc.so",   "libc-2.", "ld-linux", "ld-2.",
                                         "libstdc++", "libc++",  NULL };
    return file->module && text_starts_with_any(text_file_name(file->module->path), names);
}

const struct symbol_names *symbol_file_symbol(struct symbol_file *file, enum symbol_kind kind,
                                              uint64_t offset)
{
    struct symbol_tables *tables = kind == SYMBOL_FUNCTION   ? &file->functions
                                   : kind == SYMBOL_VARIABLE ? &file->variables
                                                             : &file->thread_locals;
    if (file->symtab_image && !tables->full)
        tables->full = symbol_table_read(file->symtab_image, file->symtab_image->symtab, kind);
    const struct symbol_names *names = tables->full ? symbol_table_find(tables->full, offset) : NULL;
    if (names || !file->module)
        return names;
    if (!tables->exported)
        tables->exported = symbol_table_read(file->module, file->module->dynsym, kind);
    return symbol_table_find(tables->exported, offset);
}

struct debug_info *symbol_file_debug_info(struct symbol_file *file)
{
    if (file->dwarf_image && !file->debug_info) {
        file->debug_info = debug_info_open(file->dwarf_image, file->module, file->sysroot, &file->gap);
        if (!file->debug_info)
            file->dwarf_image = NULL;
    }
    return file->debug_info;
}

static void work_out_answer(struct symbol_file *file, uint64_t offset)
{
    struct debug_info *info = symbol_file_debug_info(file);
    const struct symbol_names *names = symbol_file_symbol(file, SYMBOL_FUNCTION, offset);
    location_list *locations = &file->locations;
    locations->count = 0;
    bool is_final = info && debug_info_locate(info, offset, !names, locations);
    if (names) {
        struct source_location *outermost =
            VECTOR_REACH(locations, locations->count ? locations->count - 1 : 0);
        outermost->function = names->readable;
        outermost->symbol = names->symbol;
        outermost->aliases = names->aliases;
    }
    folding_name_alternatives(file, offset, locations);
    answer_pack(locations, &file->answer);
    if (file->cache && is_final)
        cache_put(file->cache, offset, &file->answer);
}

size_t symbol_file_locate(struct symbol_file *file, uint64_t offset, const struct source_location **locations)
{
    if (symbol_file_begin_reading(file) && !(file->cache && cache_get(file->cache, offset, &file->answer)))
        work_out_answer(file, offset);
    bool known = symbol_file_end_reading(file) && answer_unpack(&file->answer, &file->locations);
    *locations = file->locations.items;
    return known ? file->locations.count : 0;
}

size_t symbol_file_locate_twin(struct symbol_file *file, uint64_t offset, unsigned twin,
                               const struct source_location **locations)
{
    file->locations.count = 0;
    if (symbol_file_begin_reading(file))
        folding_locate(file, offset, twin, &file->locations);
    answer_pack(&file->locations, &file->answer);
    bool known = symbol_file_end_reading(file) && answer_unpack(&file->answer, &file->locations);
    *locations = file->locations.items;
    return known ? file->locations.count : 0;
}

struct variable_symbol symbol_file_variable(struct symbol_file *file, uint64_t offset, bool is_thread_local)
{
    const struct symbol_names *names =
        symbol_file_begin_reading(file)
            ? symbol_file_symbol(file, is_thread_local ? SYMBOL_THREAD_LOCAL : SYMBOL_VARIABLE, offset)
            : NULL;
    if (!symbol_file_end_reading(file) || !names)
        return (struct variable_symbol){ 0 };
    return (struct variable_symbol){ names->readable, names->symbol, names->start, names->end };
}
