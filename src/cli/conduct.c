#include "cli/conduct.h"

#include "symbols/relay.h"
#include "symbols/symbols.h"

static struct symbol_file *file_of(struct conduct_reader *reader, uint32_t id)
{
    const struct module_record *module = recording_module(reader->recording, id);
    if (!module->path || module->language)
        return NULL;
    uint64_t *known = map_slot(&reader->files, id);
    if (!*known)
        *known = (uintptr_t)symbol_file_open(
            &(struct symbol_file_source){ module->path, module->build_id, -1, reader->sysroot });
    return (struct symbol_file *)(uintptr_t)*known;
}

void conduct_read_stack(struct conduct_reader *reader, uint32_t stack)
{
    struct stack_walk walk = recording_walk(reader->recording, stack);
    uint32_t id = stack_walk_next_id(&walk);
    const char *allocator = id ? recording_frame(reader->recording, id)->location.symbol : NULL;
    if (!allocator)
        return;
    for (struct wrapper_relay relay = relay_start(allocator);
         !relay.has_ended && (id = stack_walk_next_id(&walk));) {
        struct frame_record frame = recording_frame(reader->recording, id)->frame;
        const struct conduct_facts *facts =
            relay_step(&relay, file_of(reader, frame.module), frame.offset, frame.restored);
        if (facts && (facts->judged || facts->keeps_block) && !(*map_slot(&reader->recorded, id))++)
            RECORDING_ADD(reader->recording, &(struct conduct_record){ 1, id, facts->judged, facts->wrappers,
                                                                       facts->keeps_block });
    }
}

void drop_conduct_reader(struct conduct_reader *reader)
{
    for (size_t i = 0; i < reader->files.capacity; i++)
        symbol_file_close((struct symbol_file *)(uintptr_t)reader->files.entries[i].value);
    map_clear(&reader->files);
    map_clear(&reader->recorded);
}
