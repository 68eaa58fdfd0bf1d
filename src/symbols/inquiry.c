#include "symbols/inquiry.h"

#include "base/scoped.h"
#include "base/text.h"
#include "symbols/code/module_code.h"
#include "symbols/symbol_file.h"
#include "symbols/types/conduct.h"
#include "symbols/types/flow.h"
#include "symbols/types/library.h"
#include "symbols/types/spelling.h"

enum topic {
    TOPIC_CALL = 1,
    TOPIC_EXITS,
    TOPIC_LIBRARY,
    TOPIC_FLOW,
    TOPIC_NAMED,
    TOPIC_VTABLE,
    TOPIC_CONDUCT
};

struct question {
    enum topic topic;
    uint64_t offset;
    struct handover arrival;
    uint8_t size_arguments;
    bool is_doubtful;
    const char *name;
};

struct inquiry {
    struct module_code code;
    struct describer describer;
    struct arena arena;
    struct map answers;
};

static struct inquiry *inquiry_of(struct symbol_file *file)
{
    if (!file->inquiry)
        file->inquiry = xcalloc(1, sizeof *file->inquiry);
    return file->inquiry;
}

void inquiry_free(struct inquiry *inquiry)
{
    if (!inquiry)
        return;
    module_code_close(&inquiry->code);
    describer_clear(&inquiry->describer);
    arena_clear(&inquiry->arena);
    map_clear(&inquiry->answers);
    free(inquiry);
}

struct module_code *inquiry_code(struct symbol_file *file, struct describer **describer)
{
    struct inquiry *inquiry = inquiry_of(file);
    if (!inquiry->code.file) {
        module_code_open(&inquiry->code, file);
        inquiry->describer.index = inquiry->code.info ? type_index_new(inquiry->code.info) : NULL;
    }
    *describer = &inquiry->describer;
    return &inquiry->code;
}

static void work_out(struct symbol_file *file, const struct question *question, void *answer)
{
    struct describer *describer;
    struct module_code *code = inquiry_code(file, &describer);
    const struct shape *shape = NULL;
    if (question->topic == TOPIC_LIBRARY)
        library_examine(code, describer, question->offset, answer);
    else if (question->topic == TOPIC_NAMED)
        shape = describe_named(describer, question->name, (Dwarf_Die){ 0 });
    else if (!code->linkage)
        return;
    else if (question->topic == TOPIC_CALL)
        calls_examine(code, question->offset, answer);
    else if (question->topic == TOPIC_EXITS)
        calls_find_exits(code, question->offset, answer);
    else if (question->topic == TOPIC_FLOW)
        flow_examine(code, describer, question->offset, question->arrival, answer);
    else if (question->topic == TOPIC_CONDUCT)
        conduct_examine(code, describer, question->offset,
                        (struct request){ .size_arguments = question->size_arguments,
                                          .handover = question->arrival,
                                          .is_doubtful = question->is_doubtful },
                        answer);
    else
        shape = library_class_of_vtable(code, describer, question->offset);
    if (shape)
        *(uint64_t *)answer = shape->key;
}

/* Calls `visit` on each shape that an answer names, until it returns false. */
static bool visit_shapes(struct symbol_file *file, enum topic topic, const void *answer,
                         bool (*visit)(struct symbol_file *, uint64_t key))
{
    const struct flow_facts *flow = answer;
    const struct library_facts *library = answer;
    for (size_t i = 0; topic == TOPIC_FLOW && i < MOST_CANDIDATES; i++)
        if (!visit(file, flow->candidates[i].shape))
            return false;
    for (size_t i = 0; topic == TOPIC_LIBRARY && i < MOST_LIBRARY_ROLES; i++)
        if (!visit(file, library->roles[i].shape))
            return false;
    return (topic != TOPIC_NAMED && topic != TOPIC_VTABLE) || visit(file, *(const uint64_t *)answer);
}

static bool load_shape(struct symbol_file *file, uint64_t key)
{
    if (!key || inquire_shape(file, key))
        return true;
    const struct shape *shape =
        cache_get(file->cache, key, &file->answer)
            ? shape_set_unpack(&file->inquiry->describer.shapes, file->answer.items, file->answer.count)
            : NULL;
    return shape && shape->key == key && load_shape(file, shape->element);
}

