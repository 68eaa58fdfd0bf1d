#include "symbols/tail_calls.h"

#include "symbols/inquiry.h"
#include "symbols/symbol_file.h"

enum { MOST_FUNCTIONS_SEARCHED = 64 };

#define AMBIGUOUS UINT64_MAX

struct search {
    struct symbol_file *file;
    const struct call_facts *running;
    uint64_t path[LONGEST_TAIL_CHAIN];
    uint64_t *found;
    size_t found_length;
    unsigned functions_searched;
    bool in_doubt;
};

bool tail_calls_is_running(const struct call_facts *running, struct call_target target)
{
    if (running->caller)
        return target.function == running->caller;
    for (size_t i = 0; target.symbol && i < MOST_SYMBOLS; i++)
        if (running->caller_symbols[i] == target.symbol)
            return true;
    return false;
}

static void search_from(struct search *search, uint64_t function, size_t depth)
{
    const struct exit_facts *facts = inquire_exits(search->file, function);
    search->in_doubt |= !facts->is_complete || (facts->count && depth == LONGEST_TAIL_CHAIN) ||
                        ++search->functions_searched > MOST_FUNCTIONS_SEARCHED;
    for (size_t i = 0; !search->in_doubt && i < facts->count && i < MOST_EXITS; i++) {
        const struct exit *exit = &facts->exits[i];
        search->path[depth] = exit->offset;
        if (tail_calls_is_running(search->running, exit->target)) {
            search->in_doubt = search->found_length > 0;
            search->found_length = depth + 1;
            memcpy(search->found, search->path, sizeof search->path);
        } else if (exit->target.function) {
            search_from(search, exit->target.function, depth + 1);
        } else {
            /* Another module's function could jump on to the running one, if that is not ours. */
            search->in_doubt = !exit->is_dead_end && !search->running->caller;
        }
    }
}

size_t tail_calls_between(struct symbol_file *file, struct call_target called,
                          const struct call_facts *running, uint64_t offsets[LONGEST_TAIL_CHAIN])
{
    if (!called.function || tail_calls_is_running(running, called))
        return 0;
    struct search search = { .file = file, .running = running, .found = offsets };
    search_from(&search, called.function, 0);
    return search.in_doubt ? 0 : search.found_length;
}

static void read_exports(struct symbol_file *file)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    const struct elf_image *module = file->module;
    Elf_Data *symbols =
        module && gelf_getshdr(module->dynsym, &header) ? elf_getdata(module->dynsym, NULL) : NULL;
    for (int i = 1; symbols && gelf_getsym(symbols, i, &symbol); i++) {
        if (symbol.st_shndx == SHN_UNDEF || !symbol.st_value || GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
            continue;
        /* Of several versions, we cannot tell which was called. */
        uint64_t *known =
            map_slot(&file->exports, hash_text(0, elf_strptr(module->elf, header.sh_link, symbol.st_name)));
        *known = *known && *known != symbol.st_value ? AMBIGUOUS : symbol.st_value;
    }
}

uint64_t tail_calls_exported(struct symbol_file *file, uint64_t symbol)
{
    if (!file->exports_read) {
        file->exports_read = true;
        mapping_guard_begin();
        if (!file->unreliable)
            read_exports(file);
        file->unreliable |= !mapping_guard_end();
    }
    uint64_t function = file->unreliable ? 0 : map_get(&file->exports, symbol);
    return function == AMBIGUOUS ? 0 : function;
}
