/* Puts a red zone on both sides of each of glibc's blocks, by standing in for the allocator's entry points.
 *
 *     | glibc's size | label, pattern | block | pattern |
 *
 * The label has the block's size and alignment, and a checksum. So a block can be measured and freed without
 * the block map, which is gone once tracking has stopped. The entry points take guarded blocks too.
 *
 * A write that reaches the far side of a zone may have hit glibc's own data. Such a block is never given
 * back, so that the program can go on. */
#pragma once

#include "runtime/core/support.h"

/* Of each zone; 0 if blocks have none. */
INTERNAL size_t zones_width;

/* Before the first allocation, and before anything else stands in for the allocator. */
void zones_start(int width);

/* Whether the block has a whole label. One from the glibc of another namespace has none. */
bool zones_recognise(uintptr_t block);
/* What the allocator handed out for a block, or 0 if its label is damaged. */
uintptr_t zones_chunk(uintptr_t block);
/* What has been written around a live block; empty if nothing has, or the block has been excused. */
struct range zones_damage(uintptr_t block, size_t size);
/* That write has been reported, and is no damage from now on. */
void zones_excuse(uintptr_t block, size_t size, struct range write);

/* False unless the allocator's chunk has the room, and would not be mostly empty. */
bool zones_resize_in_place(uintptr_t block, size_t size);
