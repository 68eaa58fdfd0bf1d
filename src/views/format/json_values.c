#include "views/format/json_values.h"

#include "base/printable.h"
#include "base/scoped.h"
#include "base/text.h"

#include <math.h>

json_t *json_printable(const char *text)
{
    if (!text)
        return json_null();
    SCOPED(drop_text) struct text printable = { 0 };
    text_add_printable(&printable, text);
    return json_string(text_string(&printable));
}

json_t *json_figure(uint64_t number)
{
    return json_integer(number > INT64_MAX ? INT64_MAX : (json_int_t)number);
}

json_t *json_fraction(double number)
{
    return json_real(isfinite(number) ? number : 0);
}
