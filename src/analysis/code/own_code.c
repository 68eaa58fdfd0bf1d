#include "analysis/code/own_code.h"

#include "analysis/code/names.h"
#include "analysis/code/python.h"
#include "analysis/code/vendor.h"
#include "analysis/code/wrapper_names.h"
#include "analysis/gpu/pools.h"
#include "analysis/profile/filter.h"
#include "base/scoped.h"
#include "base/text.h"

#include <limits.h>
#include <string.h>

static const char *const system_modules[] = {
    "libc.so", "libc-2.",     "ld-linux",    "ld-2.",       "libpthread",  "libdl.so",      "libdl-2.",
    "libm.so", "librt.so",    "libstdc++",   "libc++.so",   "libc++abi",   "libgcc_s",      "libunwind",
    "libstd-", "libmemloupe", "libjemalloc", "libtcmalloc", "libmimalloc", "linux-vdso.so", NULL,
};
static const char *const system_sources[] = {
    "/usr/include/",
    "/usr/local/include/",
    "/include/c++/",
    "/usr/lib/gcc/",
    "/lib/clang/",
    "/libstdc++-v3/",
    "/rust/deps/",
    "library/alloc/src/",
    "library/core/src/",
    "library/std/src/",
    NULL,
};
static const char *const system_functions[] = {
    "std::",     "__gnu_cxx::", "__cxa_",  "operator new", "operator delete", "__rust_", "__rdl_",
    "__rustc::", "__rustc[",    "__libc_", "<std::",       "hashbrown::",     NULL,
};
/* A C++ program may have namespaces with these names, but then its functions have parameters or lines. */
static const char *const rust_functions[] = {
    "alloc::", "core::", "<alloc::", "<core::", "<hashbrown::", NULL
};
static const char *const installed_folders[] = { "/usr/lib/", "/usr/lib64/", "/lib/", "/lib64/", NULL };

bool is_system_module(const char *path)
{
    return path && text_starts_with_any(text_file_name(path), system_modules);
}

/* As in "<u8 as alloc::vec::SpecFromElem>::from_elem". A type of the program's would have a path. */
static bool implements_rusts_own_trait(const char *function)
{
    static const char *const crates[] = { " as alloc::", " as core::", " as std::", NULL };
    const char *trait = *function == '<' ? strstr(function, " as ") : NULL;
    return trait && text_starts_with_any(trait, crates) && strstr(function, "::") > trait;
}

static bool is_system_function(const struct stack_frame *frame)
{
    const char *function = frame->location.function;
    SCOPED(drop_memory) char *plain = function_short_name(function);
    if (!frame->location.file && !text_ends_with(function, ")") &&
        (text_starts_with_any(plain, rust_functions) || implements_rusts_own_trait(plain)))
        return true;
    return text_starts_with_any(plain, system_functions) || strcmp(plain, "_start") == 0;
}

static bool is_named_wrapper(const struct own_code *code, const struct stack_frame *frame)
{
    for (size_t i = 0; code->wrappers && i < code->wrappers->count; i++)
        if (function_matches(code->wrappers->items[i], frame))
            return true;
    return false;
}

static struct conduct_record conduct_of(struct own_code *code, const struct stack_frame *frame)
{
    if (!code->conduct_read && !code->by_names_only) {
        struct conduct_record record;
        SCOPED(drop_cursor)
        struct record_cursor *records = RECORDING_READ(code->recording, &record, EVERY_OWNER);
        while (cursor_next(records)) {
            VECTOR_PUSH(&code->conduct, record);
            *map_slot(&code->conduct_numbers, record.frame) = code->conduct.count;
        }
    }
    code->conduct_read = true;
    uint64_t number = map_get(&code->conduct_numbers, frame->frame.id);
    return number ? code->conduct.items[number - 1] : (struct conduct_record){ 0 };
}

bool own_code_keeps_block(struct own_code *code, const struct stack_frame *frame)
{
    return !frame->inlined_into && conduct_of(code, frame).keeps_block;
}

static bool is_wrapper(struct own_code *code, const struct stack_frame *frame)
{
    const struct location_record *location = &frame->location;
    struct conduct_record conduct = conduct_of(code, frame);
    uint32_t bit = location->depth < CHAR_BIT * sizeof conduct.judged ? UINT32_C(1) << location->depth : 0;
    if (location->function && is_named_wrapper(code, frame))
        return true;
    if (conduct.judged & bit)
        return conduct.wrappers & bit;
    return location->function && is_named_like_wrapper(location->function);
}

static bool has_scripts(struct own_code *code)
{
    if (!code->modules_read) {
        struct module_record module;
        SCOPED(drop_cursor)
        struct record_cursor *modules = RECORDING_READ(code->recording, &module, EVERY_OWNER);
        while (cursor_next(modules))
            code->has_scripts |= module.language != LANGUAGE_NATIVE;
    }
    code->modules_read = true;
    return code->has_scripts;
}

static enum frame_role classify_script(const struct own_code *code, const struct stack_frame *frame)
{
    enum python_origin origin = python_origin_of(frame);
    if (origin == ORIGIN_STANDARD)
        return ROLE_SYSTEM;
    if (frame->location.function && is_named_wrapper(code, frame))
        return ROLE_WRAPPER;
    return origin == ORIGIN_USER ? ROLE_OWN : origin == ORIGIN_TEXT ? ROLE_SCRIPT_TEXT : ROLE_INSTALLED;
}