static bool store_shape(struct symbol_file *file, uint64_t key)
{
    for (const struct shape *shape; (shape = inquire_shape(file, key)); key = shape->element) {
        SCOPED(drop_text) struct text bytes = { 0 };
        shape_pack(shape, &bytes);
        cache_put(file->cache, key, &(byte_list){ (unsigned char *)bytes.bytes, bytes.length, bytes.length });
    }
    return true;
}

/* The cache leaves out the zeros that an answer ends with. */
static bool load(struct symbol_file *file, uint64_t key, enum topic topic, void *answer, size_t size)
{
    if (!file->cache || !cache_get(file->cache, key, &file->answer) || file->answer.count > size)
        return false;
    memcpy(answer, file->answer.items, file->answer.count);
    if (visit_shapes(file, topic, answer, load_shape))
        return true;
    memset(answer, 0, size);
    return false;
}

static void store(struct symbol_file *file, uint64_t key, enum topic topic, unsigned char *answer,
                  size_t size)
{
    while (size > 0 && !answer[size - 1])
        size--;
    visit_shapes(file, topic, answer, store_shape);
    cache_put(file->cache, key, &(byte_list){ answer, size, size });
}

static const void *ask(struct symbol_file *file, struct question question, size_t size)
{
    struct inquiry *inquiry = inquiry_of(file);
    uint64_t key =
        hash_step(hash_step(hash_text(question.topic, question.name), question.offset),
                  (uint64_t)question.arrival.offset << 25 | question.is_doubtful << 24 |
                      question.size_arguments << 16 | question.arrival.way << 8 | question.arrival.argument);
    uint64_t known = map_get(&inquiry->answers, key);
    if (known)
        return (const void *)(uintptr_t)known;
    void *answer = arena_allocate(&inquiry->arena, size);
    *map_slot(&inquiry->answers, key) = (uintptr_t)answer;
    if (symbol_file_begin_reading(file) && !load(file, key, question.topic, answer, size)) {
        work_out(file, &question, answer);
        if (file->cache && module_code_is_complete(&inquiry->code))
            store(file, key, question.topic, answer, size);
    }
    if (!symbol_file_end_reading(file))
        memset(answer, 0, size);
    return answer;
}

const struct call_facts *inquire_call(struct symbol_file *file, uint64_t offset)
{
    return ask(file, (struct question){ .topic = TOPIC_CALL, .offset = offset }, sizeof(struct call_facts));
}

const struct exit_facts *inquire_exits(struct symbol_file *file, uint64_t function)
{
    return ask(file, (struct question){ .topic = TOPIC_EXITS, .offset = function },
               sizeof(struct exit_facts));
}

const struct library_facts *inquire_library(struct symbol_file *file, uint64_t offset)
{
    return ask(file, (struct question){ .topic = TOPIC_LIBRARY, .offset = offset },
               sizeof(struct library_facts));
}

const struct flow_facts *inquire_flow(struct symbol_file *file, uint64_t offset, struct handover arrival)
{
    return ask(file, (struct question){ .topic = TOPIC_FLOW, .offset = offset, .arrival = arrival },
               sizeof(struct flow_facts));
}

const struct conduct_facts *inquire_conduct(struct symbol_file *file, uint64_t offset, struct request request)
{
    return ask(file,
               (struct question){ .topic = TOPIC_CONDUCT,
                                  .offset = offset,
                                  .arrival = request.handover,
                                  .size_arguments = request.size_arguments,
                                  .is_doubtful = request.is_doubtful },
               sizeof(struct conduct_facts));
}

const struct shape *inquire_shape(struct symbol_file *file, uint64_t key)
{
    return shape_set_find(&inquiry_of(file)->describer.shapes, key);
}

const struct shape *inquire_named(struct symbol_file *file, const char *name)
{
    SCOPED(drop_memory) char *normal = spelling_normal(spelling_without_keywords(name));
    const uint64_t *key = ask(file, (struct question){ .topic = TOPIC_NAMED, .name = normal }, sizeof *key);
    return inquire_shape(file, *key);
}

const struct shape *inquire_vtable(struct symbol_file *file, uint64_t offset)
{
    const uint64_t *key =
        ask(file, (struct question){ .topic = TOPIC_VTABLE, .offset = offset }, sizeof *key);
    return inquire_shape(file, *key);
}
