#include "analysis/code/names.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/scoped.h"
#include "base/text.h"
#include "recording/reader.h"

#include <inttypes.h>
#include <string.h>

static const char *past_brackets(const char *open)
{
    int depth = 0;
    do {
        if (*open == '<' || *open == '(')
            depth++;
        else if (*open == ')' || (*open == '>' && open[-1] != '-'))
            depth--;
        open++;
    } while (*open && depth > 0);
    return open;
}

/* The length of a part that is kept whole, though it holds brackets or blanks. */
static size_t whole_part(const char *next, const char *start)
{
    if (text_starts_with(next, "(anonymous namespace)") || (*next == '<' && next == start))
        return (size_t)(past_brackets(next) - next);
    if (*next == '{')
        return strcspn(next, "}");
    if (!text_starts_with(next, "operator") || (next > start && !strchr(": ", next[-1])))
        return 0;
    if (text_starts_with(next, "operator()"))
        return strlen("operator()");
    size_t length = strlen("operator");
    return length + (next[length] == ' ' ? strcspn(next + length, "(<") : strspn(next + length, "<>=-[]"));
}

static char *shorten(const char *function)
{
    static const char *const suffixes[] = { "@",     " [",         ".part.", ".isra.", ".constprop.",
                                            ".cold", ".lto_priv.", ".llvm.", NULL };
    struct text name = { 0 };
    for (const char *next = function; *next && !text_starts_with_any(next, suffixes);) {
        size_t kept = whole_part(next, function);
        if (kept) {
            text_add_bytes(&name, next, kept);
            next += kept;
        } else if (text_starts_with(next, "::<")) {
            next = past_brackets(next + strlen("::"));
        } else if (*next == '(' || *next == '<') {
            bool parameters = *next == '(';
            next = past_brackets(next);
            if (parameters && !strstr(next, "::"))
                break;
            /* What is nested in a function, such as a lambda, follows its qualifiers. */
            next = parameters ? strstr(next, "::") : next;
        } else if (text_starts_with(next, "[abi:")) {
            next += strcspn(next, "]");
            next += *next == ']';
        } else if (*next == ' ') {
            name.length = next[1] == '<' ? name.length : 0; /* What came before was the return type. */
            next++;
        } else {
            text_add_bytes(&name, next++, 1);
        }
    }
    if (!name.length)
        text_add(&name, function);
    return text_take(&name);
}

char *function_short_name(const char *function)
{
    if (*function == '[' && text_ends_with(function, "]"))
        return xstrdup(function);
    static const char separator[] = " or "; /* Between the functions that share folded code. */
    if (!strstr(function, separator))
        return shorten(function);
    struct text names = { 0 };
    SCOPED(map_clear) struct map seen = { 0 };
    for (const char *next = function; next;) {
        const char *end = strstr(next, separator);
        SCOPED(drop_memory) char *whole = xstrndup(next, end ? (size_t)(end - next) : strlen(next));
        SCOPED(drop_memory) char *name = shorten(whole);
        if (!(*map_slot(&seen, hash_text(0, name)))++)
            text_format(&names, "%s%s", names.length ? separator : "", name);
        next = end ? end + strlen(separator) : NULL;
    }
    return text_take(&names);
}

char *frame_address_name(const struct stack_frame *frame)
{
    if (frame->module)
        return xasprintf("%s+0x%" PRIx64, text_file_name(frame->module), frame->frame.offset);
    return xasprintf("0x%" PRIx64, frame->frame.address);
}

char *frame_short_name(const struct stack_frame *frame)
{
    const char *function = frame->location.function;
    return function ? function_short_name(function) : frame_address_name(frame);
}

char *frame_distinct_name(const struct stack_frame *frame)
{
    if (!frame->language || !frame->location.function || !frame->module)
        return frame_short_name(frame);
    return xasprintf("%s (%s)", frame->location.function, source_short_name(frame->module));
}

const char *source_short_name(const char *path)
{
    const char *name = text_file_name(path);
    if (name == path || strcmp(name, "__init__.py") != 0)
        return name;
    const char *slash = memrchr(path, '/', (size_t)(name - 1 - path));
    return slash ? slash + 1 : path;
}

bool frame_has_line(const struct stack_frame *frame)
{
    return frame->location.file && frame->location.line;
}

bool frame_is_main(const struct stack_frame *frame)
{
    return !frame->language && frame->location.function && strcmp(frame->location.function, "main") == 0;
}

bool frame_is_rust(const struct stack_frame *frame)
{
    static const char hashed_end[] = "17h0123456789abcdefE";
    const char *symbol = frame->location.symbol;
    if (!symbol)
        return frame->module && strstr(frame->module, "/target/") &&
               (strstr(frame->module, "/release/") || strstr(frame->module, "/debug/"));
    const char *suffix = strstr(symbol, ".llvm.");
    size_t length = suffix ? (size_t)(suffix - symbol) : strlen(symbol);
    return text_starts_with(symbol, "_RN") || text_starts_with(symbol, "_RI") ||
           (text_starts_with(symbol, "_ZN") && length > strlen(hashed_end) &&
            text_starts_with(symbol + length - strlen(hashed_end), "17h"));
}

bool frame_is_cut_mark(const struct stack_frame *frame)
{
    return frame->frame.id && !frame->frame.module && !frame->frame.address && !frame->frame.is_allocator;
}
