#include "symbols/code/rtti.h"

#include "base/scoped.h"
#include "base/text.h"
#include "symbols/demangle.h"

#include <string.h>

/* A type_info starts with its own vtable pointer and its name. */
static const char *mangled_name(struct linkage *linkage, struct destination type_info)
{
    if (type_info.symbol)
        return text_starts_with(type_info.symbol, "_ZTI") ? type_info.symbol + strlen("_ZTI") : NULL;
    struct destination kind = linkage_pointer(linkage, type_info.address);
    if (!type_info.address || (kind.symbol ? !strstr(kind.symbol, "class_type_info") : !kind.address))
        return NULL;
    size_t size;
    const char *name =
        (const char *)linkage_bytes(linkage, linkage_pointer(linkage, type_info.address + 8).address, &size);
    if (!name || !memchr(name, '\0', size))
        return NULL;
    return name + (*name == '*'); /* GCC's mark on a class without linkage. */
}

char *rtti_class_name(struct linkage *linkage, uint64_t vtable_pointer)
{
    static const char prefix[] = "typeinfo for ";
    size_t size;
    if (vtable_pointer % 8 || !linkage_bytes(linkage, vtable_pointer - 16, &size) || size < 16)
        return NULL;
    /* Before the functions come the distance to the whole object, and its type_info. */
    struct destination distance = linkage_pointer(linkage, vtable_pointer - 16);
    if (distance.address || distance.symbol)
        return NULL;
    const char *mangled = mangled_name(linkage, linkage_pointer(linkage, vtable_pointer - 8));
    if (!mangled || !*mangled || !strchr("123456789NSZ", *mangled))
        return NULL;
    SCOPED(drop_memory) char *symbol = xasprintf("_ZTI%s", mangled);
    SCOPED(drop_memory) char *name = readable_name(symbol);
    return text_starts_with(name, prefix) ? xstrdup(name + strlen(prefix)) : NULL;
}
