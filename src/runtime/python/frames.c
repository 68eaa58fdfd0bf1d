#include "runtime/python/frames.h"

#include "runtime/core/lock.h"
#include "runtime/heap/lane.h"
#include "runtime/heap/slot.h"
#include "runtime/python/code.h"

enum { OWNED_BY_GENERATOR = 1, OWNED_BY_C_STACK = 3, READER_PATIENCE = 4000 };

static _Atomic unsigned readers;
static _Atomic unsigned threads_in_python;
static THREAD_LOCAL bool is_counted;
static bool was_cut_off[SLOT_LANE_LIMIT]; /* By the tags of their lanes. */

/* A stack as far as it has been read. */
struct reading {
    struct python_frame *first, *next;
    uint64_t hash;
    uint32_t any_flags, all_flags; /* Of its frames' numbers. */
};

/* With the flag CODE_IMPORTS. */
HOT_INLINE uint32_t frame_number(uintptr_t code, size_t instruction)
{
    uint32_t first = code_number(code);
    return likely(first && instruction < code_length(code)) ? first + (uint32_t)instruction : 0;
}

/* What `import` allocates for itself would make most of a program's stacks, and nobody can mend it. So of its
 * frames at the inner end of a stack, only the outermost is kept. */
HOT_INLINE struct python_frame *add_frame(struct reading *reading, uint32_t number)
{
    reading->any_flags |= number;
    reading->all_flags &= number;
    if (unlikely(reading->all_flags & CODE_IMPORTS) && reading->next != reading->first) {
        reading->next[-1].number = 0;
        reading->hash = 0;
    }
    reading->hash = hash_mix(reading->hash, number);
    *reading->next = (struct python_frame){ .number = number & ~CODE_IMPORTS };
    return reading->next++;
}

HOT_INLINE struct reading begin_reading(struct python_stack *stack)
{
    return (struct reading){ stack->frames, stack->frames, .all_flags = CODE_IMPORTS };
}

HOT_INLINE bool has_room(const struct reading *reading)
{
    return reading->next != reading->first + PYTHON_DEPTH_LIMIT;
}

HOT_INLINE uint64_t end_reading(struct python_stack *stack, const struct reading *reading, bool is_cut)
{
    stack->depth = (size_t)(reading->next - reading->first);
    stack->imports = reading->any_flags & CODE_IMPORTS;
    stack->is_cut = is_cut;
    return hash_mix(reading->hash, is_cut);
}

/* Before 3.11 a frame is an object, and counts its place from -1. */
static uint64_t read_objects(struct python_stack *stack, uintptr_t frame)
{
    const struct python_layout *layout = &python.layout;
    struct reading reading = begin_reading(stack);
    for (; frame && has_room(&reading); frame = word_at(frame + layout->frame_previous)) {
        int32_t place = python_int_at(frame + layout->frame_instruction);
        size_t instruction = place < 0 ? 0 : (size_t)place >> (layout->minor == 9);
        add_frame(&reading, frame_number(word_at(frame + layout->frame_code), instruction))->anchor = 1;
    }
    return end_reading(stack, &reading, frame);
}

/* In a free-threaded 3.14, each thread but one runs a copy. */
HOT_INLINE uintptr_t instructions_of(uintptr_t frame, uintptr_t code)
{
    enum { FRAME_COPY = 72 };
    uintptr_t original = code + python.header + python.layout.code_instructions;
    if (likely(!python.is_free_threaded) || python.layout.minor < 14)
        return original;
    size_t copy = (uint32_t)python_int_at(frame + FRAME_COPY);
    return copy ? word_at(word_at(original - sizeof code) + (1 + copy) * sizeof code) : original;
}

