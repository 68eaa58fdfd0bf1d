#include "runtime/python/identities.h"

#include "runtime/core/pages.h"
#include "runtime/python/interpreter.h"

#include <sys/mman.h>

struct identities *identities;

static python_deallocator *real_for_code, *real_for_type;

/* An entry never moves, or it could return after its object has gone. */
void identity_remember(uintptr_t object, uint32_t number)
{
    struct identity_set *set = identity_set_of(object);
    if (!(identity_tag(object) >> 32))
        set->entries[set->entries[0] && (!set->entries[1] || number % 2)] =
            identity_tag(object) << 32 | number;
}

void identity_remember_instruction(uintptr_t address, uint32_t number)
{
    if (!(address / INSTRUCTION_REACH >> 32))
        atomic_store_explicit(instruction_entry(address), address / INSTRUCTION_REACH << 32 | number,
                              memory_order_release);
}

static void forget(uintptr_t object)
{
    struct identity_set *set = identity_set_of(object);
    for (size_t i = 0; i < COUNT_OF(set->entries); i++)
        if (set->entries[i] >> 32 == identity_tag(object))
            set->entries[i] = 0;
}

static void deallocate_code(uintptr_t code)
{
    forget(code);
    uintptr_t first = code + python.header + python.layout.code_instructions;
    for (size_t i = python.layout.minor < 11 ? 0 : python_member(code, OBJECT_LENGTH); i--;)
        if (identity_of_instruction(first + 2 * i))
            *instruction_entry(first + 2 * i) = 0;
    real_for_code(code);
}

static void deallocate_type(uintptr_t type)
{
    forget(type);
    real_for_type(type);
}

bool identities_start(void)
{
    identities_reset();
    identities = identities ? identities : pages_map(sizeof *identities);
    if (!identities)
        return false;
    interpreter_wrap_deallocator(python.code_type, deallocate_code, &real_for_code);
    interpreter_wrap_deallocator(python.type_type, deallocate_type, &real_for_type);
    return true;
}

void identities_reset(void)
{
    uintptr_t start = (uintptr_t)identities;
    if (start)
        pages_renew((struct range){ start, start + sizeof *identities }, PROT_READ | PROT_WRITE);
}
