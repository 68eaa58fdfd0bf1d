#include "runtime/loader/linking.h"

#include "arch/arch.h"
#include "freestanding/kernel.h"
#include "freestanding/text.h"
#include "runtime/core/pages.h"

#include <sys/auxv.h>
#include <sys/mman.h>

enum { HIDDEN_VERSION = 0x8000, HEADER_REACH = 256 << 20, PATCHED_LIMIT = 128 };

struct symbol_table {
    Elf64_Sym *symbols;
    const char *names;
    const uint16_t *versions;
    const uint32_t *gnu_hash;
    const uint32_t *classic_hash;
    const Elf64_Rela *relocations[2];
    size_t relocation_sizes[2];
    size_t relative_count; /* The first relocations, which name no symbol. */
};

/* Objects behind this one came from dlopen, which allocates before it adds any: they are out of the global
 * scope or may be unloaded under us. */
static const struct link_map *last_at_start;

static struct definition patched[PATCHED_LIMIT];
static size_t patched_count;

static uintptr_t distance(uintptr_t address, const void *other)
{
    return lesser(address - (uintptr_t)other, (uintptr_t)other - address);
}

static struct symbol_table read_table(const struct link_map *object)
{
    struct symbol_table table = { 0 };
    for (const Elf64_Dyn *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        /* The loader relocates these entries, unless they are read-only, as the vDSO's are. The bias may be
         * negative: gVisor links its vDSO at the top of the address space. So the right reading is the one
         * that is nearer to the entry itself. */
        uintptr_t address = entry->d_un.d_ptr;
        if (distance(address + object->l_addr, entry) < distance(address, entry))
            address += object->l_addr;
        void *pointer = (void *)address;
        if (entry->d_tag == DT_SYMTAB)
            table.symbols = pointer;
        else if (entry->d_tag == DT_STRTAB)
            table.names = pointer;
        else if (entry->d_tag == DT_VERSYM)
            table.versions = pointer;
        else if (entry->d_tag == DT_GNU_HASH)
            table.gnu_hash = pointer;
        else if (entry->d_tag == DT_HASH)
            table.classic_hash = pointer;
        else if (entry->d_tag == DT_RELA || entry->d_tag == DT_JMPREL)
            table.relocations[entry->d_tag == DT_JMPREL] = pointer;
        else if (entry->d_tag == DT_RELASZ || entry->d_tag == DT_PLTRELSZ)
            table.relocation_sizes[entry->d_tag == DT_PLTRELSZ] = entry->d_un.d_val;
        else if (entry->d_tag == DT_RELACOUNT)
            table.relative_count = entry->d_un.d_val;
    }
    return table;
}

static bool defines(const struct symbol_table *table, uint32_t index, const char *name)
{
    const Elf64_Sym *symbol = &table->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && symbol->st_value &&
           !(table->versions && (table->versions[index] & HIDDEN_VERSION)) &&
           strcmp(table->names + symbol->st_name, name) == 0;
}

static uint32_t find_by_gnu_hash(const struct symbol_table *table, const char *name)
{
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    uint32_t bucket_count = table->gnu_hash[0];
    uint32_t first_hashed = table->gnu_hash[1];
    const uint32_t *buckets = table->gnu_hash + 4 + (size_t)2 * table->gnu_hash[2];
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        uint32_t link = buckets[bucket_count + index - first_hashed];
        if ((link | 1) == (hash | 1) && defines(table, index, name))
            return index;
        if (link & 1)
            break;
    }
    return 0;
}

static uint32_t find_by_classic_hash(const struct symbol_table *table, const char *name)
{
    uint32_t hash = 0;
    for (const char *letter = name; *letter; letter++) {
        hash = (hash << 4) + (unsigned char)*letter;
        hash = (hash ^ ((hash >> 24) & 0xf0)) & 0x0fffffff;
    }
    uint32_t bucket_count = table->classic_hash[0];
    const uint32_t *buckets = table->classic_hash + 2;
    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    while (index && !defines(table, index, name))
        index = buckets[bucket_count + index];
    return index;
}

