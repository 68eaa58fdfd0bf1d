#include "runtime/python/code.h"

#include "freestanding/text.h"
#include "runtime/core/handle_map.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/lock.h"

#include <string.h>

enum { TEXT_LIMIT = 4096, LONGEST_CHARACTER = 4, TABLE_LIMIT = LEDGER_SEGMENT_SIZE / 2 };

static struct handle_map numbers; /* By a hash of all that is logged. */
static uint32_t last_frame = LEDGER_FRAME_INTERPRETER;

static char *put_character(char *to, uint32_t character)
{
    /* Python keeps each byte of a path that is not UTF-8 as one of these. */
    bool is_byte = character >= 0xdc80 && character <= 0xdcff;
    if (character < 0x80 || is_byte) {
        *to++ = (char)(character ? character : '?');
        return to;
    }
    int more = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    *to++ = (char)(0xff80U >> more | character >> 6 * more);
    while (more--)
        *to++ = (char)(0x80 | (character >> 6 * more & 0x3f));
    return to;
}

/* As UTF-8. A string of a subclass keeps its text elsewhere, and is left out. */
static void copy_string(char text[TEXT_LIMIT], uintptr_t string)
{
    enum { WIDTH = 7, COMPACT = 8, ASCII = 16 };
    int shift = python.is_free_threaded && python.layout.minor >= 14 ? 8 : 2;
    uint32_t state = (uint32_t)python_int_at(string + python.header + STRING_STATE) >> shift;
    const char *characters = (const char *)string + python.header +
                             (state & ASCII ? python.layout.ascii_text : python.layout.wide_text);
    size_t width = lesser(state & WIDTH, sizeof(uint32_t));
    size_t length = state & COMPACT ? python_member(string, OBJECT_LENGTH) : 0;
    char *end = text;
    for (size_t i = 0; i < length && end - text < TEXT_LIMIT - LONGEST_CHARACTER; i++) {
        uint32_t character = 0;
        memcpy(&character, characters + i * width, width);
        end = put_character(end, character);
    }
    text_put(end, length ? "" : "?");
}

static uint32_t log_code(const struct ledger_code *facts, const char *table, const char *name,
                         const char *file)
{
    if (facts->frame_count > LEDGER_FRAME_LIMIT - last_frame)
        return 0;
    struct ledger_code *record =
        ledger_begin(sizeof *record + facts->table_size + strlen(name) + 1 + strlen(file) + 1);
    if (!record)
        return 0;
    uint32_t first_frame = record->first_frame = last_frame + 1;
    last_frame += record->frame_count = facts->frame_count;
    record->first_line = facts->first_line;
    record->line_format = facts->line_format;
    record->table_size = facts->table_size;
    text_put(text_put(mempcpy(record->text, table, facts->table_size), name) + 1, file);
    ledger_commit(record, RECORD_CODE);
    return first_frame | (text_starts_with(file, "<frozen importlib.") ? CODE_IMPORTS : 0);
}

union search {
    uintptr_t code;
    uint32_t number;
};

static void find_by_content(void *argument)
{
    union search *search = argument;
    uintptr_t code = search->code;
    const struct python_layout *layout = &python.layout;
    char name[TEXT_LIMIT];
    char file[TEXT_LIMIT];
    copy_string(name, python_member(code, layout->code_name));
    copy_string(file, python_member(code, layout->code_file));
    uintptr_t lines = python_member(code, layout->code_lines);
    const char *table = (const char *)lines + python.header + BYTES_TEXT;
    struct ledger_code facts = { .frame_count = (uint32_t)code_length(code),
                                 .first_line = python_int_at(code + python.header + layout->code_first_line),
                                 .line_format = (uint32_t)lesser(layout->minor - 9U, LINES_OF_3_11),
                                 .table_size =
                                     (uint32_t)lesser(python_member(lines, OBJECT_LENGTH), TABLE_LIMIT) };
    uint64_t hash = hash_of_text(hash_of_text(hash_mix(1, (uint32_t)facts.first_line), name), file);
    for (size_t i = 0; i < facts.table_size; i++)
        hash = hash_mix(hash, (unsigned char)table[i]);
    uint32_t number = (uint32_t)handle_map_get(&numbers, facts.frame_count, hash);
    if (!number && (number = log_code(&facts, table, name, file)))
        handle_map_set(&numbers, facts.frame_count, hash, number);
    if (number)
        identity_remember(code, number);
    search->number = number;
}

uint32_t code_look_up(uintptr_t code)
{
    /* In 3.11.0 a frame is still current while its code is being freed. */
    if (python_type_of(code) != python.code_type || (!python.is_free_threaded && !word_at(code)))
        return 0;
    KEEP_ERRNO;
    union search search = { code };
    call_with_tables(find_by_content, &search);
    return search.number;
}

void code_reset(void)
{
    numbers = (struct handle_map){ 0 };
    last_frame = LEDGER_FRAME_INTERPRETER;
}
