/* How the records of records.h are stored. */
#include "recording/tables.h"

const char *const leak_kind_names[] = { "definite", "indirect", "possible", "reachable", "unscanned", NULL };
const char *const bad_call_kind_names[] = { "invalid_free",
                                            "double_free",
                                            "mismatched_free",
                                            "size",
                                            "invalid_read",
                                            "invalid_write",
                                            "invalid_buffer",
                                            "overlap",
                                            "unknown_pool",
                                            "failed_check",
                                            NULL };
const char *const space_names[] = { "host", "device", "pinned", "managed", NULL };
const char *const language_names[] = { "native", "python", NULL };
const char *const region_kind_names[] = { "live",
                                          "between",
                                          "pinned",
                                          "free",
                                          "mmap",
                                          "brk",
                                          "stack",
                                          "file",
                                          "shared",
                                          "other",
                                          "memloupe",
                                          "untouched",
                                          "untouched_freed",
                                          "unexplained",
                                          NULL };
const char *const mark_action_names[] = { "mark", "reset", "pause", "resume", "opening", NULL };

static const char *const moments[] = { "at_once", "at_free", "later", NULL };
static const char *const phase_states[] = { "counted", "paused", "before_reset", NULL };
static const char *const module_names[] = { "missing", "changed",  "exported", "functions",
                                            "lines",   "not_read", NULL };
static const char *const endings[] = { "running", "exit", "signal", "exec", "unknown", NULL };
static const char *const triggers[] = { "end", "program", "control", "peak", "inspection", NULL };
static const char *const rules_kinds[] = { "suppressions", "baseline", NULL };
static const char *const notice_kinds[] = {
    "static",        "setuid",         "foreign",     "other_libc",      "sanitizer",
    "own_allocator", "not_followed",   "not_scanned", "threads_running", "tracking_stopped",
    "stacks_cut",    "threads_merged", "gpu_unseen",  "graph_memory",    "managed_unread",
    "no_decoder",    "ledger_damaged", "unfinished",  "check_declined",  "unknown_python",
    "not_hooked",    "not_injected",   "attached",    "inspected",       NULL,
};

/* clang-format off */
#define RECORD struct run_record
const struct table run_table = TABLE("run", "id",
    FIELD(id, ID), FIELD(command, TEXT), FIELD(version, TEXT), FIELD(date, WIDE));
#undef RECORD

#define RECORD struct module_record
const struct table module_table = TABLE("modules", "id",
    FIELD(id, ID), FIELD(path, TEXT), FIELD(build_id, TEXT), FIELD(is_program, FLAG),
    CHOICE(names, module_names), CHOICE(language, language_names));
#undef RECORD

#define RECORD struct frame_record
const struct table frame_table = TABLE("frames", "id",
    FIELD(id, ID), FIELD(module, ID), FIELD(offset, WIDE), FIELD(address, WIDE),
    FIELD(is_allocator, FLAG), FIELD(restored, FLAG));
#undef RECORD

#define RECORD struct location_record
const struct table location_table = TABLE("locations", "frame, depth",
    FIELD(frame, ID), FIELD(depth, NUMBER), FIELD(function, TEXT), FIELD(symbol, TEXT),
    FIELD(aliases, TEXT), FIELD(file, TEXT), FIELD(line, ID), FIELD(inlined, FLAG));
#undef RECORD

#define RECORD struct conduct_record
const struct table conduct_table = TABLE("_conduct", NULL,
    FIELD(run, ID), FIELD(frame, ID), FIELD(judged, NUMBER), FIELD(wrappers, NUMBER), FIELD(keeps_block, FLAG));
#undef RECORD

#define RECORD struct debug_gap_record
const struct table debug_gap_table = TABLE("_debug_gaps", NULL,
    FIELD(run, ID), FIELD(module, ID), FIELD(cause, TEXT));
#undef RECORD

