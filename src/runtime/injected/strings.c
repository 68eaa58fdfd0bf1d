/* The functions of <string.h>, <stdlib.h> and <stdio.h> that the runtime uses. They touch no vector register
 * beyond SSE's. */
#include <emmintrin.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "freestanding/text.h"
#include "runtime/core/support.h"

enum { VECTOR = sizeof(__m128i), WORTH_A_STRING_INSTRUCTION = 2048 };

void *memset(void *start, int byte, size_t size)
{
    char *at = start;
    if (size < VECTOR || size >= WORTH_A_STRING_INSTRUCTION) {
        __asm__ volatile("rep stosb" : "+D"(at), "+c"(size) : "a"(byte) : "memory");
        return start;
    }
    __m128i bytes = _mm_set1_epi8((char)byte);
    char *last = at + size - VECTOR;
    for (; at + (ptrdiff_t)3 * VECTOR < last; at += (ptrdiff_t)4 * VECTOR) {
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++)
            _mm_storeu_si128((__m128i *)at + i, bytes);
    }
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++)
        _mm_storeu_si128((__m128i *)lesser((uintptr_t)((__m128i *)at + i), (uintptr_t)last), bytes);
    _mm_storeu_si128((__m128i *)last, bytes);
    return start;
}

void *mempcpy(void *to, const void *from, size_t size)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
    return to;
}

void *memcpy(void *to, const void *from, size_t size)
{
    mempcpy(to, from, size);
    return to;
}

void *memmove(void *to, const void *from, size_t size)
{
    if ((uintptr_t)to - (uintptr_t)from >= size)
        return memcpy(to, from, size);
    while (size--)
        ((volatile char *)to)[size] = ((const char *)from)[size];
    return to;
}

int memcmp(const void *first, const void *second, size_t size)
{
    const unsigned char *a = first;
    const unsigned char *b = second;
    for (; size; size--, a++, b++)
        if (*a != *b)
            return *a - *b;
    return 0;
}

/* clang calls it for a memcmp whose sign does not matter. */
int bcmp(const void *first, const void *second, size_t size) __attribute__((alias("memcmp")));

void *memchr(const void *start, int byte, size_t size)
{
    for (const unsigned char *at = start; size; size--, at++)
        if (*at == (unsigned char)byte)
            return (void *)at;
    return NULL;
}

void *memmem(const void *start, size_t size, const void *part, size_t part_size)
{
    for (size_t at = 0; at + part_size <= size; at++)
        if (memcmp((const char *)start + at, part, part_size) == 0)
            return (char *)start + at;
    return NULL;
}

size_t strnlen(const char *text, size_t limit)
{
    size_t length = 0;
    while (length < limit && text[length])
        length++;
    return length;
}

size_t strlen(const char *text)
{
    return strnlen(text, PTRDIFF_MAX);
}

char *stpcpy(char *to, const char *text)
{
    return (char *)mempcpy(to, text, strlen(text) + 1) - 1;
}

char *strcpy(char *to, const char *text)
{
    stpcpy(to, text);
    return to;
}

int strncmp(const char *a, const char *b, size_t limit)
{
    for (; limit && *a && *a == *b; limit--)
        a++, b++;
    return limit ? (unsigned char)*a - (unsigned char)*b : 0;
}

int strcmp(const char *a, const char *b)
{
    return strncmp(a, b, PTRDIFF_MAX);
}

char *strchr(const char *text, int letter)
{
    return memchr(text, letter, strlen(text) + 1);
}

char *strrchr(const char *text, int letter)
{
    for (size_t at = strlen(text) + 1; at--;)
        if (text[at] == (char)letter)
            return (char *)text + at;
    return NULL;
}

char *strstr(const char *text, const char *part)
{
    return memmem(text, strlen(text), part, strlen(part));
}

size_t strspn(const char *text, const char *letters)
{
    size_t length = 0;
    while (text[length] && strchr(letters, text[length]))
        length++;
    return length;
}

size_t strcspn(const char *text, const char *letters)
{
    size_t length = 0;
    while (!strchr(letters, text[length]))
        length++;
    return length;
}

/* Decimal, or hexadecimal after 0x, whatever the base. */
unsigned long strtoul(const char *text, char **end, int base)
{
    (void)end, (void)base;
    bool is_hexadecimal = text_starts_with(text, "0x");
    text += is_hexadecimal ? 2 : 0;
    return text_take_number(&text, is_hexadecimal ? 16 : 10);
}

long strtol(const char *text, char **end, int base)
{
    return *text == '-' ? -(long)strtoul(text + 1, end, base) : (long)strtoul(text, end, base);
}

/* Returns the text of one conversion, which may lie in `digits`. */
static const char *convert(const char **format, va_list *arguments, char *digits)
{
    size_t modifiers = strspn(*format, "#lz.0");
    bool hides_zero = **format == '.';
    bool is_long = memchr(*format, 'l', modifiers) || memchr(*format, 'z', modifiers);
    char *at = text_put(digits, **format == '#' ? "0x" : "");
    *format += modifiers;
    if (**format == 's')
        return va_arg(*arguments, const char *);
    is_long = is_long || **format == 'p';
    long number = is_long ? va_arg(*arguments, long) : (long)va_arg(*arguments, unsigned);
    if (!is_long && **format == 'd')
        number = (int)number;
    bool is_negative = **format == 'd' && number < 0;
    text_put_number(text_put(at, is_negative ? "-" : ""), is_negative ? -(uint64_t)number : (uint64_t)number,
                    **format == 'd' || **format == 'u' ? 10 : 16);
    return hides_zero && !number ? "" : digits;
}

/* For the debug log: strings and integers, without widths. Returns what it has written. */
int vsnprintf(char *line, size_t size, const char *format, va_list given)
{
    va_list arguments;
    va_copy(arguments, given);
    size_t length = 0;
    for (; *format; format++) {
        char digits[24] = { *format };
        const char *text = *format == '%' ? (format++, convert(&format, &arguments, digits)) : digits;
        size_t part = lesser(strlen(text), size - 1 - length);
        memcpy(line + length, text, part);
        length += part;
    }
    va_end(arguments);
    line[length] = '\0';
    return (int)length;
}

int snprintf(char *line, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(line, size, format, arguments);
    va_end(arguments);
    return length;
}
