/* The types of record. Each NAME has a `struct NAME_record`, and a description `NAME_table` in tables/. */
#pragma once

#include "recording/heat_records.h"
#include "recording/records.h"
#include "recording/type_records.h"
#include "recording/usage_records.h"

#define EACH_TABLE(X)                             \
    X(RUN, run)                                   \
    X(MODULE, module)                             \
    X(FRAME, frame)                               \
    X(LOCATION, location)                         \
    X(CONDUCT, conduct)                           \
    X(DEBUG_GAP, debug_gap)                       \
    X(PROCESS, process)                           \
    X(RANK, rank)                                 \
    X(THREAD, thread)                             \
    X(SCAN, scan)                                 \
    X(SITE, site)                                 \
    X(TYPE, type)                                 \
    X(TYPE_MEMBER, type_member)                   \
    X(PHASE, phase)                               \
    X(MARK, mark)                                 \
    X(LEAK, leak)                                 \
    X(OWNER, owner)                               \
    X(OWNER_BLOCK, owner_block)                   \
    X(RING, ring)                                 \
    X(REGION, region)                             \
    X(PEAK_REGION, peak_region)                   \
    X(HEAT, heat)                                 \
    X(HEAT_OBJECT, heat_object)                   \
    X(HEAT_SAMPLE, heat_sample)                   \
    X(SOURCE, source)                             \
    X(BAD_CALL, bad_call)                         \
    X(CRASH, crash)                               \
    X(HEAP_CHECK, heap_check)                     \
    X(UNCOUNTED, uncounted)                       \
    X(SAMPLE, sample)                             \
    X(SAMPLE_SITE, sample_site)                   \
    X(SAMPLE_LINE, sample_line)                   \
    X(GPU_CONTEXT, gpu_context)                   \
    X(GPU_CALL, gpu_call)                         \
    X(GPU_DURATION, gpu_duration)                 \
    X(DESCRIPTOR, descriptor)                     \
    X(USAGE, usage)                               \
    X(NOTICE, notice)                             \
    X(PROGRAM_SUPPRESSIONS, program_suppressions) \
    X(RULES, rules)

#define TABLE_ID(id, name) TABLE_##id,
enum table_id { EACH_TABLE(TABLE_ID) TABLE_COUNT };

#define TABLE_CHOICE(id, name) , struct name##_record : TABLE_##id
/* The table for a pointer to a record. */
#define TABLE_OF(...) _Generic(*(__VA_ARGS__)EACH_TABLE(TABLE_CHOICE))
