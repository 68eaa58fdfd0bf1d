/* The input is an address, and then the text of a perf map. The whole map must name the address as the last
 * line that covers it does alone. */
#include "base/memory.h"
#include "base/scoped.h"
#include "symbols/byte_cursor.h"
#include "symbols/perf_map.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct byte_cursor input = { .next = data, .left = size };
    uint64_t address = cursor_integer(&input, sizeof(uint8_t));
    SCOPED(drop_memory) char *text = xstrndup(input.left ? (const char *)input.next : "", input.left);
    SCOPED(drop_perf_map) struct perf_map *whole = perf_map_parse(xstrdup(text));
    const char *name = perf_map_name(whole, address);
    bool agrees = !name;
    for (char *rest = text, *line; (line = strsep(&rest, "\r\n"));) {
        SCOPED(drop_perf_map) struct perf_map *alone = perf_map_parse(xstrdup(line));
        const char *own = perf_map_name(alone, address);
        agrees = own ? name && strcmp(name, own) == 0 : agrees;
    }
    if (!agrees)
        abort();
    return 0;
}
