#include "supervisor/image/python.h"

#include "supervisor/image/catalog.h"
#include "symbols/python_lines.h"

static uint32_t last_frame(const struct process_image *image)
{
    const struct image_code *last = image->codes.count ? &image->codes.items[image->codes.count - 1] : NULL;
    return last ? last->first_frame + last->record->frame_count - 1 : LEDGER_FRAME_INTERPRETER;
}

bool python_read_code(struct process_image *image, const void *bytes, size_t size)
{
    enum { LONGEST_CODE = 1 << 28 };
    const struct ledger_code *record = bytes;
    if (record->first_frame != last_frame(image) + 1 || record->frame_count > LONGEST_CODE ||
        record->frame_count > LEDGER_FRAME_LIMIT - last_frame(image) ||
        record->table_size > size - sizeof *record || record->line_format > LINES_OF_3_11)
        return false;
    /* The spare NULs end the texts, whatever the record holds. */
    struct ledger_code *copy = memcpy(xcalloc(size + 2, 1), bytes, size);
    VECTOR_PUSH(&image->codes, (struct image_code){ record->first_frame, copy, NULL });
    return true;
}

bool python_has_frame(const struct process_image *image, uint32_t number)
{
    return number >= LEDGER_FRAME_INTERPRETER && number <= last_frame(image);
}

static struct image_code *code_with(const struct process_image *image, uint32_t number)
{
    size_t low = 0;
    for (size_t high = image->codes.count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(image->codes.items[middle].first_frame <= number ? &low : &high) = middle;
    }
    return &image->codes.items[low];
}

static uint32_t name_instruction(struct catalog *catalog, const struct ledger_code *code,
                                 uint32_t instruction)
{
    static python_line_reader *const readers[] = { [LINES_OF_3_9] = python_line_in_3_9,
                                                   [LINES_OF_3_10] = python_line_in_3_10,
                                                   [LINES_OF_3_11] = python_line_in_3_11 };
    struct byte_cursor table = { .next = (const unsigned char *)code->text, .left = code->table_size };
    int64_t line = code->first_line + readers[code->line_format](table, instruction);
    const char *function = code->text + code->table_size;
    return catalog_script_frame(catalog, LANGUAGE_PYTHON, (uint32_t)code->first_line,
                                (struct location_record){ .function = function,
                                                          .file = function + strlen(function) + 1,
                                                          .line = line > 0 ? (uint32_t)line : 1 });
}

uint32_t python_frame(struct process_image *image, uint32_t number)
{
    struct catalog *catalog = image->run->catalog;
    /* Several instructions have one line. */
    image->run->frames_repeat = true;
    if (number == LEDGER_FRAME_INTERPRETER)
        return catalog_interpreter_mark(catalog);
    struct image_code *code = code_with(image, number);
    if (!code->ids)
        code->ids = xcalloc(code->record->frame_count, sizeof *code->ids);
    uint32_t *id = &code->ids[number - code->first_frame];
    if (!*id)
        *id = name_instruction(catalog, code->record, number - code->first_frame);
    return *id;
}

void python_release(struct process_image *image)
{
    VECTOR_EACH (code, &image->codes) {
        free(code->record);
        free(code->ids);
    }
    free(image->codes.items);
    image->codes = (__typeof__(image->codes)){ 0 };
}
