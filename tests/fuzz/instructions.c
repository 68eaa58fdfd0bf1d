/* The input is x86-64 code. A patch copies an instruction by its length and rewrites the distance in it, so
 * both must lie within what was read. */
#include "arch/x86_code.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (struct x86_instruction found; x86_decode(data, size, &found);
         data += found.length, size -= found.length)
        if (!found.length || found.length > size || found.length > X86_LONGEST ||
            found.modrm_at >= found.length || found.relative_at >= found.length)
            abort();
    return 0;
}
