/* A recording's texts and figures as jansson's values. */
#pragma once

#include <jansson.h>
#include <stdint.h>

/* For people to read: see text_add_printable(). NULL gives null. */
json_t *json_printable(const char *text);
json_t *json_figure(uint64_t number);
/* 0 for what JSON cannot hold, such as infinity. */
json_t *json_fraction(double number);
