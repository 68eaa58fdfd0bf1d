/* What a site's blocks have in common: their type, phase and size class. */
#pragma once

#include "supervisor/image/image.h"

bool site_traits_read_variant(struct process_image *image, const void *bytes, size_t size);
/* Takes note of what a scan found at the start of a site's blocks, before any of its findings is written. */
void site_traits_note_first_word(struct process_image *image, const struct ledger_finding *finding);

/* The site's record, without figures. `owner` is the image that has the site. */
struct site_record site_traits(struct process_image *owner, const struct image_site *site);
