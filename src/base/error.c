#include "base/error.h"

#include "base/memory.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

struct error {
    char *message;
    int number;
};

__attribute__((format(printf, 3, 0))) static struct error *compose(int number, const char *cause,
                                                                   const char *format, va_list arguments)
{
    struct error *error = xmalloc(sizeof *error);
    error->number = number;
    error->message = xvasprintf(format, arguments);
    if (cause) {
        char *context = error->message;
        error->message = xasprintf("%s: %s", context, cause);
        free(context);
    }
    return error;
}

struct error *error_new(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct error *error = compose(0, NULL, format, arguments);
    va_end(arguments);
    return error;
}

struct error *error_errno(int number, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct error *error = compose(number, strerror(number), format, arguments);
    va_end(arguments);
    return error;
}

struct error *error_with_number(int number, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct error *error = compose(number, NULL, format, arguments);
    va_end(arguments);
    return error;
}

struct error *error_wrap(struct error *cause, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct error *error = compose(cause->number, cause->message, format, arguments);
    va_end(arguments);
    error_free(cause);
    return error;
}

const char *error_message(const struct error *error)
{
    return error->message;
}

int error_number(const struct error *error)
{
    return error->number;
}

void error_free(struct error *error)
{
    if (error)
        free(error->message);
    free(error);
}
