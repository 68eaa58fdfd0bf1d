/* Notes the state of the program's source files, so that a view can tell later whether they have changed. */
#pragma once

#include "base/map.h"

struct recording;

/* `noted` has those that are in the recording already. */
void sources_note(struct recording *recording, struct map *noted);
