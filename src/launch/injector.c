#include "launch/injector.h"

#include "freestanding/text.h"

static size_t count_of(char *const *list)
{
    size_t count = 0;
    while (list && list[count])
        count++;
    return count;
}

static bool must_hide(const char *entry)
{
    return text_starts_with(entry, "LD_") || text_starts_with(entry, INJECTOR_HIDDEN);
}

size_t injector_room(struct command_line command, size_t injector_length)
{
    size_t size = (count_of(command.arguments) + count_of(command.environment) + 4) * sizeof(char *);
    for (char *const *entry = command.environment; *entry; entry++)
        size += must_hide(*entry) ? sizeof INJECTOR_HIDDEN + strlen(*entry) : 0;
    return size + injector_length + 1;
}

struct command_line injector_wrap(struct command_line command, const char *injector, size_t injector_length,
                                  void *room)
{
    size_t argument_count = count_of(command.arguments);
    size_t entry_count = count_of(command.environment);
    char **arguments = room;
    char **environment = arguments + argument_count + 3;
    char *text = (char *)(environment + entry_count + 1);
    arguments[0] = text;
    arguments[1] = (char *)command.path;
    for (size_t i = 0; i <= argument_count; i++)
        arguments[i + 2] = i < argument_count ? command.arguments[i] : NULL;
    text = text_put(mempcpy(text, injector, injector_length), "") + 1;
    for (size_t i = 0; i <= entry_count; i++) {
        bool is_hidden = i < entry_count && must_hide(command.environment[i]);
        environment[i] = is_hidden ? text : command.environment[i];
        if (is_hidden)
            text = text_put(text_put(text, INJECTOR_HIDDEN), command.environment[i]) + 1;
    }
    return (struct command_line){ arguments[0], arguments, environment };
}

bool injector_unwrap(char **arguments, char **environment, struct command_line *command)
{
    if (count_of(arguments) < 2)
        return false;
    for (char **entry = environment; *entry; entry++)
        *entry += text_starts_with(*entry, INJECTOR_HIDDEN) ? strlen(INJECTOR_HIDDEN) : 0;
    *command = (struct command_line){ arguments[1], arguments + 2, environment };
    return true;
}
