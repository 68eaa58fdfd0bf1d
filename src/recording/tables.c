#include "recording/tables.h"

const char *const leak_kind_names[] = { "definite", "indirect", "possible", "reachable", "unscanned", NULL };
const char *const bad_call_kind_names[] = { "invalid_free", "double_free", "mismatched_free", "size", NULL };

static const char *const module_names[] = { "missing", "changed",  "exported", "functions",
                                            "lines",   "not_read", NULL };
static const char *const endings[] = { "running", "exit", "signal", "exec", "unknown", NULL };
static const char *const triggers[] = { "end", "program", "control", NULL };
static const char *const rules_kinds[] = { "suppressions", "baseline", NULL };
static const char *const notice_kinds[] = {
    "static",         "setuid",      "foreign",         "other_libc",       "sanitizer",  "own_allocator",
    "not_followed",   "not_scanned", "threads_running", "tracking_stopped", "stacks_cut", "threads_merged",
    "ledger_damaged", NULL,
};

/* clang-format off */
#define FIELD(member, type) { #member, offsetof(RECORD, member), FIELD_##type, NULL }
#define CHOICE(member, names) { #member, offsetof(RECORD, member), FIELD_CHOICE, names }
#define TABLE(name, key, ...) { name, key, sizeof(RECORD), (const struct field[]){ __VA_ARGS__, { 0 } } }