static enum frame_role classify(struct own_code *code, const struct stack_frame *frame)
{
    const struct location_record *location = &frame->location;
    if (frame->language)
        return classify_script(code, frame);
    if (has_scripts(code) && python_is_interpreters(frame))
        return ROLE_SYSTEM;
    if (frame->frame.is_allocator || frame_is_cut_mark(frame) || is_system_module(frame->module) ||
        vendor_has_frame(frame) || (location->file && text_contains_any(location->file, system_sources)) ||
        (location->function && is_system_function(frame)))
        return ROLE_SYSTEM;
    if (is_wrapper(code, frame))
        return ROLE_WRAPPER;
    bool installed = frame->module && text_starts_with_any(frame->module, installed_folders) &&
                     !recording_module(code->recording, frame->frame.module)->is_program;
    return (installed && !frame_has_line(frame)) || python_is_in_package(frame->module) ||
                   pool_of_frame(frame)
               ? ROLE_INSTALLED
               : ROLE_OWN;
}

enum frame_role own_code_role(struct own_code *code, const struct stack_frame *frame)
{
    uint64_t *role = map_slot(&code->roles, (uintptr_t)frame);
    if (!*role)
        *role = classify(code, frame);
    return (enum frame_role) * role;
}

/* In a stripped library, the exported wrapper has a name, and the function that it calls has none. */
static bool is_called_by_wrapper(struct own_code *code, struct stack_walk walk)
{
    const struct stack_frame *caller = stack_walk_next(&walk);
    return caller && own_code_role(code, caller) == ROLE_WRAPPER;
}

/* What a wrapper that the user named calls is part of it. */
static void skip_named_wrappers(struct own_code *code, struct stack_walk *walk)
{
    if (!code->wrappers || !code->wrappers->count)
        return;
    struct stack_walk ahead = *walk;
    for (struct stack_walk before = ahead; stack_walk_next(&ahead); before = ahead)
        if (own_code_role(code, ahead.last) == ROLE_WRAPPER && is_named_wrapper(code, ahead.last))
            *walk = before;
}

static bool has_own_line(struct own_code *code)
{
    struct location_record location;
    SCOPED(drop_cursor)
    struct record_cursor *locations = RECORDING_READ(code->recording, &location, EVERY_OWNER);
    while (cursor_next(locations)) {
        if (!location.file || !location.line)
            continue;
        const struct stack_frame *frame = recording_frame(code->recording, location.frame);
        for (; frame; frame = frame->inlined_into)
            if (frame_has_line(frame) && own_code_role(code, frame) == ROLE_OWN)
                return true;
    }
    return false;
}

/* In a stripped program, every stack would be walked to its end in vain. Once that has cost as much as
 * reading all the locations would, they settle the matter for good. */
static bool is_worth_looking_through(struct own_code *code)
{
    enum { PATIENCE = 20000 };
    if (++code->frames_looked_through == PATIENCE)
        code->has_no_own_line = !has_own_line(code);
    return !code->has_no_own_line;
}

static const struct stack_frame *find(struct own_code *code, uint32_t stack, enum frame_role enough)
{
    static const struct stack_frame unknown;
    const struct stack_frame *best = &unknown;
    enum frame_role best_role = 0;
    struct stack_walk walk = recording_walk(code->recording, stack);
    skip_named_wrappers(code, &walk);
    for (const struct stack_frame *frame; best_role < enough && (frame = stack_walk_next(&walk));) {
        if (best_role == ROLE_INSTALLED && !is_worth_looking_through(code))
            break;
        enum frame_role role = own_code_role(code, frame);
        if (role > ROLE_WRAPPER && !frame->location.function && is_called_by_wrapper(code, walk))
            role = ROLE_WRAPPER;
        if (role == ROLE_OWN && best_role == ROLE_INSTALLED && !frame_has_line(frame))
            break;
        if (role > best_role || (best->frame.is_allocator && !frame_is_cut_mark(frame))) {
            best = frame;
            best_role = role;
        }
    }
    return best;
}

/* NULL if the stack has no interpreted frame. Native code wins only if it is the user's and has a line. */
static const struct stack_frame *find_among_scripts(struct own_code *code, uint32_t stack)
{
    const struct stack_frame *native = NULL;
    const struct stack_frame *best = NULL;
    enum frame_role best_role = 0;
    struct stack_walk walk = recording_walk(code->recording, stack);
    skip_named_wrappers(code, &walk);
    for (const struct stack_frame *frame; best_role < ROLE_OWN && (frame = stack_walk_next(&walk));) {
        enum frame_role role = own_code_role(code, frame);
        if (frame->language && native)
            return native;
        if (frame->language && role > best_role) {
            best = frame;
            best_role = role;
        } else if (!frame->language && !native && role == ROLE_OWN && frame_has_line(frame)) {
            native = frame;
        }
    }
    return best;
}

const struct stack_frame *own_code_frame(struct own_code *code, uint32_t stack)
{
    const struct stack_frame *place = has_scripts(code) ? find_among_scripts(code, stack) : NULL;
    return place ? place : find(code, stack, ROLE_OWN);
}

const struct stack_frame *own_code_module_frame(struct own_code *code, uint32_t stack)
{
    return find(code, stack, ROLE_INSTALLED);
}

void drop_own_code(struct own_code *code)
{
    map_clear(&code->roles);
    map_clear(&code->conduct_numbers);
    free(code->conduct.items);
}
