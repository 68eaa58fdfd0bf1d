#include "recording/merge.h"
#include "analysis/profile/ranks.h"
#include "base/files.h"
#include "base/scoped.h"
#include "cli/console.h"
#include "cli/recording_files.h"

struct inputs {
    const struct words *paths;
    struct map by_rank; /* The position of the file that has it, from 1. */
    bool have_ranks;
};

/* A pattern such as *.mlp easily takes in an older job, or the last merge. */
static struct error *check_ranks(struct inputs *inputs, size_t position, struct recording *input)
{
    const char *const *paths = inputs->paths->items;
    SCOPED(drop_vector) struct rank_values ranks = ranks_find(input);
    if (position && inputs->have_ranks != (ranks.count > 0))
        return error_new("%s is from a parallel job or a merge, but %s is not",
                         paths[ranks.count ? position : 0], paths[ranks.count ? 0 : position]);
    inputs->have_ranks = ranks.count;
    VECTOR_EACH (rank, &ranks) {
        uint64_t *owner = map_slot(&inputs->by_rank, rank->rank);
        if (*owner)
            return error_new("both %s and %s have rank %u; merge one job at a time", paths[*owner - 1],
                             paths[position], rank->rank);
        *owner = position + 1;
    }
    return NULL;
}

static struct error *add_input(struct merger *merger, struct inputs *inputs, size_t position)
{
    SCOPED(drop_recording) struct recording *input = NULL;
    struct error *error = recording_open(inputs->paths->items[position], &input);
    if (!error)
        error = check_ranks(inputs, position, input);
    if (error)
        return error;
    merger_add(merger, input, (uint32_t)position);
    return recording_error(input);
}

static struct error *merge(const struct words *paths, const char *output_path)
{
    for (size_t i = 0; i < paths->count; i++)
        if (file_is_same(paths->items[i], output_path))
            return error_new("%s is both an input and the output", output_path);
    SCOPED(drop_output_file) struct output_file *file = NULL;
    SCOPED(drop_recording) struct recording *output = recording_create((char *[]){ NULL });
    recording_start_scratch_beside(output, output_path);
    struct error *error = recording_prepare_output(output_path, &file);
    SCOPED(drop_merger) struct merger *merger = merger_new(output);
    struct inputs inputs = { .paths = paths };
    for (size_t i = 0; !error && i < paths->count; i++) {
        error = add_input(merger, &inputs, i);
        error = error ? error : recording_error(output);
    }
    map_clear(&inputs.by_rank);
    return error ? error : recording_save(output, file, output_path);
}

int command_merge(const struct options *options)
{
    struct error *error =
        options->output ? merge(&options->operands, options->output) : error_new("merge needs -o FILE");
    return error ? console_fail(error, EXIT_USAGE) : 0;
}
