#include "supervisor/image/misuse.h"

#include "base/scoped.h"
#include "base/text.h"
#include "recording/reader.h"
#include "supervisor/image/catalog.h"
#include "supervisor/image/member_names.h"
#include "supervisor/image/site_traits.h"
#include "supervisor/image/typing.h"
#include "supervisor/image/verdicts.h"
#include "symbols/access/effect.h"

#include <elf.h>
#include <inttypes.h>

bool misuse_read_bad_call(struct process_image *image, const void *bytes, size_t size)
{
    (void)size;
    struct ledger_bad_call record = *(const struct ledger_bad_call *)bytes;
    if (record.kind >= CALL_KIND_COUNT || !ledger_view_row(&image->view, record.count_row))
        return false;
    record.function[LEDGER_NAME_SIZE - 1] = record.argument[LEDGER_NAME_SIZE - 1] = '\0';
    VECTOR_PUSH(&image->bad_calls, record);
    return true;
}

bool misuse_read_crash(struct process_image *image, const void *bytes, size_t size)
{
    (void)size;
    image->crash = *(const struct ledger_crash *)bytes;
    return true;
}

/* An access has no function to start its stack, unless libc made it. */
static uint32_t stack_of(struct process_image *image, const struct image_site *site, const char *function)
{
    struct catalog *catalog = image->run->catalog;
    uint32_t stack = catalog_name_stack(catalog, site->stack);
    return site->function == FUNCTION_ACCESS ? catalog_stack_from(catalog, stack, *function ? function : NULL)
                                             : stack;
}

static uint32_t type_of(struct process_image *image, struct ledger_block block)
{
    struct process_image *owner = NULL;
    const struct image_site *site = image_site(image, block.allocated_by, &owner);
    if (!site)
        return 0;
    uint32_t known = site_traits(owner, site).type;
    struct catalog *catalog = image->run->catalog;
    return known ? known
                 : typing_of_stack(catalog, site->function, catalog_name_stack(catalog, site->stack),
                                   block.size)
                       .type;
}

/* Only x86-64 leaves that to a decoder. */
static uint64_t access_size(const struct ledger_bad_call *call)
{
    struct effect effect;
    if (call->size)
        return call->size;
    return effect_decode(EM_X86_64, call->instruction, sizeof call->instruction, 0, &effect) && effect.width
               ? effect.width
               : 1;
}

static char *detail_of(const struct ledger_bad_call *call)
{
    if (call->kind == CALL_BAD_BUFFER)
        return xasprintf("%s(%s)", call->function, call->argument);
    if (call->kind != CALL_OVERLAP)
        return NULL;
    struct text text = { 0 };
    text_format(&text, "%s(0x%" PRIx64 ", 0x%" PRIx64, call->function, call->address, call->source);
    if (call->size)
        text_format(&text, ", %" PRIu64, call->size);
    text_add(&text, ")");
    return text_take(&text);
}

static void drop_record(struct bad_call_record *record)
{
    free((char *)record->place);
    free((char *)record->member);
    free((char *)record->detail);
}

