#include "runtime/core/debug.h"

#include "freestanding/kernel.h"
#include "freestanding/text.h"
#include "runtime/core/lock.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct debug debug;

void debug_start(const char *setting)
{
    for (const char *word = setting; word && *word; word += strcspn(word, ","), word += *word == ',') {
        debug.logs |= text_starts_with(word, "log");
        if (text_starts_with(word, "why=")) {
            debug.explains = true;
            debug.subject = strtoul(word + strlen("why="), NULL, 0);
        }
    }
}

void debug_stop(void)
{
    debug = (struct debug){ 0 };
}

struct message_parts {
    const char *format;
    va_list *arguments;
};

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

static void print_line(void *argument)
{
    const struct message_parts *parts = argument;
    char line[1024];
    size_t length = (size_t)snprintf(line, sizeof line, "memloupe[%d]: ", kernel_tid());
    int rest = vsnprintf(line + length, sizeof line - length, parts->format, *parts->arguments);
    length = lesser(length + (size_t)rest, sizeof line - 1);
    line[length] = '\n';
    syscall(SYS_write, STDERR_FILENO, line, length + 1);
}

void debug_print(const char *format, ...)
{
    KEEP_ERRNO;
    va_list arguments;
    va_start(arguments, format);
    call_with_tables(print_line, &(struct message_parts){ format, &arguments });
    va_end(arguments);
}