/* Python hides a frame that is still setting itself up, and the helper that follows a call of __init__. */
__attribute__((noinline)) static uint32_t look_up_frame(uintptr_t frame, uintptr_t instruction, uint8_t owner)
{
    const struct python_layout *layout = &python.layout;
    uintptr_t code = align_down(word_at(frame + layout->frame_code), sizeof code); /* 3.14 tags it. */
    if (!code || python_type_of(code) != python.code_type)
        return 0;
    uintptr_t first = instructions_of(frame, code);
    ptrdiff_t place = (ptrdiff_t)(instruction - first) / 2;
    bool has_begun = place >= python_int_at(code + python.header + layout->code_first_traceable);
    uint32_t number = has_begun || owner == OWNED_BY_GENERATOR ? frame_number(code, (size_t)place) : 0;
    if (has_begun && first == code + python.header + layout->code_instructions)
        identity_remember_instruction(instruction, number);
    return number;
}

/* From 3.12 a group ends in a frame that lies on the C stack. In 3.11 its last frame has a flag, just before
 * its owner, and the group has a `record` there. */
static uint64_t read_groups(struct python_stack *stack, uintptr_t frame, uintptr_t record)
{
    const struct python_layout layout = python.layout;
    struct reading reading = begin_reading(stack);
    for (; frame && has_room(&reading); frame = word_at(frame + layout.frame_previous)) {
        const uint8_t *owner = (const uint8_t *)frame + layout.frame_owner;
        if (*owner >= OWNED_BY_C_STACK) {
            if (reading.next != reading.first && !reading.next[-1].anchor)
                reading.next[-1].anchor = frame;
            continue;
        }
        uintptr_t instruction = word_at(frame + layout.frame_instruction);
        uint32_t number = identity_of_instruction(instruction);
        struct python_frame *entry =
            add_frame(&reading, likely(number) ? number : look_up_frame(frame, instruction, *owner));
        if (layout.minor == 11 && owner[-1] && record) {
            entry->anchor = record;
            record = word_at(record + layout.record_previous);
        }
    }
    return end_reading(stack, &reading, frame);
}

static uint64_t read_thread(struct python_stack *stack, uintptr_t thread)
{
    const struct python_layout *layout = &python.layout;
    uintptr_t first = word_at(thread + layout->thread_frame);
    /* Asked again, since the state may just have been freed, which unlike an unmapping does not wait for us.
     */
    if (!first || python.is_finalizing())
        return 0;
    if (layout->minor < 11)
        return read_objects(stack, first);
    return layout->record_previous ? read_groups(stack, word_at(first + layout->record_frame), first)
                                   : read_groups(stack, first, 0);
}

uint64_t python_frames_read(struct python_stack *stack, bool is_attached)
{
    stack->depth = 0;
    stack->is_cut = stack->imports = false;
    uintptr_t thread = python.thread_state();
    if (!thread)
        return 0;
    if (unlikely(!is_counted)) {
        is_counted = true;
        threads_in_python++;
    }
    if (is_attached || threads_in_python == 1)
        return read_thread(stack, thread);
    readers++;
    uint64_t hash = python.is_finalizing() ? 0 : read_thread(stack, thread);
    readers--;
    return hash;
}

void python_frames_await_readers(void)
{
    static _Atomic bool has_given_up;
    for (unsigned attempt = 0; readers && !has_given_up && python.is_finalizing(); attempt++) {
        back_off(attempt);
        has_given_up = attempt == READER_PATIENCE;
    }
}

/* Python ends a daemon thread that wakes during the shutdown, and leaves it its state. */
void python_frames_wind_down(void)
{
    if (!is_counted || !python.object)
        return;
    is_counted = false;
    if (!python.is_finalizing() || (!python.thread_state() && python.main_interpreter()))
        threads_in_python--;
    else if (this_lane->tag)
        was_cut_off[this_lane->tag] = true;
}

bool python_frames_were_cut_off(uint32_t tag)
{
    return was_cut_off[tag];
}

bool python_frames_were_dropped(void)
{
    return threads_in_python > is_counted && python.is_finalizing();
}

void python_frames_reset(void)
{
    readers = 0;
    threads_in_python = is_counted;
}
