#include "supervisor/patches/draft.h"

#include <stdio.h>

#include "base/scoped.h"

void draft_propose(struct draft *draft, const struct code_symbol *function, const char *name,
                   enum draft_group group, enum patch_use use, struct hook_shape shape)
{
    if (!function)
        return;
    struct proposal proposal = { { .use = use, .shape = shape }, *function, group, false };
    snprintf(proposal.entry.name, sizeof proposal.entry.name, "%s", name);
    proposal.entry.address =
        use == PATCH_NONE ? function->address : code_file_skip_landing(draft->file, function->address);
    if (use != PATCH_NONE)
        transfers_watch_patch(&draft->targets, function, proposal.entry.address);
    VECTOR_PUSH(&draft->proposals, proposal);
}

void draft_propose_named(struct draft *draft, const char *names, enum draft_group group, enum patch_use use)
{
    for (size_t length; *(names += strspn(names, " ")); names += length) {
        length = strcspn(names, " ");
        SCOPED(drop_memory) char *name = xstrndup(names, length);
        draft_propose(draft, code_file_function(draft->file, name), name, group, use,
                      (struct hook_shape){ .action = HOOK_OBSERVES });
    }
}

bool draft_has_function_at(const struct draft *draft, uint64_t address)
{
    VECTOR_EACH (proposal, &draft->proposals)
        if (proposal->function.address == address)
            return true;
    return false;
}

void draft_add_parts(struct draft *draft, const char *patterns, enum part_kind code_kind)
{
    VECTOR_EACH (symbol, &draft->file->symbols) {
        enum part_kind kind = symbol->kind == CODE_FUNCTION   ? code_kind
                              : symbol->kind == CODE_VARIABLE ? PART_DATA
                                                              : PART_STORAGE;
        if (symbol->size && (symbol->kind == CODE_FUNCTION || code_kind == PART_CODE) &&
            name_is_among(symbol->name, patterns))
            VECTOR_PUSH(&draft->parts,
                        (struct patch_part){ symbol->address, symbol->address + symbol->size, kind });
    }
}

void draft_refuse(struct draft *draft, const char *format, ...)
{
    SCOPED(drop_memory) char *line = FORMAT_ARGUMENTS(format);
    text_format(&draft->refusals, "%s\n", line);
}

static const char *check(struct draft *draft, struct proposal *proposal)
{
    if (!draft->file->is_x86)
        return "memloupe patches functions only on x86-64";
    struct patch_entry *entry = &proposal->entry;
    const char *cause = trampoline_make(draft->file, entry->address, &entry->trampoline);
    if (entry->use == PATCH_BY_SHAPE && entry->shape.is_leaf)
        entry->shape.is_leaf = function_seems_leaf(draft->file, &proposal->function);
    return cause ? cause : transfers_forbid_patch(&draft->transfers, &proposal->function, entry->address);
}

static void refuse_group(struct draft *draft, enum draft_group group)
{
    VECTOR_EACH (proposal, &draft->proposals)
        proposal->is_refused |= proposal->group == group;
    if (group == GROUP_PRIMARY)
        draft->head->primary = PATCHED_NOTHING;
    if (group == GROUP_SECONDARY)
        draft->head->secondary = PATCHED_NOTHING;
}

void draft_check(struct draft *draft)
{
    draft->transfers = transfers_find(draft->file, &draft->targets);
    VECTOR_EACH (proposal, &draft->proposals) {
        const char *cause =
            proposal->is_refused || proposal->entry.use == PATCH_NONE ? NULL : check(draft, proposal);
        if (!cause)
            continue;
        proposal->is_refused = true;
        /* They would be served by a malloc that is not the one beneath them. */
        if (proposal->group == GROUP_PRIMARY)
            refuse_group(draft, GROUP_OPERATORS);
        if (proposal->group != GROUP_ALONE)
            refuse_group(draft, proposal->group);
        /* Without these the calls of malloc beneath them are seen, or else are missed aloud. */
        if (proposal->group != GROUP_OPERATORS)
            draft_refuse(draft, "%s cannot be hooked, since %s", proposal->function.name, cause);
    }
}

static bool is_patched(const struct patch_set *set, uint64_t address)
{
    for (const struct patch_entry *entry = set->entries; entry < set->entries + set->entry_count; entry++)
        if (entry->address == address && entry->use != PATCH_NONE)
            return true;
    return false;
}

struct patch_set *draft_finish(const struct draft *draft)
{
    size_t count = draft->proposals.count;
    struct patch_set *set = xcalloc(1, sizeof *set + count * sizeof(struct patch_entry) +
                                           (count + draft->parts.count) * sizeof(struct patch_part));
    *set = *draft->head;
    snprintf(set->refusals, sizeof set->refusals, "%s", text_string(&draft->refusals));
    VECTOR_EACH (proposal, &draft->proposals) {
        struct patch_entry entry = proposal->entry;
        bool is_alias = entry.use != PATCH_NONE && is_patched(set, entry.address);
        if (proposal->is_refused || (is_alias && entry.use != PATCH_BY_NAME))
            continue;
        entry.use = is_alias ? PATCH_ALIAS : entry.use;
        set->entries[set->entry_count++] = entry;
    }
    struct patch_part *parts = (struct patch_part *)patch_set_parts(set);
    if (!set->primary && !set->secondary)
        return set;
    VECTOR_EACH (part, &draft->parts)
        parts[set->part_count++] = *part;
    VECTOR_EACH (proposal, &draft->proposals) {
        const struct code_symbol *function = &proposal->function;
        bool is_known = proposal->group == GROUP_PRIMARY ||
                        (proposal->group == GROUP_SECONDARY && set->secondary != PATCHED_UNKNOWN);
        if (is_known && !proposal->is_refused)
            parts[set->part_count++] =
                (struct patch_part){ function->address, function->address + function->size, PART_CODE };
    }
    return set;
}

void drop_draft(struct draft *draft)
{
    free(draft->head);
    free(draft->proposals.items);
    free(draft->parts.items);
    free(draft->copies.items);
    free(draft->transfers.items);
    map_clear(&draft->targets);
    drop_text(&draft->refusals);
}
