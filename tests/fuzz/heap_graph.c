/* The input is the graph of a heap, which a program with a stray write may have sent. */
#include "base/scoped.h"
#include "recording/writer.h"
#include "supervisor/image/catalog.h"
#include "supervisor/owners/owners.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED(drop_heap_graph) struct heap_graph graph = { 0 };
    if (!heap_graph_read(&graph, data, size))
        return 0;
    struct recording *recording = recording_create((char *[]){ "program", NULL });
    struct catalog *catalog = catalog_new(recording, false);
    VECTOR_EACH (site, &graph.sites) {
        site->counts = site->context % 4;
        site->line = site->context;
    }
    owners_write(&graph, catalog, recording, 1);
    catalog_free(catalog);
    recording_close(recording);
    return 0;
}
