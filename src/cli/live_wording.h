/* Lends the supervisor the views' idea of a line, and their words for it, to serve `memloupe watch`. */
#pragma once

#include "supervisor/live/live.h"

extern const struct live_wording live_wording;
