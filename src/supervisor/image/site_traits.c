#include "supervisor/image/site_traits.h"

#include "supervisor/image/gpu.h"
#include "supervisor/image/periods.h"
#include "supervisor/image/typing.h"

enum { OFFSET_BITS = 40, VTABLES_DIFFER = 1 };

static const struct image_variant *variant_of(const struct process_image *image,
                                              const struct image_site *site)
{
    return site->variant ? &image->variants.items[site->variant - 1] : NULL;
}

bool site_traits_read_variant(struct process_image *image, const void *bytes, size_t size)
{
    (void)size;
    const struct ledger_variant *record = bytes;
    struct process_image *owner = NULL;
    const struct image_site *base = image_site(image, record->base, &owner);
    if (owner != image || !ledger_view_row(&image->view, record->context) ||
        record->size_class > LEDGER_SIZE_CLASSES || record->module > image->modules.count)
        return false;
    struct image_site site = *base;
    struct image_variant variant = { .sized_by = record->base, .size_class = record->size_class };
    if (!record->size_class)
        variant =
            (struct image_variant){ .sized_by = record->context,
                                    .size_class = site.variant ? variant_of(image, base)->size_class : 0,
                                    .module =
                                        record->module ? image->modules.items[record->module - 1].id : 0,
                                    .is_object = record->is_object,
                                    .type = xstrdup(record->type) };
    VECTOR_PUSH(&image->variants, variant);
    site.context = record->context;
    site.has_first_word = false;
    site.variant = (uint32_t)image->variants.count;
    image_add_site(image, site);
    return true;
}

void site_traits_note_first_word(struct process_image *image, const struct ledger_finding *finding)
{
    struct process_image *owner = NULL;
    const struct image_site *site = image_site(image, finding->context, &owner);
    if (!site)
        return;
    owner->sites.items[site - owner->sites.items].has_first_word = true;
    struct ledger_place place = finding->first_word;
    uint64_t word = VTABLES_DIFFER;
    if (place.kind == PLACE_MODULE && place.owner - 1 < image->modules.count) {
        const struct image_module *module = &image->modules.items[place.owner - 1];
        if (module->id && !((place.address - module->bias) >> OFFSET_BITS))
            word = (uint64_t)module->id << OFFSET_BITS | (place.address - module->bias);
    }
    uint64_t *known = map_slot(&owner->vtables, finding->context);
    *known = *known && *known != word ? VTABLES_DIFFER : word;
}

/* The runtime looks at the first few sizes only, and the totals show whether later ones differed. */
static struct seen_sizes sizes_of(const struct process_image *image, uint32_t context)
{
    const struct ledger_row *shared = image->view.header ? ledger_view_row(&image->view, context) : NULL;
    struct ledger_row row = shared ? *shared : (struct ledger_row){ 0 };
    if (!row.least_size || row.least_size == UINT32_MAX)
        return (struct seen_sizes){ .stride = 1 };
    struct seen_sizes sizes = { row.least_size - 1, row.size_stride };
    uint64_t expected = row.allocations * sizes.least;
    uint64_t excess = row.allocated > expected ? row.allocated - expected : expected - row.allocated;
    if (excess && sizes.stride != 1 && !image->run->config->trace && !image->run->config->detail &&
        !image->record.sample_interval)
        sizes.stride = common_divisor(excess, sizes.stride);
    return sizes;
}

static struct typing type_of(const struct process_image *image, const struct image_site *site,
                             struct seen_sizes sizes)
{
    struct catalog *catalog = image->run->catalog;
    const struct image_variant *variant = variant_of(image, site);
    if (variant && variant->is_object)
        return typing_of_object(catalog, variant->type);
    if (variant && variant->type)
        return typing_of_name(catalog, variant->module, variant->type, sizes);
    uint64_t word = site->has_first_word ? map_get(&image->vtables, site->context) : 0;
    struct typing typing = { 0 };
    if (word > VTABLES_DIFFER)
        typing = typing_of_vtable(catalog, (uint32_t)(word >> OFFSET_BITS),
                                  word % ((uint64_t)1 << OFFSET_BITS), site->clue, sizes);
    if (!typing.type && site->clue)
        typing = typing_decide(catalog, site->clue, sizes);
    /* Blocks that have been freed may have been of any type, unless they all had this one's size. */
    uint32_t declared =
        typing.type || sizes.stride ? 0 : (uint32_t)map_get(&image->declared_types, site->context);
    return declared ? (struct typing){ declared, EVIDENCE_POINTER } : typing;
}

struct site_record site_traits(struct process_image *owner, const struct image_site *site)
{
    const struct image_variant *variant = variant_of(owner, site);
    struct seen_sizes sizes = sizes_of(owner, site->context);
    /* An ancestor's ledger may have been closed. */
    struct typing typing = owner->view.header
                               ? type_of(owner, site, variant ? sizes_of(owner, variant->sized_by) : sizes)
                               : (struct typing){ .type = site->last_type };
    if (!typing.type && !owner->record.is_vendors)
        typing_explain_unknown(owner->run->catalog, owner->record.id);
    /* Naming every member lets the compiler store them, where it would first clear the record, slowly. */
    return (struct site_record){ .process = owner->record.id,
                                 .thread = site->thread,
                                 .stack = site->stack,
                                 .allocations = 0,
                                 .allocated = 0,
                                 .peak = 0,
                                 .live = 0,
                                 .live_blocks = 0,
                                 .temporary = 0,
                                 .lifetime = 0,
                                 .type = typing.type,
                                 .evidence = typing.evidence,
                                 .phase = periods_phase(owner, site->period),
                                 .sizes_vary = sizes.stride,
                                 .space = gpu_space_of(site->function),
                                 .is_vendors = site->is_vendors,
                                 .size = variant && variant->size_class
                                             ? (uint64_t)1 << (variant->size_class - 1)
                                             : 0 };
}
