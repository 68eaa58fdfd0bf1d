#include "supervisor/image/stacks.h"

#include "base/map.h"
#include "supervisor/image/catalog.h"
#include "supervisor/image/python.h"
#include "supervisor/image/typing.h"

/* Its id in the catalog, or 0 for a frame that is not shown. */
static uint32_t shown_frame(struct process_image *image, uint32_t number)
{
    if (number >= LEDGER_FRAME_INTERPRETER)
        return python_frame(image, number);
    struct image_frame *frame = number ? &image->frames.items[number - 1] : NULL;
    if (!frame || frame->id)
        return frame ? frame->id : 0;
    struct image_module module =
        frame->module ? image->modules.items[frame->module - 1] : (struct image_module){ 0 };
    if (!frame->module || module.id)
        frame->id =
            catalog_frame(image->run->catalog, module.id, frame->address - module.bias, frame->address);
    /* Ids rise while each frame is new. If not, stacks that differ in the ledger can be equal in the
     * recording. */
    image->run->frames_repeat |= frame->id <= image->run->newest_frame;
    image->run->newest_frame = frame->id;
    return frame->id;
}

/* Puts a frame before `innermost`, after those that tail calls have removed. Returns the new innermost. */
static uint32_t *extend(struct catalog *catalog, struct path_step *step, uint32_t *innermost, uint32_t frame)
{
    const struct tail_chain *chain = step->frame ? catalog_tail_chain(catalog, step->frame, frame) : NULL;
    for (size_t i = 0; chain && i < chain->count; i++) {
        *--innermost = chain->frames[i];
        step->shown++;
    }
    uint32_t caller = chain && chain->count ? *innermost : step->frame;
    frame = caller ? catalog_called_frame(catalog, caller, frame) : frame;
    *--innermost = step->frame = frame;
    step->hash = hash_step(step->hash, frame);
    step->shown++;
    return innermost;
}

uint32_t path_next_frame(const struct path_step *path, size_t *left)
{
    if (!*left)
        return 0;
    const struct path_step *step = &path[--*left];
    while (*left && path[*left - 1].shown == step->shown)
        --*left;
    return step->frame;
}

/* `relay` is as the allocator leaves it. */
static void find_wrappers(struct catalog *catalog, struct wrapper_relay relay, uint32_t inner,
                          const struct path_step *path, size_t left)
{
    for (uint32_t frame; !relay.has_ended && (frame = path_next_frame(path, &left)); inner = frame) {
        const struct tail_chain *chain = catalog_tail_chain(catalog, frame, inner);
        for (size_t i = chain ? chain->count : 0; i-- > 0 && !relay.has_ended;)
            catalog_relay(catalog, chain->frames[i], &relay);
        if (!relay.has_ended)
            catalog_relay(catalog, frame, &relay);
    }
}

struct site_origin stacks_read(struct process_image *image, struct image_lane *lane,
                               const struct ledger_site *record)
{
    static uint32_t frames[(LEDGER_DEPTH_LIMIT + 1) * (LONGEST_TAIL_CHAIN + 1)];
    struct catalog *catalog = image->run->catalog;
    uint32_t *innermost = frames + COUNT_OF(frames);
    /* Stacks share their outer end, which differs if only one of them has the mark. */
    size_t kept = lane->is_cut == record->is_cut ? record->shared : 0;
    struct path_step step = kept ? lane->path.items[kept - 1] : (struct path_step){ 0 };
    struct stack_record stack = { .base = step.shown ? step.stack : 0, .shared = step.shown };
    lane->is_cut = record->is_cut;
    if (record->is_cut && !kept) {
        *--innermost = catalog_cut_mark(catalog);
        step = (struct path_step){ .hash = hash_step(0, *innermost), .shown = 1 };
    }
    for (size_t i = kept, shown = 0; i < record->shared; i++) {
        struct path_step old = lane->path.items[i];
        if (old.frame && old.shown != shown)
            innermost = extend(catalog, &step, innermost, old.frame);
        shown = old.shown;
        lane->path.items[i] = step;
    }
    lane->path.count = record->shared;
    for (size_t i = 0; i < record->frame_count; i++) {
        uint32_t frame = shown_frame(image, record->frames[i]);
        if (frame)
            innermost = extend(catalog, &step, innermost, frame);
        VECTOR_PUSH(&lane->path, step);
    }
    innermost = extend(catalog, &step, innermost, catalog_allocator_frame(catalog, record->function));
    stack.frames = innermost;
    stack.frame_count = (size_t)(frames + COUNT_OF(frames) - innermost);
    bool may_repeat = image->run->frames_repeat || image->run->thread_count > 1 || image->run->has_periods;
    uint32_t id = catalog_stack(catalog, step.hash, may_repeat, stack);
    for (size_t i = kept; i < lane->path.count; i++)
        lane->path.items[i].stack = id;
    find_wrappers(catalog, catalog_allocator_relay(catalog, record->function), *innermost, lane->path.items,
                  lane->path.count);
    return (struct site_origin){ id,
                                 typing_clue(catalog, record->function, lane->path.items, lane->path.count) };
}
