/* Saves what a recording has in memory to a database. writer.h has the rest of the interface. */
#pragma once

#include "recording/model.h"

/* Empties the batch into the scratch file, if that can be done now. Its room is then used again. */
void save_large_batch(struct recording *recording, enum table_id table, struct batch *batch);
