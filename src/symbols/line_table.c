#include "symbols/line_table.h"

#include "base/scoped.h"
#include "symbols/range_index.h"
#include "symbols/source_path.h"

#include <dwarf.h>

struct path_entry {
    const char *name;
    uint64_t folder;
    char *joined; /* Made on first use. */
};

typedef VECTOR(struct path_entry) path_list;

struct row {
    uint64_t address;
    uint32_t file, line;
};

/* Rows of adjoining code, in order of address. */
struct sequence {
    size_t first_row, end_row;
};

struct line_table {
    const char *build_folder;
    path_list folders, files;
    VECTOR(struct row) rows;
    VECTOR(struct sequence) sequences;
    struct range_index index; /* Values index `sequences`. */
};

struct header {
    uint64_t version;
    size_t offset_size;
    uint64_t instruction_size;
    int line_base;
    unsigned line_range;
    unsigned first_special_opcode;
    struct byte_cursor operand_counts;
};

static const char *string_at(struct byte_cursor section, uint64_t offset)
{
    cursor_take(&section, offset);
    return cursor_string(&section);
}

static void read_entry_field(struct byte_cursor *in, uint64_t form, const struct header *header,
                             const struct line_sections *sections, const char **text, uint64_t *number)
{
    switch (form) {
    case DW_FORM_string:
        *text = cursor_string(in);
        break;
    case DW_FORM_line_strp:
        *text = string_at(sections->line_str, cursor_integer(in, header->offset_size));
        break;
    case DW_FORM_strp:
        *text = string_at(sections->str, cursor_integer(in, header->offset_size));
        break;
    case DW_FORM_udata:
        *number = cursor_uleb128(in);
        break;
    case DW_FORM_data1:
        *number = cursor_integer(in, 1);
        break;
    case DW_FORM_data2:
        *number = cursor_integer(in, 2);
        break;
    case DW_FORM_data4:
        *number = cursor_integer(in, 4);
        break;
    case DW_FORM_data8:
        *number = cursor_integer(in, 8);
        break;
    case DW_FORM_data16:
        cursor_take(in, 16);
        break;
    case DW_FORM_block:
        cursor_take(in, cursor_uleb128(in));
        break;
    default:
        cursor_fail(in);
    }
}

/* DWARF 5: a list starts with the layout of its entries. */
static void read_described_paths(struct byte_cursor *in, const struct header *header,
                                 const struct line_sections *sections, path_list *paths)
{
    uint64_t field_count = cursor_integer(in, 1);
    struct byte_cursor layout = *in;
    for (uint64_t i = 0; i < 2 * field_count; i++)
        cursor_uleb128(in);

    for (uint64_t count = cursor_uleb128(in); count > 0 && field_count > 0; count--) {
        struct path_entry entry = { 0 };
        struct byte_cursor fields = layout;
        for (uint64_t i = 0; i < field_count; i++) {
            uint64_t content = cursor_uleb128(&fields);
            const char *text = NULL;
            uint64_t number = 0;
            read_entry_field(in, cursor_uleb128(&fields), header, sections, &text, &number);
            if (content == DW_LNCT_path)
                entry.name = text;
            if (content == DW_LNCT_directory_index)
                entry.folder = number;
        }
        if (in->failed)
            return;
        VECTOR_PUSH(paths, entry);
    }
}

/* Before DWARF 5, both lists count from 1 and end with an empty name. */
static void read_fixed_paths(struct byte_cursor *in, struct line_table *table)
{
    VECTOR_PUSH(&table->folders, (struct path_entry){ 0 });
    for (const char *name; *(name = cursor_string(in));)
        VECTOR_PUSH(&table->folders, (struct path_entry){ .name = name });

    VECTOR_PUSH(&table->files, (struct path_entry){ 0 });
    for (const char *name; *(name = cursor_string(in));) {
        VECTOR_PUSH(&table->files, (struct path_entry){ .name = name, .folder = cursor_uleb128(in) });
        cursor_uleb128(in); /* Time. */
        cursor_uleb128(in); /* Size. */
    }
}

/* Leaves `unit` at the line program. */
static bool read_header(struct byte_cursor *unit, const struct line_sections *sections, struct header *header,
                        struct line_table *table)
{
    header->version = cursor_integer(unit, 2);
    if (header->version < 2 || header->version > 5)
        return false;
    if (header->version >= 5)
        cursor_take(unit, 2); /* Sizes of an address and of a segment selector. */

    struct byte_cursor in = cursor_take(unit, cursor_integer(unit, header->offset_size));
    header->instruction_size = cursor_integer(&in, 1);
    if (header->version >= 4)
        cursor_take(&in, 1); /* Operations per instruction, for VLIW processors. */
    cursor_take(&in, 1);     /* Whether rows start as statements. */
    header->line_base = (int)(cursor_integer(&in, 1) ^ 0x80) - 0x80;
    header->line_range = (unsigned)cursor_integer(&in, 1);
    header->first_special_opcode = (unsigned)cursor_integer(&in, 1);
    header->operand_counts = cursor_take(&in, header->first_special_opcode - 1);

    if (header->version >= 5) {
        read_described_paths(&in, header, sections, &table->folders);
        read_described_paths(&in, header, sections, &table->files);
    } else {
        read_fixed_paths(&in, table);
    }
    return !in.failed && header->line_range > 0;
}