const struct table tables[TABLE_COUNT] = {
#define RECORD struct run_record
    [TABLE_RUN] = TABLE("run", "id",
        FIELD(id, ID), FIELD(command, TEXT), FIELD(version, TEXT), FIELD(date, WIDE)),
#undef RECORD
#define RECORD struct module_record
    [TABLE_MODULE] = TABLE("modules", "id",
        FIELD(id, ID), FIELD(path, TEXT), FIELD(build_id, TEXT), FIELD(is_program, FLAG),
        CHOICE(names, module_names)),
#undef RECORD
#define RECORD struct frame_record
    [TABLE_FRAME] = TABLE("frames", "id",
        FIELD(id, ID), FIELD(module, ID), FIELD(offset, WIDE), FIELD(address, WIDE),
        FIELD(is_allocator, FLAG)),
#undef RECORD
#define RECORD struct location_record
    [TABLE_LOCATION] = TABLE("locations", "frame, depth",
        FIELD(frame, ID), FIELD(depth, NUMBER), FIELD(function, TEXT), FIELD(symbol, TEXT),
        FIELD(aliases, TEXT), FIELD(file, TEXT), FIELD(line, ID), FIELD(inlined, FLAG)),
#undef RECORD
#define RECORD struct process_record
    [TABLE_PROCESS] = TABLE("processes", "id",
        FIELD(id, ID), FIELD(parent, ID), FIELD(forked, FLAG), FIELD(tracked, FLAG), FIELD(pid, SIGNED),
        FIELD(parent_pid, SIGNED), FIELD(program, TEXT), FIELD(arguments, ARGUMENTS),
        { "command", offsetof(RECORD, arguments), FIELD_COMMAND, NULL }, FIELD(allocator, TEXT),
        FIELD(started, WIDE), FIELD(ended, WIDE), CHOICE(ending, endings), FIELD(status, SIGNED),
        FIELD(scan, ID), FIELD(allocations, WIDE), FIELD(frees, WIDE), FIELD(allocated, WIDE),
        FIELD(temporary, WIDE), FIELD(live, WIDE), FIELD(live_blocks, WIDE), FIELD(peak, WIDE),
        FIELD(peak_time, WIDE), FIELD(peak_error, WIDE), FIELD(peak_resident, WIDE)),
#undef RECORD
#define RECORD struct thread_record
    [TABLE_THREAD] = TABLE("threads", "id",
        FIELD(id, ID), FIELD(process, ID), FIELD(tid, SIGNED), FIELD(name, TEXT)),
#undef RECORD
#define RECORD struct scan_record
    [TABLE_SCAN] = TABLE("scans", "id",
        FIELD(id, ID), FIELD(process, ID), CHOICE(trigger, triggers), FIELD(time, WIDE),
        FIELD(bytes_scanned, WIDE)),
#undef RECORD
#define RECORD struct site_record
    [TABLE_SITE] = TABLE("sites", NULL,
        FIELD(process, ID), FIELD(thread, ID), FIELD(stack, ID), FIELD(allocations, WIDE),
        FIELD(allocated, WIDE), FIELD(temporary, WIDE), FIELD(peak, WIDE), FIELD(live, WIDE),
        FIELD(live_blocks, WIDE)),
#undef RECORD
#define RECORD struct leak_record
    [TABLE_LEAK] = TABLE("scan_blocks", NULL,
        FIELD(scan, ID), FIELD(thread, ID), FIELD(stack, ID), CHOICE(kind, leak_kind_names),
        FIELD(bytes, WIDE), FIELD(blocks, WIDE), FIELD(holder, ID), FIELD(root, TEXT), FIELD(preview, TEXT),
        FIELD(inherited, FLAG), FIELD(repeated, FLAG)),
#undef RECORD
#define RECORD struct bad_call_record
    [TABLE_BAD_CALL] = TABLE("bad_calls", NULL,
        FIELD(process, ID), FIELD(thread, ID), FIELD(stack, ID), CHOICE(kind, bad_call_kind_names),
        FIELD(count, WIDE), FIELD(time, WIDE), FIELD(address, WIDE), FIELD(allocated_by, ID),
        FIELD(freed_by, ID), FIELD(block_size, WIDE), FIELD(block_offset, WIDE), FIELD(place, TEXT)),
#undef RECORD
#define RECORD struct sample_record
    [TABLE_SAMPLE] = TABLE("timeline", NULL,
        FIELD(process, ID), FIELD(time, WIDE), FIELD(heap, WIDE), FIELD(resident, WIDE)),
#undef RECORD
#define RECORD struct sample_site_record
    [TABLE_SAMPLE_SITE] = TABLE("timeline_sites", NULL,
        FIELD(process, ID), FIELD(time, WIDE), FIELD(stack, ID), FIELD(live, WIDE)),
#undef RECORD
#define RECORD struct descriptor_record
    [TABLE_DESCRIPTOR] = TABLE("descriptors", NULL,
        FIELD(process, ID), FIELD(number, SIGNED), FIELD(target, TEXT), FIELD(inherited, FLAG),
        FIELD(stack, ID)),
#undef RECORD
#define RECORD struct notice_record
    [TABLE_NOTICE] = TABLE("notices", NULL,
        FIELD(process, ID), CHOICE(kind, notice_kinds), FIELD(detail, TEXT)),
#undef RECORD
#define RECORD struct program_suppressions_record
    [TABLE_PROGRAM_SUPPRESSIONS] = TABLE("program_suppressions", NULL,
        FIELD(process, ID), FIELD(text, TEXT)),
#undef RECORD
#define RECORD struct rules_record
    [TABLE_RULES] = TABLE("rules", NULL,
        FIELD(run, ID), CHOICE(kind, rules_kinds), FIELD(path, TEXT), FIELD(text, TEXT)),
#undef RECORD
};
/* clang-format on */

int64_t field_get_number(const struct field *field, const void *record)
{
    switch (field->type) {
    case FIELD_WIDE:
        return FIELD_IN(record, field, const int64_t);
    case FIELD_SIGNED:
        return FIELD_IN(record, field, const int);
    case FIELD_FLAG:
        return FIELD_IN(record, field, const bool);
    default:
        return FIELD_IN(record, field, const uint32_t);
    }
}

static bool is_choice(const struct field *field, int64_t value)
{
    for (int64_t i = 0; field->choices[i]; i++)
        if (i == value)
            return true;
    return false;
}

bool field_set_number(const struct field *field, void *record, int64_t value)
{
    if (field->type == FIELD_WIDE)
        FIELD_IN(record, field, int64_t) = value;
    else if (field->type == FIELD_FLAG)
        FIELD_IN(record, field, bool) = value != 0;
    else if (field->type == FIELD_CHOICE && !is_choice(field, value))
        return false;
    else
        FIELD_IN(record, field, uint32_t) = (uint32_t)value;
    return true;
}
