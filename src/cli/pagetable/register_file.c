#include "cli/pagetable/register_file.h"

#include "base/files.h"
#include "base/lines.h"
#include "base/scoped.h"
#include "pagetable/descriptor.h"
#include "pagetable/syndrome.h"

#include <sys/stat.h>

enum { LARGEST_FILE = 4 << 20 };

enum { TCR, TTBR0, TTBR1, MAIR, SCTLR, VBAR, ESR, FAR, PC, SP, CPSR, REGISTER_COUNT };

static const char *const names[REGISTER_COUNT] = { "tcr", "ttbr0", "ttbr1", "mair", "sctlr", "vbar",
                                                   "esr", "far",   "pc",    "sp",   "cpsr" };

/* QEMU leaves the level out of some names, and those are EL1's. A name with the level wins. */
static struct error *read_line(char *line, int level, struct given_number values[REGISTER_COUNT])
{
    static const char separators[] = " \t=:";
    char *rest;
    const char *name = strtok_r(line, separators, &rest);
    const char *value = name ? strtok_r(NULL, separators, &rest) : NULL;
    for (size_t i = 0; value && i < REGISTER_COUNT; i++) {
        bool has_level = i < PC && strcasecmp(name, figure_of("%s_el%d", names[i], level).text) == 0;
        bool is_bare = strcasecmp(name, names[i]) == 0 && (level == 1 || i >= PC) && !values[i].is_given;
        struct error *error = has_level || is_bare ? parse_register(value, &values[i]) : NULL;
        if (error)
            return error_wrap(error, "%s", name);
    }
    return NULL;
}

static void offer(struct given_number *option, struct given_number value)
{
    if (!option->is_given)
        *option = value;
}

static void offer_all(struct pagetable_options *options, const struct given_number *values,
                      bool *pc_is_running)
{
    offer(&options->tcr, values[TCR]);
    offer(&options->ttbr0, values[TTBR0]);
    offer(&options->ttbr1, values[TTBR1]);
    offer(&options->mair, values[MAIR]);
    offer(&options->sctlr, values[SCTLR]);
    if (values[VBAR].value)
        offer(&options->vbar, values[VBAR]);
    if (values[ESR].value)
        offer(&options->esr, values[ESR]);
    if (syndrome_abort(values[ESR].value).access)
        offer(&options->far, values[FAR]);
    /* Another level's addresses mean nothing in these tables. */
    if (values[CPSR].is_given && (int)bit_field(values[CPSR].value, 3, 2) != options->level)
        return;
    if (values[SP].value)
        offer(&options->sp, values[SP]);
    *pc_is_running = !options->pc.is_given && bit_is_set(options->sctlr.value, 0);
    offer(&options->pc, values[PC]);
}

struct error *register_file_read(const char *path, struct pagetable_options *options, bool *pc_is_running)
{
    struct stat status;
    if (stat(path, &status) == 0 && (status.st_size > LARGEST_FILE || S_ISCHR(status.st_mode)))
        return error_new("%s is not a list of registers: it is a device, or larger than 4 MiB", path);
    SCOPED(drop_memory) char *text = NULL;
    struct error *error = file_load_text(path, &text);
    if (error)
        return error_wrap(error, "cannot read the registers in %s", path);
    struct given_number values[REGISTER_COUNT] = { 0 };
    struct lines lines = lines_start(path, text);
    for (char *line; (line = lines_next(&lines));)
        if ((error = read_line(line, options->level, values)))
            return error_wrap(error, "%s:%u", path, lines.number);
    offer_all(options, values, pc_is_running);
    return NULL;
}