#define RECORD struct process_record
const struct table process_table = TABLE("processes", "id",
    FIELD(id, ID), FIELD(parent, ID), FIELD(forked, FLAG), FIELD(tracked, FLAG), FIELD(pid, SIGNED),
    FIELD(parent_pid, SIGNED), FIELD(program, TEXT), FIELD(arguments, ARGUMENTS),
    { "command", offsetof(RECORD, arguments), FIELD_COMMAND, NULL }, FIELD(allocator, TEXT),
    FIELD(started, WIDE), FIELD(ended, WIDE), CHOICE(ending, endings), FIELD(status, SIGNED),
    FIELD(scan, ID), FIELD(allocations, WIDE), FIELD(frees, WIDE), FIELD(allocated, WIDE),
    FIELD(temporary, WIDE), FIELD(live, WIDE), FIELD(live_blocks, WIDE), FIELD(peak, WIDE),
    FIELD(peak_time, WIDE), FIELD(peak_error, WIDE), FIELD(peak_resident, WIDE),
    FIELD(refusals, WIDE), FIELD(refused_size, WIDE), FIELD(refused_stack, ID),
    FIELD(detailed, FLAG), FIELD(sample_interval, WIDE), FIELD(is_vendors, FLAG), FIELD(has_vendor, FLAG));
#undef RECORD

#define RECORD struct rank_record
const struct table rank_table = TABLE("ranks", "process",
    FIELD(process, ID), FIELD(rank, NUMBER), FIELD(host, TEXT));
#undef RECORD

#define RECORD struct thread_record
const struct table thread_table = TABLE("threads", "id",
    FIELD(id, ID), FIELD(process, ID), FIELD(tid, SIGNED), FIELD(name, TEXT));
#undef RECORD

#define RECORD struct scan_record
const struct table scan_table = TABLE("scans", "id",
    FIELD(id, ID), FIELD(process, ID), CHOICE(trigger, triggers), FIELD(time, WIDE),
    FIELD(bytes_scanned, WIDE), FIELD(resident, WIDE));
#undef RECORD

#define RECORD struct site_record
const struct table site_table = TABLE("sites", NULL,
    FIELD(process, ID), FIELD(thread, ID), FIELD(stack, ID), FIELD(allocations, WIDE),
    FIELD(allocated, WIDE), FIELD(sizes_vary, FLAG),
    FIELD(temporary, WIDE), FIELD(peak, WIDE), FIELD(live, WIDE),
    FIELD(live_blocks, WIDE), FIELD(type, ID), CHOICE(evidence, evidence_names), FIELD(phase, ID),
    FIELD(size, WIDE), FIELD(lifetime, WIDE), CHOICE(space, space_names), FIELD(is_vendors, FLAG));
#undef RECORD

#define RECORD struct phase_record
const struct table phase_table = TABLE("phases", "id",
    FIELD(id, ID), FIELD(name, TEXT), CHOICE(state, phase_states));
#undef RECORD

#define RECORD struct mark_record
const struct table mark_table = TABLE("marks", NULL,
    FIELD(process, ID), FIELD(time, WIDE), CHOICE(action, mark_action_names), FIELD(phase, TEXT));
#undef RECORD

#define RECORD struct leak_record
const struct table leak_table = TABLE("scan_blocks", NULL,
    FIELD(scan, ID), FIELD(thread, ID), FIELD(stack, ID), CHOICE(kind, leak_kind_names),
    FIELD(bytes, WIDE), FIELD(blocks, WIDE), FIELD(holder, ID), FIELD(root, TEXT), FIELD(preview, TEXT),
    FIELD(inherited, FLAG), FIELD(repeated, FLAG), FIELD(type, ID), FIELD(phase, ID), FIELD(size, WIDE),
    CHOICE(space, space_names), FIELD(is_vendors, FLAG));
#undef RECORD

#define RECORD struct region_record
const struct table region_table = TABLE("regions", NULL,
    FIELD(scan, ID), CHOICE(kind, region_kind_names), FIELD(size, WIDE), FIELD(resident, WIDE),
    FIELD(name, TEXT), FIELD(count, WIDE), FIELD(bytes, WIDE), FIELD(thread, ID), FIELD(stack, ID),
    FIELD(type, ID), FIELD(phase, ID));
#undef RECORD

