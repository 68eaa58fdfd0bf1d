/* A core file as a subject. The kernel and gdb write them alike: a segment for each mapping, and notes about
 * the threads and the mapped files. */
#include "base/scoped.h"
#include "base/sort.h"
#include "supervisor/inspect/subject.h"
#include "symbols/elf_image.h"

#include <signal.h>
#include <sys/procfs.h>

enum { PAGE_SIZE_OF_CORES = 4096, ADDRESS_BITS = 47 };

struct reader {
    struct subject *subject;
    const unsigned char *bytes;
    size_t size;
    struct byte_cursor files;
    uint64_t entry;
};

static void end_elf(Elf **elf)
{
    elf_end(*elf);
}

static void read_status(struct subject *subject, struct byte_cursor note)
{
    static const int fatal[] = {
        SIGQUIT, SIGILL, SIGABRT, SIGBUS, SIGFPE, SIGSEGV, SIGXCPU, SIGXFSZ, SIGSYS
    };
    struct elf_prstatus status;
    struct user_regs_struct registers;
    if (note.left < sizeof status)
        return;
    memcpy(&status, note.next, sizeof status);
    memcpy(&registers, status.pr_reg, sizeof registers);
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        subject->fatal_signal = fatal[i] == status.pr_cursig ? fatal[i] : subject->fatal_signal;
    subject_add_thread(subject, status.pr_pid, &registers);
}

static void read_description(struct subject *subject, struct byte_cursor note)
{
    struct elf_prpsinfo info;
    if (note.left < sizeof info || subject->arguments.length)
        return;
    memcpy(&info, note.next, sizeof info);
    subject->pid = info.pr_pid;
    SCOPED(drop_memory) char *command = xstrndup(info.pr_psargs, sizeof info.pr_psargs);
    for (char *rest = command, *word; (word = strsep(&rest, " "));)
        if (*word)
            text_add_bytes(&subject->arguments, word, strlen(word) + 1);
}

static void read_note(struct reader *reader, uint64_t type, struct byte_cursor note)
{
    struct subject *subject = reader->subject;
    if (type == NT_PRSTATUS)
        read_status(subject, note);
    else if (type == NT_PRPSINFO)
        read_description(subject, note);
    else if (type == NT_FILE)
        reader->files = note;
    else if ((type == NT_FPREGSET || type == NT_X86_XSTATE) && subject->threads.count)
        subject_add_words(subject, subject->threads.items[subject->threads.count - 1].tid, note.next,
                          note.left);
    while (type == NT_AUXV && note.left) {
        uint64_t key = cursor_integer(&note, sizeof key);
        uint64_t value = cursor_integer(&note, sizeof value);
        reader->entry = key == AT_ENTRY ? value : reader->entry;
    }
}

static void read_notes(struct reader *reader, struct byte_cursor notes)
{
    while (notes.left) {
        struct elf_note note = elf_take_note(&notes);
        read_note(reader, note.type, note.contents);
    }
}

static struct error *read_segment(struct reader *reader, const GElf_Phdr *segment)
{
    if (segment->p_type != PT_NOTE && segment->p_type != PT_LOAD)
        return NULL;
    if (segment->p_filesz &&
        (segment->p_offset > reader->size || segment->p_filesz > reader->size - segment->p_offset))
        return error_new(
            "the core is cut short; make it again, with `ulimit -c unlimited` and room on the disk");
    const unsigned char *bytes = reader->bytes + (segment->p_filesz ? segment->p_offset : 0);
    if (segment->p_type == PT_NOTE) {
        read_notes(reader, (struct byte_cursor){ .next = bytes, .left = segment->p_filesz });
        return NULL;
    }
    if ((segment->p_vaddr | segment->p_memsz) >> ADDRESS_BITS || !segment->p_memsz)
        return NULL;
    if ((segment->p_vaddr | segment->p_memsz) % PAGE_SIZE_OF_CORES || segment->p_filesz > segment->p_memsz)
        return error_new("the core is damaged: a segment is not of whole pages");
    /* Only the first page of a file's code is dumped, so what is there in full has been written to. */
    VECTOR_PUSH(&reader->subject->regions,
                (struct subject_region){ segment->p_vaddr, segment->p_vaddr + segment->p_memsz,
                                         .is_writable = segment->p_flags & PF_W,
                                         .is_executable = segment->p_flags & PF_X,
                                         .may_have_pointers = segment->p_filesz == segment->p_memsz,
                                         .bytes = bytes, .dumped = segment->p_filesz });
    return NULL;
}

static int compare_regions(const void *first, const void *second)
{
    return compare_numbers(((const struct subject_region *)first)->start,
                           ((const struct subject_region *)second)->start);
}

/* gdb leaves out the segments of files that were not changed. */
static void name_regions(struct subject *subject, struct byte_cursor note)
{
    uint64_t count = cursor_integer(&note, sizeof count);
    uint64_t unit = cursor_integer(&note, sizeof unit);
    struct byte_cursor ranges = cursor_take(&note, count < note.left ? 3 * sizeof count * count : UINT64_MAX);
    SCOPED(drop_vector) VECTOR(struct subject_region) missing = { 0 };
    while (ranges.left && !note.failed) {
        struct subject_region file = { .start = cursor_integer(&ranges, sizeof count) };
        file.end = cursor_integer(&ranges, sizeof count);
        file.file_offset = cursor_integer(&ranges, sizeof count) * unit;
        file.path = arena_text(&subject->texts, cursor_string(&note));
        struct subject_region *region = subject_region_at(subject, file.start);
        if (region) {
            region->path = file.path;
            region->file_offset = file.file_offset;
        } else if (file.start < file.end && !(file.end >> ADDRESS_BITS)) {
            VECTOR_PUSH(&missing, file);
        }
    }
    VECTOR_EACH (region, &missing)
        VECTOR_PUSH(&subject->regions, *region);
    VECTOR_SORT(&subject->regions, compare_regions);
}

struct error *subject_read_core(struct subject *subject, const unsigned char *bytes, size_t size)
{
    *subject = (struct subject){ .page_size = PAGE_SIZE_OF_CORES, .program = "" };
    struct reader reader = { subject, bytes, size, .entry = 0 };
    elf_version(EV_CURRENT);
    SCOPED(end_elf) Elf *elf = elf_memory((char *)bytes, size);
    GElf_Ehdr header;
    size_t count = 0;
    if (!elf || !gelf_getehdr(elf, &header) || header.e_type != ET_CORE)
        return error_new("it is not a core file; if it is compressed, unpack it first");
    if (header.e_machine != EM_X86_64 || gelf_getclass(elf) != ELFCLASS64)
        return error_new("it is a core of another processor than x86-64");
    elf_getphdrnum(elf, &count);
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr segment;
        struct error *error = gelf_getphdr(elf, (int)i, &segment) ? read_segment(&reader, &segment)
                                                                  : error_new("the core is cut short");
        if (error)
            return error;
    }
    VECTOR_SORT(&subject->regions, compare_regions);
    name_regions(subject, reader.files);
    for (size_t i = 1; i < subject->regions.count; i++)
        if (subject->regions.items[i].start < subject->regions.items[i - 1].end)
            return error_new("the core is damaged: its segments overlap");
    const struct subject_region *entry = subject_region_at(subject, reader.entry);
    subject->program = entry && entry->path ? entry->path : "program";
    return subject->threads.count ? NULL : error_new("the core is damaged: it has no thread");
}
