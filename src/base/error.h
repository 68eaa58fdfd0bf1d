/* Errors as values: NULL is success. A message starts with the cause and gains context on its way up.
 * Only src/cli prints one. */
#pragma once

struct error;

#define PRINTF_LIKE(index) __attribute__((format(printf, index, (index) + 1)))

PRINTF_LIKE(1) __attribute__((returns_nonnull)) struct error *error_new(const char *format, ...);
/* "MESSAGE: strerror(number)". */
PRINTF_LIKE(2)
__attribute__((returns_nonnull)) struct error *error_errno(int number, const char *format, ...);
/* The message alone, with a number for callers to tell it by. */
PRINTF_LIKE(2)
__attribute__((returns_nonnull)) struct error *error_with_number(int number, const char *format, ...);
/* "CONTEXT: CAUSE". Takes over `cause` and keeps its number. */
PRINTF_LIKE(2)
__attribute__((returns_nonnull)) struct error *error_wrap(struct error *cause, const char *format, ...);

const char *error_message(const struct error *error);
/* The errno at the root of the error, or 0. */
int error_number(const struct error *error);
void error_free(struct error *error);
