#include "cli/options.h"

#include "cli/spelling.h"

enum command_id command_find(const char *name)
{
    enum command_id id = 0;
    while (id < COMMAND_COUNT && strcmp(commands[id].name, name) != 0)
        id++;
    return id;
}

struct error *command_suggest(const char *typed, struct error *error)
{
    struct spelling spelling = { typed, .length = strlen(typed) };
    for (enum command_id id = 0; id < COMMAND_COUNT; id++)
        spelling_offer(&spelling, commands[id].name);
    return spelling_suggest(&spelling, "memloupe ", error);
}

const struct option_spec *option_find(enum command_id command, const char *argument)
{
    bool is_long = argument[1] == '-';
    size_t length = is_long ? strcspn(argument + 2, "=") : 0;
    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        bool named = is_long ? strlen(spec->name) == length && strncmp(spec->name, argument + 2, length) == 0
                             : spec->letter && spec->letter == argument[1];
        if (named && spec->commands & 1U << command)
            return spec;
    }
    return NULL;
}

static struct error *unknown_option(enum command_id command, const char *argument)
{
    const char *typed = argument + strspn(argument, "-");
    struct spelling spelling = { typed, .length = strcspn(typed, "=") };
    for (const struct option_spec *spec = option_specs; spec->name; spec++)
        if (spec->commands & 1U << command)
            spelling_offer(&spelling, spec->name);
    return spelling_suggest(&spelling, "--",
                            error_new("%s has no option %s", commands[command].name, argument));
}

/* Leaves `*next` at the last argument that the option took. */
static struct error *parse_option(enum command_id command, char *const **next, struct options *options)
{
    const char *argument = **next;
    const struct option_spec *spec = option_find(command, argument);
    if (!spec)
        return unknown_option(command, argument);
    const char *value = argument[2] ? argument + 2 : NULL;
    if (argument[1] == '-')
        value = strchr(argument, '=') ? strchr(argument, '=') + 1 : NULL;
    if (value && !spec->value)
        return error_new("--%s takes no value", spec->name);
    if (!value && spec->value) {
        if (!(*next)[1])
            return error_new("--%s needs a value: %s", spec->name, spec->value);
        value = *++*next;
    }
    struct error *error = spec->parse(value, (char *)options + spec->field);
    return error ? error_wrap(error, "--%s", spec->name) : NULL;
}

static struct error *check(enum command_id id, const struct options *options)
{
    const struct command *command = &commands[id];
    if (options->json + options->csv + options->leaks.as_suppressions > 1)
        return error_new("choose one format");
    if (id == COMMAND_RUN && !options->program)
        return error_new("name a program to run");
    if ((id == COMMAND_RUN || id == COMMAND_ATTACH) && !options->trace &&
        !filter_query_is_empty(&options->filter))
        return error_new(
            "under run, filters are for --trace; give them to the view instead, as in `memloupe top`");
    if (options->sample_interval &&
        (options->detail || options->trace || options->heat || options->cache || options->gpu_timing ||
         options->error_exitcode || options->rules.write_baseline))
        return error_new(
            "--sample sees too few blocks for --detail, --trace, --heat, --gpu-timing, --error-exitcode "
            "or --write-baseline");
    if (options->filter.too_large && options->filter.least_size >= options->filter.too_large)
        return error_new("the least size is above the greatest");
    if (options->operands.count < command->least_operands)
        return error_new("%s needs %s", command->name, command->operands);
    if (options->operands.count > command->most_operands)
        return error_new("unexpected argument \"%s\"", options->operands.items[command->most_operands]);
    return NULL;
}

struct error *options_parse(enum command_id command, char *const *arguments, struct options *options)
{
    *options = (struct options){ .limit = -1,
                                 .context = -1,
                                 .place = USUAL_PLACE_OPTIONS,
                                 .top = { .keys = { KEY_LINE }, .key_count = 1, .sort = METRIC_PEAK } };
    bool only_operands = false;
    for (char *const *next = arguments; *next && !options->program; next++) {
        if (!only_operands && strcmp(*next, "--") == 0) {
            only_operands = true;
        } else if (!only_operands && (*next)[0] == '-' && (*next)[1]) {
            struct error *error = parse_option(command, &next, options);
            if (error)
                return error;
        } else if (command == COMMAND_RUN) {
            options->program = next;
        } else {
            VECTOR_PUSH(&options->operands, *next);
        }
    }
    return options->help ? NULL : check(command, options);
}

void drop_options(struct options *options)
{
    free(options->operands.items);
    free(options->wrappers.items);
    free(options->hooks.items);
    free(options->source_map.items);
    for (enum filter_kind kind = 0; kind < FILTER_KINDS; kind++)
        free(options->filter.patterns[kind].items);
    free(options->rules.suppressions.items);
    free(options->rules.vendor.libraries.items);
    drop_pagetable_options(&options->pagetable);
}
