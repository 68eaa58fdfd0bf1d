#include "analysis/code/python.h"

#include "base/scoped.h"
#include "base/text.h"

#include <string.h>

static const char *const standard_folders[] = { "/lib/python3.", "/lib64/python3.", NULL };

bool python_is_in_package(const char *path)
{
    static const char *const folders[] = { "/site-packages/", "/dist-packages/", NULL };
    return path && text_contains_any(path, folders);
}

bool python_is_pseudo_file(const char *path)
{
    return *path == '<' && text_ends_with(path, ">");
}

static bool has_python_module(struct recording *recording)
{
    struct module_record module;
    SCOPED(drop_cursor) struct record_cursor *modules = RECORDING_READ(recording, &module, EVERY_OWNER);
    while (cursor_next(modules))
        if (module.language == LANGUAGE_PYTHON)
            return true;
    return false;
}

bool python_runs_in(struct recording *recording, uint32_t process)
{
    if (!has_python_module(recording))
        return false;
    struct site_record site;
    SCOPED(drop_cursor) struct record_cursor *sites = RECORDING_READ(recording, &site, process);
    while (cursor_next(sites)) {
        struct stack_walk walk = recording_walk(recording, site.stack);
        for (const struct stack_frame *frame; (frame = stack_walk_next(&walk));)
            if (frame->language == LANGUAGE_PYTHON)
                return true;
    }
    return false;
}

enum python_origin python_origin_of(const struct stack_frame *frame)
{
    const char *path = frame->module;
    if (frame->language != LANGUAGE_PYTHON || !path)
        return ORIGIN_NATIVE;
    if (python_is_in_package(path))
        return ORIGIN_PACKAGE;
    if (text_starts_with(path, "<frozen ") || text_contains_any(path, standard_folders))
        return ORIGIN_STANDARD;
    return *path == '<' ? ORIGIN_TEXT : ORIGIN_USER;
}

bool python_is_interpreters(const struct stack_frame *frame)
{
    static const char *const files[] = { "python3", "libpython3", NULL };
    if (!frame->module)
        return frame->location.function && strcmp(frame->location.function, INTERPRETER_MARK) == 0;
    return !frame->language && (text_starts_with_any(text_file_name(frame->module), files) ||
                                strstr(frame->module, "/lib-dynload/"));
}

bool python_is_importing(struct recording *recording, uint32_t stack, const struct stack_frame *caller)
{
    struct stack_walk walk = recording_walk(recording, stack);
    for (const struct stack_frame *frame; (frame = stack_walk_next(&walk)) && frame != caller;)
        if (frame->language == LANGUAGE_PYTHON && frame->module &&
            text_starts_with(frame->module, "<frozen importlib."))
            return true;
    return false;
}
