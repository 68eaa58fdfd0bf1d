#include "supervisor/patches/hook_spec.h"

#include <ctype.h>

#include "base/error.h"
#include "base/text.h"
#include "ledger/functions.h"

enum { MOST_ARGUMENTS = 6 };
enum role { ROLE_SIZE, ROLE_SHORT_SIZE, ROLE_COUNT, ROLE_BLOCK, ROLE_POOL, ROLE_RESULT, ROLE_OTHER };

static const char *const roles[] = { "size", "size32", "count", "block", "pool", "result", "_", NULL };

static struct error *take_symbol(const char *text, size_t length, char symbol[HOOK_NAME_SIZE])
{
    if (!length || length >= HOOK_NAME_SIZE)
        return error_new("a symbol must have 1 to %d characters", HOOK_NAME_SIZE - 1);
    for (size_t i = 0; i < length; i++)
        if (!isalnum((unsigned char)text[i]) && text[i] != '_' && text[i] != '.' && text[i] != '$')
            return error_new("\"%.*s\" is no symbol; give a C++ name as nm prints it", (int)length, text);
    *(char *)mempcpy(symbol, text, length) = '\0';
    return NULL;
}

static struct error *take_role(const char *text, size_t length, unsigned *position, struct hook_spec *spec)
{
    static const char variable[] = "pool=";
    struct hook_shape *shape = &spec->shape;
    if (length >= strlen(variable) && memcmp(text, variable, strlen(variable)) == 0)
        return take_symbol(text + strlen(variable), length - strlen(variable), spec->pool_variable);
    int role = text_index(text, length, roles);
    if (role < 0)
        return error_new(
            "\"%.*s\" is not one of size, size32, count, block, pool, result, _ and pool=VARIABLE",
            (int)length, text);
    if (++*position > MOST_ARGUMENTS)
        return error_new("only the first %d arguments can have a role", MOST_ARGUMENTS);
    uint8_t *const fields[] = { &shape->size, &shape->size,   &shape->count, &shape->block,
                                &shape->pool, &shape->result, NULL };
    if (fields[role] && *fields[role])
        return error_new("two arguments have the role %s", roles[role]);
    if (fields[role])
        *fields[role] = (uint8_t)*position;
    shape->has_short_size |= role == ROLE_SHORT_SIZE;
    return NULL;
}

static struct error *choose_action(struct hook_spec *spec)
{
    struct hook_shape *shape = &spec->shape;
    if (shape->pool && *spec->pool_variable)
        return error_new("the pool is either an argument or a variable");
    if (!shape->size && (shape->count || shape->result))
        return error_new("count and result need a size");
    if (!shape->size && !shape->block && !shape->pool && !*spec->pool_variable)
        return error_new("an argument must be a size, a block or a pool");
    shape->action = shape->size ? (shape->block ? HOOK_RESIZES : HOOK_ALLOCATES)
                                : (shape->block ? HOOK_FREES : HOOK_FREES_POOL);
    return NULL;
}

struct error *hook_spec_parse(const char *text, size_t length, struct hook_spec *spec)
{
    *spec = (struct hook_spec){ 0 };
    const char *end = text + length;
    const char *at = memchr(text, ':', length);
    if (!at)
        return error_new("the form is NAME:ROLE,ROLE..., as in pool_alloc:pool,size");
    struct error *error = take_symbol(text, (size_t)(at - text), spec->name);
    for (unsigned position = 0; !error && at < end;) {
        const char *start = at + 1;
        at = memchr(start, ',', (size_t)(end - start));
        at = at ? at : end;
        error = take_role(start, (size_t)(at - start), &position, spec);
    }
    return error ? error : choose_action(spec);
}

static struct error *add_spec(const char *text, size_t length, struct hook_specs *specs)
{
    struct hook_spec spec;
    struct error *error = hook_spec_parse(text, length, &spec);
    if (error)
        return error;
    unsigned allocating = 0;
    VECTOR_EACH (earlier, specs) {
        if (strcmp(earlier->name, spec.name) == 0)
            return error_new("that function has been named before");
        allocating += earlier->shape.size != 0;
    }
    if (specs->count == HOOK_LIMIT || (spec.shape.size && allocating == HOOKED_FUNCTION_LIMIT))
        return error_new("at most %d functions can be named, and %d with a size", HOOK_LIMIT,
                         HOOKED_FUNCTION_LIMIT);
    spec.shape.is_pools = true;
    spec.shape.function = (uint8_t)(spec.shape.size ? FUNCTION_HOOKED + allocating : FUNCTION_POOL_FREE);
    VECTOR_PUSH(specs, spec);
    return NULL;
}

struct error *hook_specs_parse(const char *text, struct hook_specs *specs)
{
    for (size_t length; text && *(text += strspn(text, " ")); text += length) {
        length = strcspn(text, " ");
        struct error *error = add_spec(text, length, specs);
        if (error)
            return error_wrap(error, "--hook %.*s", (int)length, text);
    }
    return NULL;
}