struct definition linking_in(const struct link_map *object, const char *name)
{
    struct symbol_table table = object ? read_table(object) : (struct symbol_table){ 0 };
    if (!table.symbols || !table.names || !(table.gnu_hash || table.classic_hash))
        return (struct definition){ 0 };
    uint32_t index = table.gnu_hash ? find_by_gnu_hash(&table, name) : find_by_classic_hash(&table, name);
    if (!index)
        return (struct definition){ 0 };
    Elf64_Sym *symbol = &table.symbols[index];
    void *address = (void *)(object->l_addr + symbol->st_value);
    if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
        address = ((void *(*)(unsigned long))address)(getauxval(AT_HWCAP));
    return (struct definition){ address, object, symbol, table.names + symbol->st_name };
}

const struct link_map *linking_own_object(void)
{
    /* No loader lists an injected runtime. */
    extern char __ehdr_start[] __attribute__((visibility("hidden")));
    static struct link_map injected = { .l_addr = (uintptr_t)__ehdr_start,
                                        .l_name = "memloupe",
                                        .l_ld = _DYNAMIC };
    if (MEMLOUPE_INJECTED)
        return &injected;
    const struct link_map *object = _r_debug.r_map;
    while (object->l_next && object->l_ld != _DYNAMIC)
        object = object->l_next;
    return object;
}

void linking_add_patched(const char *name, void *function, const struct link_map *object)
{
    if (patched_count < PATCHED_LIMIT)
        patched[patched_count++] = (struct definition){ function, object, NULL, name };
}

struct definition linking_patched(const char *name)
{
    for (size_t i = patched_count; i--;)
        if (strcmp(patched[i].name, name) == 0)
            return patched[i];
    return (struct definition){ 0 };
}

struct definition linking_next(const char *name)
{
    const struct link_map *object = MEMLOUPE_INJECTED ? linking_program() : linking_own_object();
    if (!last_at_start)
        for (last_at_start = object; last_at_start->l_next;)
            last_at_start = last_at_start->l_next;
    struct definition found = linking_patched(name);
    while (!found.address && object != last_at_start && object->l_next) {
        object = object->l_next;
        found = linking_in(object, name);
    }
    return found;
}

struct definition linking_earlier(const char *name)
{
    struct definition found = { 0 };
    const struct link_map *own = MEMLOUPE_INJECTED ? linking_program()->l_next : linking_own_object();
    for (const struct link_map *object = _r_debug.r_map; !found.address && object != own;
         object = object->l_next)
        found = linking_in(object, name);
    return found.object == linking_patched(name).object ? (struct definition){ 0 } : found;
}

struct definition linking_own(const char *name)
{
    return linking_in(linking_own_object(), name);
}

const struct link_map *linking_program(void)
{
    return _r_debug.r_map;
}

bool linking_is_loader(struct range extent)
{
    return range_has(extent, _r_debug.r_brk);
}

bool linking_is_own(uintptr_t address)
{
    return range_has(linking_own_extent(), address);
}

struct range linking_own_extent(void)
{
    static struct range extent;
    if (!extent.end)
        extent = linking_extent(linking_own_object());
    return extent;
}

bool linking_is_named(const struct link_map *object, const char *prefix)
{
    return object && text_starts_with(text_file_name(object->l_name), prefix);
}

bool linking_needs(const struct link_map *object, const char *name)
{
    const char *names = read_table(object).names;
    for (const Elf64_Dyn *entry = object->l_ld; names && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && strcmp(text_file_name(names + entry->d_un.d_val), name) == 0)
            return true;
    return false;
}

static uint32_t count_symbols(const struct symbol_table *table)
{
    if (!table->gnu_hash)
        return table->classic_hash ? table->classic_hash[1] : 0;
    uint32_t bucket_count = table->gnu_hash[0];
    const uint32_t *buckets = table->gnu_hash + 4 + (size_t)2 * table->gnu_hash[2];
    uint32_t last = 0;
    for (uint32_t i = 0; i < bucket_count; i++)
        last = (uint32_t)greater(last, buckets[i]);
    while (last && !(buckets[bucket_count + last - table->gnu_hash[1]] & 1))
        last++;
    return last + 1;
}

