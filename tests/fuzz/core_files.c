/* The input is a core file. */
#include "base/error.h"
#include "recording/writer.h"
#include "supervisor/inspect/inspect.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct inspection inspection = { 0 };
    error_free(inspect_core(data, size, &inspection));
    recording_close(inspection.recording);
    return 0;
}