static void end_sequence(struct line_table *table, uint64_t end, const struct elf_image *image)
{
    size_t count = table->sequences.count;
    size_t first = count ? table->sequences.items[count - 1].end_row : 0;
    if (first == table->rows.count || !elf_image_has_code_at(image, table->rows.items[first].address)) {
        table->rows.count = first;
        return;
    }
    range_index_add(&table->index, table->rows.items[first].address, end, count);
    VECTOR_PUSH(&table->sequences, (struct sequence){ first, table->rows.count });
}

static void run_standard_opcode(struct byte_cursor *program, unsigned opcode, const struct header *header,
                                struct row *row)
{
    switch (opcode) {
    case DW_LNS_advance_pc:
        row->address += cursor_uleb128(program) * header->instruction_size;
        break;
    case DW_LNS_const_add_pc:
        row->address += (255 - header->first_special_opcode) / header->line_range * header->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += cursor_integer(program, 2);
        break;
    case DW_LNS_advance_line:
        row->line += (uint32_t)cursor_leb128(program, true);
        break;
    case DW_LNS_set_file:
        row->file = (uint32_t)cursor_uleb128(program);
        break;
    default:
        for (unsigned left = header->operand_counts.next[opcode - 1]; left > 0; left--)
            cursor_uleb128(program);
    }
}

static void run_program(struct byte_cursor program, const struct header *header,
                        const struct elf_image *image, struct line_table *table)
{
    const struct row initial = { .file = 1, .line = 1 };
    struct row row = initial;
    while (program.left > 0) {
        unsigned opcode = (unsigned)cursor_integer(&program, 1);
        if (opcode >= header->first_special_opcode) {
            unsigned step = opcode - header->first_special_opcode;
            row.address += step / header->line_range * header->instruction_size;
            row.line += (uint32_t)header->line_base + step % header->line_range;
            VECTOR_PUSH(&table->rows, row);
        } else if (opcode == DW_LNS_copy) {
            VECTOR_PUSH(&table->rows, row);
        } else if (opcode != 0) {
            run_standard_opcode(&program, opcode, header, &row);
        } else {
            struct byte_cursor extended = cursor_take(&program, cursor_uleb128(&program));
            opcode = (unsigned)cursor_integer(&extended, 1);
            if (opcode == DW_LNE_set_address)
                row.address = cursor_integer(&extended, extended.left);
            if (opcode == DW_LNE_end_sequence) {
                end_sequence(table, row.address, image);
                row = initial;
            }
        }
    }
}

struct line_table *line_table_read(const struct line_sections *sections, uint64_t offset,
                                   const char *build_folder, const struct elf_image *image)
{
    struct line_table *table = xcalloc(1, sizeof *table);
    table->build_folder = build_folder;

    struct byte_cursor section = sections->line;
    cursor_take(&section, offset);
    struct header header = { .offset_size = 4 };
    uint64_t length = cursor_integer(&section, 4);
    if (length == UINT32_MAX) {
        header.offset_size = 8;
        length = cursor_integer(&section, 8);
    }
    struct byte_cursor unit = cursor_take(&section, length);
    if (read_header(&unit, sections, &header, table))
        run_program(unit, &header, image, table);
    range_index_sort(&table->index);
    return table;
}

void line_table_free(struct line_table *table)
{
    if (!table)
        return;
    VECTOR_EACH (file, &table->files)
        free(file->joined);
    free(table->files.items);
    free(table->folders.items);
    free(table->rows.items);
    free(table->sequences.items);
    range_index_clear(&table->index);
    free(table);
}

const char *line_table_file(struct line_table *table, uint64_t number)
{
    struct path_entry *file = number < table->files.count ? &table->files.items[number] : NULL;
    if (!file || !file->name || !*file->name || file->folder >= table->folders.count)
        return NULL;
    if (!file->joined) {
        /* In DWARF 5, folder 0 is the build folder itself, which must not be put in front of it again. */
        const char *folder = table->folders.items[file->folder].name;
        bool is_build_folder = file->folder == 0 && folder && *folder;
        file->joined = source_path_join(is_build_folder ? NULL : table->build_folder, folder, file->name);
    }
    return file->joined;
}

static unsigned distance(const struct line_table *table, const struct sequence *sequence, unsigned line)
{
    unsigned first = table->rows.items[sequence->first_row].line;
    return first > line ? first - line : line - first;
}

size_t line_table_find(struct line_table *table, uint64_t address, unsigned function_line, const char **file,
                       unsigned *line)
{
    const struct sequence *sequence = NULL;
    size_t copies = 0;
    for (const struct range *range = range_index_find(&table->index, address); range;
         range = range_index_next_twin(&table->index, range, address), copies++) {
        const struct sequence *copy = &table->sequences.items[range->value];
        if (!sequence || (function_line &&
                          distance(table, copy, function_line) < distance(table, sequence, function_line)))
            sequence = copy;
    }
    if (!sequence)
        return 0;
    size_t last = sequence->first_row;
    for (size_t end = sequence->end_row; end - last > 1;) {
        size_t middle = last + (end - last) / 2;
        if (table->rows.items[middle].address <= address)
            last = middle;
        else
            end = middle;
    }
    *file = line_table_file(table, table->rows.items[last].file);
    *line = *file ? table->rows.items[last].line : 0;
    return copies;
}
