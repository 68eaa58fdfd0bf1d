#include "supervisor/known_images.h"

enum { FEW_IMAGES = 256 };

void known_images_add(struct known_images *images, struct process_image *image)
{
    VECTOR_PUSH(&images->all, image);
    *map_slot(&images->by_pid, (uint64_t)image->record.pid) = (uintptr_t)image;
    *map_slot(&images->by_ledger, image->ledger_id) = (uintptr_t)image;
}

struct process_image *known_image_of_pid(const struct known_images *images, int pid)
{
    return (struct process_image *)(uintptr_t)map_get(&images->by_pid, (uint64_t)pid);
}

struct process_image *known_image_of_ledger(const struct known_images *images, uint64_t ledger)
{
    return (struct process_image *)(uintptr_t)map_get(&images->by_ledger, ledger);
}

bool known_images_need_sweep(const struct known_images *images)
{
    return images->all.count >= 2 * images->kept + FEW_IMAGES;
}

static void keep_with_originals(struct process_image *image)
{
    for (; image && !image->is_kept; image = image->forked_from)
        image->is_kept = true;
}

void known_images_keep(const struct known_images *images, struct process_image *image)
{
    /* Pids are used again, so the parents may form a ring. */
    for (size_t left = images->all.count; image && left; left--) {
        keep_with_originals(image);
        image = known_image_of_pid(images, image->record.parent_pid);
    }
}

void known_images_sweep(struct known_images *images, uint64_t ended_before)
{
    VECTOR_EACH (image, &images->all)
        if ((*image)->view.header || (*image)->record.ended >= ended_before)
            keep_with_originals(*image);
    struct known_images kept = { 0 };
    VECTOR_EACH (image, &images->all) {
        if (!(*image)->is_kept) {
            image_free(*image);
            continue;
        }
        (*image)->is_kept = false;
        known_images_add(&kept, *image);
    }
    images->all.count = 0;
    known_images_clear(images);
    kept.kept = kept.all.count;
    *images = kept;
}

void known_images_clear(struct known_images *images)
{
    VECTOR_EACH (image, &images->all)
        image_free(*image);
    free(images->all.items);
    map_clear(&images->by_pid);
    map_clear(&images->by_ledger);
}