#define RECORD struct peak_region_record
const struct table peak_region_table = TABLE("_peak_regions", NULL,
    FIELD(process, ID), FIELD(time, WIDE), FIELD(total, WIDE), INNER(region, kind, CHOICE, region_kind_names),
    INNER(region, size, WIDE, NULL), INNER(region, resident, WIDE, NULL), INNER(region, name, TEXT, NULL),
    INNER(region, count, WIDE, NULL), INNER(region, bytes, WIDE, NULL), INNER(region, thread, ID, NULL),
    INNER(region, stack, ID, NULL), INNER(region, type, ID, NULL), INNER(region, phase, ID, NULL));
#undef RECORD

#define RECORD struct source_record
const struct table source_table = TABLE("sources", NULL,
    FIELD(module, ID), FIELD(path, TEXT), FIELD(checksum, WIDE), FIELD(is_newer, FLAG));
#undef RECORD

#define RECORD struct bad_call_record
const struct table bad_call_table = TABLE("bad_calls", NULL,
    FIELD(process, ID), FIELD(thread, ID), FIELD(stack, ID), CHOICE(kind, bad_call_kind_names),
    FIELD(count, WIDE), FIELD(time, WIDE), FIELD(address, WIDE), FIELD(allocated_by, ID),
    FIELD(freed_by, ID), FIELD(block_size, WIDE), FIELD(block_offset, WIDE), FIELD(place, TEXT),
    FIELD(size, WIDE), CHOICE(found, moments), FIELD(is_freed, FLAG), FIELD(type, ID), FIELD(member, TEXT),
    FIELD(detail, TEXT));
#undef RECORD

#define RECORD struct crash_record
const struct table crash_table = TABLE("crashes", NULL,
    FIELD(process, ID), FIELD(thread, ID), FIELD(stack, ID), FIELD(signal, SIGNED), FIELD(code, SIGNED),
    FIELD(address, WIDE), FIELD(has_freed_word, FLAG));
#undef RECORD

#define RECORD struct heap_check_record
const struct table heap_check_table = TABLE("heap_checks", NULL,
    FIELD(process, ID), FIELD(has_zones, FLAG), FIELD(guarded, WIDE), FIELD(has_guards, FLAG));
#undef RECORD

#define RECORD struct uncounted_record
const struct table uncounted_table = TABLE("_uncounted", NULL,
    FIELD(process, ID), FIELD(allocations, WIDE), FIELD(frees, WIDE), FIELD(allocated, WIDE),
    FIELD(live, WIDE), FIELD(live_blocks, WIDE));
#undef RECORD

#define RECORD struct sample_record
const struct table sample_table = TABLE("timeline", NULL,
    FIELD(process, ID), FIELD(time, WIDE), FIELD(heap, WIDE), FIELD(resident, WIDE), FIELD(device, WIDE),
    FIELD(highest, WIDE), FIELD(exiting, FLAG));
#undef RECORD

#define RECORD struct sample_site_record
const struct table sample_site_table = TABLE("timeline_sites", NULL,
    FIELD(process, ID), FIELD(time, WIDE), FIELD(stack, ID), FIELD(live, WIDE));
#undef RECORD

#define RECORD struct sample_line_record
const struct table sample_line_table = TABLE("_timeline_lines", NULL,
    FIELD(process, ID), FIELD(time, WIDE), FIELD(live, WIDE), FIELD(replaced, WIDE), FIELD(stack, ID),
    FIELD(type, ID), CHOICE(space, space_names));
#undef RECORD

#define RECORD struct descriptor_record
const struct table descriptor_table = TABLE("descriptors", NULL,
    FIELD(process, ID), FIELD(number, SIGNED), FIELD(target, TEXT), FIELD(inherited, FLAG),
    FIELD(stack, ID));
#undef RECORD

#define RECORD struct notice_record
const struct table notice_table = TABLE("notices", NULL,
    FIELD(process, ID), CHOICE(kind, notice_kinds), FIELD(detail, TEXT));
#undef RECORD

#define RECORD struct program_suppressions_record
const struct table program_suppressions_table = TABLE("program_suppressions", NULL,
    FIELD(process, ID), FIELD(text, TEXT));
#undef RECORD

#define RECORD struct rules_record
const struct table rules_table = TABLE("rules", NULL,
    FIELD(run, ID), CHOICE(kind, rules_kinds), FIELD(path, TEXT), FIELD(text, TEXT));
#undef RECORD

/* clang-format on */