const char *linking_name_at(const struct link_map *object, uintptr_t address)
{
    struct symbol_table table = read_table(object);
    for (uint32_t i = table.symbols && table.names ? count_symbols(&table) : 0; i--;)
        if (table.symbols[i].st_shndx != SHN_UNDEF &&
            address - object->l_addr - table.symbols[i].st_value < table.symbols[i].st_size)
            return table.names + table.symbols[i].st_name;
    return NULL;
}

static size_t segments_in_header(const struct link_map *object, uintptr_t address,
                                 const Elf64_Phdr **segments)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)address;
    if (!address_is_readable(address) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return 0;
    *segments = (const Elf64_Phdr *)(address + header->e_phoff);
    if (!address_is_readable((uintptr_t)*segments) ||
        !address_is_readable((uintptr_t)(*segments + header->e_phnum) - 1))
        return 0;
    for (size_t i = 0; i < header->e_phnum; i++)
        if ((*segments)[i].p_type == PT_DYNAMIC &&
            object->l_addr + (*segments)[i].p_vaddr == (uintptr_t)object->l_ld)
            return header->e_phnum;
    return 0;
}

size_t linking_segments(const struct link_map *object, const Elf64_Phdr **segments)
{
    if (object == _r_debug.r_map) {
        *segments = (const Elf64_Phdr *)getauxval(AT_PHDR);
        return getauxval(AT_PHNUM);
    }
    /* A library's first segment holds its headers. It starts at address 0, unless the library was prelinked.
     */
    size_t count = segments_in_header(object, object->l_addr, segments);
    uintptr_t dynamic = (uintptr_t)object->l_ld;
    if (count || !address_is_readable(dynamic))
        return count;
    for (size_t back = 0; !count && back < lesser(dynamic, HEADER_REACH); back += page_size)
        count = segments_in_header(object, align_down(dynamic - back, page_size), segments);
    return count;
}

struct range linking_extent(const struct link_map *object)
{
    struct range extent = { UINTPTR_MAX, 0 };
    const Elf64_Phdr *segments = NULL;
    for (size_t i = linking_segments(object, &segments); i--;) {
        if (segments[i].p_type != PT_LOAD)
            continue;
        extent.start = lesser(extent.start, object->l_addr + segments[i].p_vaddr);
        extent.end = greater(extent.end, object->l_addr + segments[i].p_vaddr + segments[i].p_memsz);
    }
    return extent.end ? extent : (struct range){ 0 };
}

static const Elf64_Phdr *segment_of(const struct link_map *object, uint32_t type, const void *address)
{
    const Elf64_Phdr *segments = NULL;
    for (size_t i = linking_segments(object, &segments); i--;)
        if (segments[i].p_type == type &&
            (uintptr_t)address - object->l_addr - segments[i].p_vaddr < segments[i].p_memsz)
            return &segments[i];
    return NULL;
}

void linking_redirect(const struct definition *definitions, void *const *addresses, size_t count)
{
    const Elf64_Phdr *segment = count ? segment_of(definitions->object, PT_LOAD, definitions->symbol) : NULL;
    if (!segment)
        return;
    uintptr_t bias = definitions->object->l_addr;
    uintptr_t start = align_down(bias + segment->p_vaddr, page_size);
    size_t size = bias + segment->p_vaddr + segment->p_memsz - start;
    int protection =
        PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0) | (segment->p_flags & PF_W ? PROT_WRITE : 0);
    if (syscall(SYS_mprotect, start, size, protection | PROT_WRITE) != 0)
        return;
    /* The loader skips a symbol whose value is 0. */
    for (size_t i = 0; i < count; i++) {
        Elf64_Sym *symbol = definitions[i].symbol;
        symbol->st_value = addresses ? (uintptr_t)addresses[i] - bias : 0;
        if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
            symbol->st_info = ELF64_ST_INFO(ELF64_ST_BIND(symbol->st_info), STT_FUNC);
    }
    syscall(SYS_mprotect, start, size, protection);
}

