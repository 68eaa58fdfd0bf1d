/* Parsers of the values of options. Each stores into a field of the type that its comment names. */
#pragma once

#include <stddef.h>

struct error;

/* The error for a word that is not in a list that ends in NULL. */
struct error *not_one_of(const char *text, size_t length, const char *const *names);

/* bool; the text is ignored. */
struct error *parse_switch(const char *text, void *field);
/* const char *. */
struct error *parse_text(const char *text, void *field);
/* struct words, which gains one. */
struct error *parse_another(const char *text, void *field);
/* int. */
struct error *parse_number(const char *text, void *field);
struct error *parse_exit_status(const char *text, void *field);
/* unsigned, a set of LEAK_BIT. */
struct error *parse_leak_kinds(const char *text, void *field);
/* struct error_kinds. */
struct error *parse_error_kinds(const char *text, void *field);
/* struct top_query. */
struct error *parse_top_keys(const char *text, void *field);
struct error *parse_sort(const char *text, void *field);
/* struct words, which gains the name of a memory space. */
struct error *parse_space(const char *text, void *field);
/* struct words, which gains an "OLD=NEW". */
struct error *parse_path_pair(const char *text, void *field);
/* uint64_t: bytes, with units that are powers of 1024; nanoseconds; and one more than the bytes. */
struct error *parse_size(const char *text, void *field);
struct error *parse_duration(const char *text, void *field);
struct error *parse_greatest_size(const char *text, void *field);
/* struct filter_query. */
struct error *parse_size_range(const char *text, void *field);
/* struct words, of the names of libraries. */
struct error *parse_library(const char *text, void *field);
/* enum python_view. */
struct error *parse_python_view(const char *text, void *field);
/* enum gpu_table. */
struct error *parse_gpu_table(const char *text, void *field);
/* enum owners_choice. */
struct error *parse_owners_choice(const char *text, void *field);
/* The members of struct place_options. */
struct error *parse_speedup(const char *text, void *field);
struct error *parse_granularity(const char *text, void *field);
struct error *parse_ranking(const char *text, void *field);
