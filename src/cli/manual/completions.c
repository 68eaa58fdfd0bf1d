#include "cli/manual/writers.h"
#include "cli/options.h"

#define EACH_OPTION(spec, command)                                                        \
    for (const struct option_spec *spec = next_option(option_specs, command); spec->name; \
         spec = next_option(spec + 1, command))

static const struct option_spec *next_option(const struct option_spec *spec, enum command_id command)
{
    while (spec->name && !(spec->commands & 1U << command))
        spec++;
    return spec;
}

/* The words that an option's value may be, or NULL. */
static const char *const *values_of(const struct option_spec *spec)
{
    static const char *const caches[] = { "host",      "quark",      "cortex-m7",  "cortex-a7",
                                          "cortex-a9", "cortex-a53", "cortex-a72", NULL };
    static const char *const formats[] = {
        "pprof", "massif", "callgrind", "folded", "perfetto", "sarif", NULL
    };
    static const struct {
        const char *value;
        const char *const *words;
    } lists[] = { { "KEYS", top_key_names }, { "METRIC", metric_names }, { "KINDS", leak_kind_names },
                  { "SPACE", space_names },  { "CACHES", caches },       { "FORMAT", formats } };
    for (size_t i = 0; spec->value && i < COUNT_OF(lists); i++)
        if (strcmp(spec->value, lists[i].value) == 0)
            return lists[i].words;
    return NULL;
}

static void put_words(const char *const *words)
{
    for (const char *const *word = words; *word; word++)
        printf("%s%s", word > words ? " " : "", *word);
}

/* For use inside single quotes, and in zsh's brackets. */
static void put_description(const char *text)
{
    for (; *text && !strchr(";:(", *text); text++)
        if (!strchr("'[]`\\", *text) && (*text != ' ' || text[1] != '('))
            putchar(*text);
}

void write_bash(void)
{
    puts("# shellcheck shell=bash\n_memloupe() {\n    local word=${COMP_WORDS[COMP_CWORD]} "
         "before=${COMP_WORDS[COMP_CWORD - 1]} words=\n"
         "    COMPREPLY=()\n    if ((COMP_CWORD == 1)) || [[ $before == help ]]; then");
    fputs("        words='", stdout);
    for (enum command_id id = 0; id < COMMAND_COUNT; id++)
        printf("%s ", commands[id].name);
    puts("'\n    elif [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" == *' -- '* ]]; then\n        return\n    elif "
         "[[ $word == -* ]]; then\n        case ${COMP_WORDS[1]} in");
    for (enum command_id id = 0; id < COMMAND_COUNT; id++) {
        printf("        %s) words='", commands[id].name);
        EACH_OPTION (spec, id)
            printf("--%s ", spec->name);
        puts("' ;;");
    }
    fputs("        esac\n    elif [[ ${COMP_WORDS[1]} == ctl && $before =~ ^[0-9]+$ && "
          "${COMP_WORDS[COMP_CWORD - 2]} != -* ]]; then\n"
          "        words='",
          stdout);
    put_words(ctl_actions);
    puts("'\n    else\n        case ${COMP_WORDS[1]}$before in");
    for (enum command_id id = 0; id < COMMAND_COUNT; id++) {
        EACH_OPTION (spec, id) {
            if (!values_of(spec))
                continue;
            printf("        %s--%s) words='", commands[id].name, spec->name);
            put_words(values_of(spec));
            puts("' ;;");
        }
    }
    puts("        esac\n    fi\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- "
         "\"$word\")\n}\ncomplete -o default -o bashdefault -F _memloupe memloupe");
}

static void put_zsh_option(const struct option_spec *spec)
{
    printf(" \\\n        '*--%s%s[", spec->name, spec->value ? "=" : "");
    put_description(spec->help);
    fputs(!spec->value ? "]" : values_of(spec) ? "]:value:(" : "]:value:_files", stdout);
    if (values_of(spec))
        put_words(values_of(spec));
    fputs(values_of(spec) ? ")'" : "'", stdout);
}

void write_zsh(void)
{
    puts("#compdef memloupe\n\nif ((CURRENT == 2)); then\n    local -a names=(");
    for (enum command_id id = 0; id < COMMAND_COUNT; id++) {
        printf("        '%s:", commands[id].name);
        put_description(commands[id].summary);
        puts("'");
    }
    puts("    )\n    _describe command names || _files\n    return\nfi\nshift words\n((CURRENT--))\ncase "
         "$words[1] in");
    for (enum command_id id = 0; id < COMMAND_COUNT; id++) {
        printf("%s)\n    _arguments -S", commands[id].name);
        EACH_OPTION (spec, id)
            put_zsh_option(spec);
        if (id == COMMAND_CTL) {
            fputs(" \\\n        '1:process:_pids' '2:action:(", stdout);
            put_words(ctl_actions);
            fputs(")'", stdout);
        }
        puts(id == COMMAND_RUN ? " \\\n        '*::program:_normal' ;;" : " \\\n        '*:file:_files' ;;");
    }
    puts("*)\n    _files ;;\nesac");
}

void write_fish(void)
{
    for (enum command_id id = 0; id < COMMAND_COUNT; id++) {
        printf("complete -c memloupe -n __fish_use_subcommand -f -a %s -d '", commands[id].name);
        put_description(commands[id].summary);
        puts("'");
        EACH_OPTION (spec, id) {
            printf("complete -c memloupe -n '__fish_seen_subcommand_from %s' -l %s%s", commands[id].name,
                   spec->name,
                   !spec->value      ? ""
                   : values_of(spec) ? " -x -a '"
                                     : " -r");
            if (values_of(spec))
                put_words(values_of(spec));
            fputs(values_of(spec) ? "' -d '" : " -d '", stdout);
            put_description(spec->help);
            puts("'");
        }
    }
    fputs("complete -c memloupe -n '__fish_seen_subcommand_from ctl; and string match -qr \"^[0-9]+\\$\" -- "
          "(commandline -opc)[-1]' -f -a '",
          stdout);
    put_words(ctl_actions);
    puts("'");
}