/* It has no process if the call is not to be recorded. */
static struct bad_call_record record_of(struct process_image *image, const struct ledger_bad_call *call)
{
    static const struct {
        enum bad_call_kind kind;
        enum bad_call_moment found;
    } meanings[CALL_KIND_COUNT] = {
        [CALL_INVALID_FREE] = { BAD_FREE_INVALID, FOUND_AT_ONCE },
        [CALL_DOUBLE_FREE] = { BAD_FREE_DOUBLE, FOUND_AT_ONCE },
        [CALL_MISMATCHED_FREE] = { BAD_FREE_MISMATCHED, FOUND_AT_ONCE },
        [CALL_BAD_SIZE] = { BAD_SIZE, FOUND_AT_ONCE },
        [CALL_BAD_READ] = { BAD_READ, FOUND_AT_ONCE },
        [CALL_BAD_WRITE] = { BAD_WRITE, FOUND_AT_ONCE },
        [CALL_BAD_BUFFER] = { BAD_BUFFER, FOUND_AT_ONCE },
        [CALL_OVERLAP] = { BAD_OVERLAP, FOUND_AT_ONCE },
        [CALL_UNKNOWN_POOL] = { BAD_POOL, FOUND_AT_ONCE },
        [CALL_FAILED_CHECK] = { BAD_CHECK, FOUND_AT_ONCE },
        [CALL_DAMAGE_AT_FREE] = { BAD_WRITE, FOUND_AT_FREE },
        [CALL_DAMAGE_AROUND] = { BAD_WRITE, FOUND_LATER },
        [CALL_DAMAGE_AFTER_FREE] = { BAD_WRITE, FOUND_LATER },
    };
    const struct image_site *site = image_site(image, call->context, NULL);
    /* Any other error in a driver may well be the program's doing. */
    bool is_harmless =
        call->kind == CALL_MISMATCHED_FREE || call->kind == CALL_BAD_SIZE || call->kind == CALL_OVERLAP;
    if (!site || image->record.is_vendors || (site->is_vendors && is_harmless))
        return (struct bad_call_record){ 0 };
    struct bad_call_record record = {
        .process = image->record.id,
        .thread = site->thread,
        .stack = stack_of(image, site, call->function),
        .kind = meanings[call->kind].kind,
        .count = ledger_view_row(&image->view, call->count_row)->allocations,
        .time = run_time(image->run, call->time),
        .address = call->address,
        .allocated_by = image_named_stack(image, call->block.allocated_by),
        .freed_by = image_named_stack(image, call->block.freed_by),
        .block_size = call->block.size,
        .block_offset = call->block.start ? (int64_t)(call->address - call->block.start) : 0,
        /* Any address that is in no block and no module could be called that. */
        .place = call->place.kind == PLACE_MAPPING ? NULL : verdicts_describe_place(image, call->place),
        .size = call->size,
        .found = meanings[call->kind].found,
        .is_freed = call->block.is_freed,
        .detail = detail_of(call),
    };
    if (record.kind == BAD_READ || record.kind == BAD_WRITE)
        record.size = access_size(call);
    if (record.kind >= BAD_READ) {
        record.type = type_of(image, call->block);
        record.member =
            member_name(image->run->recording, record.type, record.block_size, record.block_offset);
    }
    return record;
}

bool misuse_tell(struct process_image *image)
{
    const struct supervisor_callbacks *callbacks = &image->run->config->callbacks;
    bool ends = false;
    while (callbacks->faulted && !ends && image->bad_calls_told < image->bad_calls.count) {
        SCOPED(drop_record)
        struct bad_call_record record = record_of(image, &image->bad_calls.items[image->bad_calls_told++]);
        ends = record.process && callbacks->faulted(callbacks->context, &record);
    }
    return ends;
}

void misuse_write(struct process_image *image)
{
    struct recording *recording = image->run->recording;
    image->bad_calls_written = image->bad_calls.count;
    VECTOR_EACH (call, &image->bad_calls) {
        SCOPED(drop_record) struct bad_call_record record = record_of(image, call);
        if (record.process)
            RECORDING_ADD(recording, &record);
    }
    const struct ledger_crash *crash = &image->crash;
    const struct image_site *site = crash->signal ? image_site(image, crash->context, NULL) : NULL;
    if (site)
        RECORDING_ADD(recording, &(struct crash_record){
                                     image->record.id, site->thread, stack_of(image, site, ""), crash->signal,
                                     crash->code, crash->address, crash->has_freed_word });
    const struct ledger_header *header = image->view.header;
    if (image->run->config->valgrind_mode && !image->view.damaged)
        RECORDING_ADD(recording,
                      &(struct uncounted_record){ image->record.id, header->uncounted.allocations,
                                                  header->uncounted.frees, header->uncounted.allocated,
                                                  header->uncounted.live, header->uncounted.live_blocks });
    if (header->heap_checks && !image->view.damaged)
        RECORDING_ADD(recording, &(struct heap_check_record){
                                     image->record.id, header->heap_checks >= CHECKS_WITHOUT_GUARDS,
                                     header->guarded_blocks, header->heap_checks == CHECKS_FULL });
}
