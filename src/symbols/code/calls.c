#include "symbols/code/calls.h"

#include "base/scoped.h"
#include "base/text.h"
#include "symbols/code/module_code.h"

static uint64_t symbol_hash(const char *symbol)
{
    SCOPED(drop_memory) char *plain = xstrndup(symbol, strcspn(symbol, "@ "));
    return hash_text(0, plain);
}

static struct call_target target_of(struct module_code *code, struct destination destination)
{
    bool is_function =
        destination.address && module_code_function_start(code, destination.address) == destination.address;
    /* In a program that has the C library or an allocator linked in, no loader names the target. */
    const char *symbol = is_function ? module_code_symbol(code, destination) : destination.symbol;
    return (struct call_target){ is_function ? destination.address : 0, symbol ? symbol_hash(symbol) : 0 };
}

void calls_examine(struct module_code *code, uint64_t return_address, struct call_facts *facts)
{
    facts->caller = module_code_function_start(code, return_address - 1);
    facts->callee = target_of(code, linkage_callee(code->linkage, return_address));
    const struct symbol_names *names = symbol_file_symbol(code->file, SYMBOL_FUNCTION, facts->caller);
    if (!names)
        return;
    facts->caller_symbols[0] = symbol_hash(names->symbol);
    const char *alias = names->aliases;
    for (size_t i = 1; alias && i < MOST_SYMBOLS; i++, alias = strchr(alias, ' ')) {
        alias += *alias == ' ';
        facts->caller_symbols[i] = symbol_hash(alias);
    }
}

static bool is_dead_end(const char *symbol)
{
    static const char *const names[] = { "free",   "memset", "memcpy", "memmove", "memcmp",  "strcpy",
                                         "strcmp", "strlen", "malloc", "calloc",  "realloc", NULL };
    static const char *const stems[] = { "_Zd", "_Zn", "pthread_mutex_", NULL };
    return symbol && (text_index(symbol, strlen(symbol), names) >= 0 || text_starts_with_any(symbol, stems));
}

void calls_find_exits(struct module_code *code, uint64_t function, struct exit_facts *facts)
{
    const struct routine *routine = module_code_routine(code, function);
    if (!routine || !routine->listing.instructions.count)
        return;
    VECTOR_EACH (jump, &routine->listing.instructions) {
        if ((jump->control != CONTROL_JUMP && !instruction_branches(jump)) || routine_target(routine, jump))
            continue;
        struct destination destination = linkage_follow(code->linkage, jump->target, jump->target_is_slot);
        struct call_target target = target_of(code, destination);
        if (facts->count == MOST_EXITS || (!target.function && !target.symbol))
            return;
        struct exit *exit = &facts->exits[facts->count++];
        exit->offset = jump->address + jump->size;
        exit->target = target;
        exit->is_dead_end = is_dead_end(destination.symbol);
    }
    facts->is_complete = true;
}
