#include "analysis/rules/suppressions.h"

#include "base/error.h"
#include "base/memory.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = xasprintf("%.*s", (int)size, (const char *)data);
    struct suppressions set = { 0 };
    error_free(suppressions_parse(&set, "input", text));
    suppressions_clear(&set);
    free(text);
    return 0;
}