/* The object whose references are being changed. */
struct rebinding {
    const struct link_map *object;
    const Elf64_Phdr *segments;
    size_t segment_count;
    struct range unprotected;
};

static void rebind_slot(struct rebinding *rebinding, void **slot, void *address)
{
    uintptr_t bias = rebinding->object->l_addr;
    if (!rebinding->segments)
        rebinding->segment_count = linking_segments(rebinding->object, &rebinding->segments);
    bool is_writable = false;
    struct range protected = { 0 };
    for (size_t i = 0; i < rebinding->segment_count; i++) {
        const Elf64_Phdr *segment = &rebinding->segments[i];
        struct range range = { bias + segment->p_vaddr, bias + segment->p_vaddr + segment->p_memsz };
        is_writable |=
            segment->p_type == PT_LOAD && segment->p_flags & PF_W && range_has(range, (uintptr_t)slot);
        /* The loader protects only the whole pages of that segment. */
        if (segment->p_type == PT_GNU_RELRO)
        protected = (struct range){ align_down(range.start, page_size), align_down(range.end, page_size) };
    }
    if (is_writable && range_has(protected, (uintptr_t)slot) && !rebinding->unprotected.end) {
        if (syscall(SYS_mprotect, protected.start, protected.end - protected.start, PROT_READ | PROT_WRITE) !=
            0)
            return;
        rebinding->unprotected = protected;
    }
    if (is_writable)
        *slot = address;
}

static bool refers_to(const struct link_map *object, const struct symbol_table *table,
                      const Elf64_Rela *relocation, const struct definition *definition)
{
    size_t symbol = ELF64_R_SYM(relocation->r_info);
    /* An object reaches its own indirect functions by the addresses of their resolvers. */
    if (!symbol)
        return object == definition->object &&
               (uintptr_t)relocation->r_addend == definition->symbol->st_value;
    /* By name too, since aliases of one function may get different hooks. */
    return strcmp(table->names + table->symbols[symbol].st_name, definition->name) == 0;
}

static void rebind_in(const struct link_map *object, const struct definition *definitions,
                      void *const *addresses, size_t count)
{
    struct symbol_table table = read_table(object);
    struct rebinding rebinding = { .object = object };
    for (size_t list = 0; list < COUNT_OF(table.relocations); list++) {
        size_t total = table.relocations[list] ? table.relocation_sizes[list] / sizeof(Elf64_Rela) : 0;
        for (size_t at = list ? 0 : table.relative_count; at < total; at++) {
            const Elf64_Rela *relocation = &table.relocations[list][at];
            size_t symbol = ELF64_R_SYM(relocation->r_info);
            void **slot = (void **)(object->l_addr + relocation->r_offset);
            if ((symbol ? table.symbols[symbol].st_shndx != SHN_UNDEF
                        : ELF64_R_TYPE(relocation->r_info) != ARCH_INDIRECT_RELOCATION) ||
                (uintptr_t)slot % sizeof *slot)
                continue;
            for (size_t i = 0; i < count; i++)
                if (*slot == definitions[i].address && refers_to(object, &table, relocation, &definitions[i]))
                    rebind_slot(&rebinding, slot, addresses[i]);
        }
    }
    if (rebinding.unprotected.end)
        syscall(SYS_mprotect, rebinding.unprotected.start,
                rebinding.unprotected.end - rebinding.unprotected.start, PROT_READ);
}

void linking_rebind(const struct definition *definitions, void *const *addresses, size_t count)
{
    for (const struct link_map *object = _r_debug.r_map; count && object; object = object->l_next)
        if (object->l_ld != _DYNAMIC)
            rebind_in(object, definitions, addresses, count);
}
