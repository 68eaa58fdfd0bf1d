#include "runtime/python/interpreter.h"

#include "runtime/loader/linking.h"

#include <string.h>

struct python python;

/* clang-format off */
static const struct python_layout layouts[] = {
    /*    thread  record  frame           code                          string */
    {  9, 24,     0,  0,  24, 32, 104, 0, 24, 88, 96, 104,   0,   0,    32, 56 },
    { 10, 24,     0,  0,  24, 32,  96, 0, 24, 88, 96, 104,   0,   0,    32, 56 },
    { 11, 56,     8, 16,  48, 32,  56, 69, 56, 96, 104, 120, 152, 168,  32, 56 },
    { 12, 56,     0,  8,   8,  0,  56, 70, 52, 96, 104, 120, 160, 176,  24, 40 },
    { 13, 72,     0,  0,   8,  0,  56, 70, 52, 96, 104, 120, 168, 184,  24, 40 },
    { 14, 72,     0,  0,   8,  0,  56, 74, 52, 96, 104, 120, 176, 192,  24, 40 },
};
/* clang-format on */

/* An executable that uses a library's variable has the copy that counts. */
static uintptr_t variable(const struct link_map *object, const char *name)
{
    void *copy = linking_in(linking_program(), name).address;
    return (uintptr_t)(copy ? copy : linking_in(object, name).address);
}

/* Before 3.11 the version is only to be had by a call, so it is told by the functions that it added. */
static unsigned minor_version(const struct link_map *object)
{
    enum { FINAL_RELEASE = 0xf };
    const unsigned long *version = linking_in(object, "Py_Version").address;
    if (version)
        return *version >> 24 == 3 && (*version >> 4 & 0xf) == FINAL_RELEASE ? *version >> 16 & 0xff : 0;
    return linking_in(object, "Py_NewRef").address         ? 10
           : linking_in(object, "PyFrame_GetCode").address ? 9
                                                           : 0;
}

/* From 3.13, _PyRuntime starts with a table of offsets for debuggers, whose own layout changes by release. */
static bool agrees_with_debug_offsets(const struct link_map *object, const struct python *found)
{
    const uint64_t *words = linking_in(object, "_PyRuntime").address;
    if (!words || memcmp(words, "xdebugpy", sizeof *words) != 0)
        return false;
    const struct python_layout *layout = &found->layout;
    const uint64_t *thread = words + (layout->minor == 13 ? 19 : 22);
    const uint64_t *frame = thread + 9;
    const uint64_t *code = frame + (layout->minor == 13 ? 6 : 8);
    return words[2] == found->is_free_threaded && thread[4] == layout->thread_frame &&
           frame[1] == layout->frame_previous && frame[2] == layout->frame_code &&
           frame[3] == layout->frame_instruction && frame[5] == layout->frame_owner &&
           code[1] == found->header + layout->code_file && code[2] == found->header + layout->code_name &&
           code[4] == found->header + layout->code_lines &&
           code[5] == found->header + layout->code_first_line;
}

/* A build with other options, such as --with-trace-refs, has other offsets. The size of a code object is a
 * plain number in the file, and shows that. */
static bool has_layout(const struct link_map *object, const struct python *found)
{
    enum { SIZE_OF_OLD_CODE = 176 };
    const struct python_layout *layout = &found->layout;
    uintptr_t type = (uintptr_t)linking_in(object, "PyCode_Type").address;
    size_t size = layout->minor < 11 ? SIZE_OF_OLD_CODE : found->header + layout->code_instructions;
    return type && word_at(type + found->header + TYPE_BASIC_SIZE) == size &&
           (layout->minor < 13 || agrees_with_debug_offsets(object, found));
}

static bool find_functions(const struct link_map *object, struct python *found)
{
    const char *finalizing = found->layout.minor < 13 ? "_Py_IsFinalizing" : "Py_IsFinalizing";
    return (found->thread_state = linking_in(object, "PyGILState_GetThisThreadState").address) &&
           (found->main_interpreter = linking_in(object, "PyInterpreterState_Main").address) &&
           (found->is_initialized = linking_in(object, "Py_IsInitialized").address) &&
           (found->is_finalizing = linking_in(object, finalizing).address) &&
           (found->get_allocator = linking_in(object, "PyMem_GetAllocator").address) &&
           (found->set_allocator = linking_in(object, "PyMem_SetAllocator").address);
}

enum python_presence interpreter_find(const struct link_map *object)
{
    if (!linking_in(object, "PyEval_EvalCode").address || !linking_in(object, "PyCode_Type").address)
        return PYTHON_ABSENT;
    size_t index = (size_t)minor_version(object) - layouts->minor;
    struct definition evaluator = linking_in(object, "_PyEval_EvalFrameDefault");
    if (index >= COUNT_OF(layouts) || !evaluator.address)
        return PYTHON_UNKNOWN;
    struct python found = {
        .object = object,
        .extent = linking_extent(object),
        .evaluator = { (uintptr_t)evaluator.address,
                       (uintptr_t)evaluator.address + evaluator.symbol->st_size },
        .layout = layouts[index],
        .is_free_threaded = linking_in(object, "_Py_DecRefShared").address,
        .code_type = variable(object, "PyCode_Type"),
        .type_type = variable(object, "PyType_Type"),
        .listed_types = { [LISTED_TUPLE] = variable(object, "PyTuple_Type"),
                          [LISTED_LIST] = variable(object, "PyList_Type"),
                          [LISTED_DICT] = variable(object, "PyDict_Type"),
                          [LISTED_FLOAT] = variable(object, "PyFloat_Type") },
    };
    found.header = (found.is_free_threaded ? 4 : 2) * sizeof(uintptr_t);
    /* Frames and code objects then have a member for the threads' copies of the instructions. */
    if (found.is_free_threaded && found.layout.minor >= 14) {
        found.layout.frame_owner += sizeof(int32_t);
        found.layout.code_instructions += sizeof(uintptr_t);
    }
    if (!found.type_type || !has_layout(object, &found) || !find_functions(object, &found))
        return PYTHON_UNKNOWN;
    python = found;
    return PYTHON_KNOWN;
}

void interpreter_wrap_deallocator(uintptr_t type, python_deallocator *wrapper, python_deallocator **real)
{
    python_deallocator **member = (python_deallocator **)(type + python.header + TYPE_DEALLOCATOR);
    *real = *member;
    __atomic_store_n(member, wrapper, __ATOMIC_RELEASE);
}
