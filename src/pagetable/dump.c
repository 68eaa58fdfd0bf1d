#include "pagetable/dump.h"

#include "base/files.h"
#include "base/scoped.h"
#include "base/text.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

enum { MAX_SEGMENTS = 4096, MAX_NAMED_SEGMENTS = 3 };

static struct error *add_segment(struct dump *dump, struct dump_segment segment)
{
    if (segment.address + segment.size < segment.address)
        return error_new("%" PRIu64 " bytes at 0x%" PRIx64 " do not fit in the address space", segment.size,
                         segment.address);
    VECTOR_PUSH(&dump->segments, segment);
    return NULL;
}

static struct error *truncated(uint64_t size, const char *what)
{
    return error_new("it is truncated: it ends after %" PRIu64 " bytes, before the end of %s; dump it again",
                     size, what);
}

/* `whole` describes the file as if it were raw. */
static struct error *add_elf(struct dump *dump, struct dump_segment whole, const Elf64_Ehdr *header)
{
    if (whole.size < sizeof *header)
        return truncated(whole.size, "its ELF header");
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB ||
        header->e_machine != EM_AARCH64)
        return error_new("it is an ELF file, but not for 64-bit little-endian Arm");
    if (header->e_phnum > MAX_SEGMENTS)
        return error_new("it has more than %d segments; dump physical memory, without paging", MAX_SEGMENTS);
    if (header->e_phnum && header->e_phentsize != sizeof(Elf64_Phdr))
        return error_new("its ELF header is damaged");
    size_t first = dump->segments.count;
    bool has_address = false;
    for (uint64_t i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr part;
        if (header->e_phoff > whole.size ||
            pread(whole.file, &part, sizeof part, (off_t)(header->e_phoff + i * sizeof part)) != sizeof part)
            return truncated(whole.size, "its list of segments");
        if (part.p_type != PT_LOAD || !part.p_filesz)
            continue;
        if (part.p_offset > whole.size || part.p_filesz > whole.size - part.p_offset)
            return truncated(whole.size, "the memory that it lists");
        has_address |= part.p_paddr || !part.p_vaddr;
        struct error *error =
            add_segment(dump, (struct dump_segment){ part.p_paddr, part.p_filesz, part.p_offset, whole.file,
                                                     whole.path });
        if (error)
            return error;
    }
    if (dump->segments.count == first)
        return error_new("it is an ELF file that holds no memory");
    return has_address || dump->segments.count == first + 1
               ? NULL
               : error_new("it has only virtual addresses, like the core file of a process");
}

static struct error *add_contents(struct dump *dump, struct dump_segment whole, const uint64_t *address)
{
    Elf64_Ehdr header = { 0 };
    if (pread(whole.file, &header, sizeof header, 0) < 0)
        return file_error(errno);
    if (memcmp(header.e_ident, "KDUMP   ", 8) == 0 || memcmp(header.e_ident, "makedumpfile", 12) == 0)
        return error_new("it is a compressed kdump file; use dump-guest-memory without -z, -l or -s");
    /* Raw memory can well begin with a loaded program, but not with a core file. */
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && (!address || header.e_type == ET_CORE)) {
        size_t first = dump->segments.count;
        struct error *error = add_elf(dump, whole, &header);
        if (error || !address || !*address || *address == dump->segments.items[first].address)
            return error;
        return error_new("it is an ELF dump, which has its own addresses; leave out the @");
    }
    if (!address)
        return error_new("it is not an ELF file, so say where it starts in physical memory, as in %s@0x0",
                         whole.path);
    whole.address = *address;
    return add_segment(dump, whole);
}

struct error *dump_add_file(struct dump *dump, const char *path, const uint64_t *address)
{
    /* Without blocking, in case it is a pipe. */
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return error_errno(errno, "cannot open the dump %s", path);
    VECTOR_PUSH(&dump->files, file);
    VECTOR_PUSH(&dump->paths, xstrdup(path));
    struct stat status;
    struct error *error = NULL;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode))
        error = error_new("it is not a regular file");
    else if (!status.st_size)
        error = error_new("it is empty");
    else
        error = add_contents(dump,
                             (struct dump_segment){ .size = (uint64_t)status.st_size,
                                                    .file = file,
                                                    .path = dump->paths.items[dump->paths.count - 1] },
                             address);
    return error ? error_wrap(error, "cannot use the dump %s", path) : NULL;
}

void drop_dump(struct dump *dump)
{
    VECTOR_EACH (file, &dump->files)
        close(*file);
    VECTOR_EACH (path, &dump->paths)
        free(*path);
    free(dump->segments.items);
    free(dump->files.items);
    free(dump->paths.items);
}

const struct dump_segment *dump_segment_at(const struct dump *dump, uint64_t address)
{
    VECTOR_EACH (segment, &dump->segments)
        if (address - segment->address < segment->size)
            return segment;
    return NULL;
}

size_t dump_read(const struct dump *dump, uint64_t address, void *bytes, size_t size)
{
    size_t done = 0;
    for (const struct dump_segment *segment;
         done < size && (segment = dump_segment_at(dump, address + done));) {
        uint64_t inside = address + done - segment->address;
        uint64_t wanted = size - done < segment->size - inside ? size - done : segment->size - inside;
        ssize_t count = pread(segment->file, (char *)bytes + done, wanted, (off_t)(segment->offset + inside));
        if (count <= 0)
            break;
        done += (size_t)count;
    }
    return done;
}

char *dump_extent(const struct dump *dump)
{
    struct text text = { 0 };
    for (size_t i = 0; i < dump->segments.count && i < MAX_NAMED_SEGMENTS; i++) {
        const struct dump_segment *segment = &dump->segments.items[i];
        text_format(&text, "%s0x%" PRIx64 "-0x%" PRIx64, i ? ", " : "", segment->address,
                    segment->address + segment->size - 1);
    }
    text_add(&text, dump->segments.count > MAX_NAMED_SEGMENTS ? " and more" : "");
    return text_take(&text);
}
