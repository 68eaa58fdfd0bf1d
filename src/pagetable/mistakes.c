#include "pagetable/mistakes.h"

#include "base/text.h"

static struct mistake *find(const struct mistakes *mistakes, enum severity severity, const char *kind,
                            uint64_t variant)
{
    VECTOR_EACH (mistake, &mistakes->list)
        if (mistake->variant == variant && mistake->severity == severity && strcmp(mistake->kind, kind) == 0)
            return mistake;
    return NULL;
}

struct mistake *mistake_add(struct mistakes *mistakes, enum severity severity, const char *kind,
                            uint64_t variant)
{
    struct mistake *earlier = find(mistakes, severity, kind, variant);
    if (earlier) {
        earlier->count++;
        return NULL;
    }
    VECTOR_PUSH(&mistakes->list,
                (struct mistake){ .severity = severity, .kind = kind, .variant = variant, .count = 1 });
    return &mistakes->list.items[mistakes->list.count - 1];
}

void mistake_problem(struct mistake *mistake, const char *format, ...)
{
    if (mistake)
        mistake->problem = FORMAT_ARGUMENTS(format);
}

void mistake_fix(struct mistake *mistake, const char *format, ...)
{
    if (mistake)
        mistake->fix = FORMAT_ARGUMENTS(format);
}

void mistakes_merge(struct mistakes *mistakes, struct mistakes *more)
{
    VECTOR_EACH (mistake, &more->list) {
        if (find(mistakes, mistake->severity, mistake->kind, mistake->variant))
            continue;
        VECTOR_PUSH(&mistakes->list, *mistake);
        mistake->problem = mistake->fix = NULL;
    }
}

size_t mistakes_count(const struct mistakes *mistakes, enum severity severity)
{
    size_t count = 0;
    VECTOR_EACH (mistake, &mistakes->list)
        count += mistake->severity == severity;
    return count;
}

void drop_mistakes(struct mistakes *mistakes)
{
    VECTOR_EACH (mistake, &mistakes->list) {
        free(mistake->problem);
        free(mistake->fix);
    }
    free(mistakes->list.items);
}
