#include "symbols/demangle.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* Or libiberty.h declares it again, differently. */
#include <libiberty/demangle.h>

/* The demangler's own limit refuses every symbol over 1 KiB, which templates pass easily. Its stack use
 * grows with the length, so there has to be one. */
enum { LONGEST_DEMANGLED_SYMBOL = 8192 };

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool is_mangled(const char *symbol)
{
    return starts_with(symbol, "_Z") || starts_with(symbol, "_R");
}

/* Not every dot starts one: Go's names and Rust's legacy symbols are full of dots. */
static bool is_clone_suffix(const char *after_dot)
{
    static const char *const words[] = { "cold",     "constprop", "isra",   "llvm",       "localalias",
                                         "lto_priv", "part",      "__uniq", "specialized" };
    size_t length = strcspn(after_dot, ".");
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (length == strlen(words[i]) && starts_with(after_dot, words[i]))
            return true;
    return length > 0 && strspn(after_dot, "0123456789") == length;
}

static void cut_suffixes(char *symbol)
{
    symbol[strcspn(symbol, "@")] = '\0';
    for (char *dot = strchr(symbol, '.'); dot; dot = strchr(dot + 1, '.')) {
        if (dot > symbol && dot[-1] != '.' && is_clone_suffix(dot + 1)) {
            *dot = '\0';
            return;
        }
    }
}

char *readable_name(const char *symbol)
{
    /* glibc's prefix for the aliases through which it calls itself. */
    if (starts_with(symbol, "__GI_"))
        symbol += strlen("__GI_");
    char *plain = xstrdup(symbol);
    cut_suffixes(plain);
    if (!is_mangled(plain) || strlen(plain) > LONGEST_DEMANGLED_SYMBOL)
        return plain;

    /* Rust first: its legacy symbols are valid C++ ones too. */
    char *demangled = rust_demangle(plain, 0);
    if (!demangled)
        demangled = cplus_demangle_v3(plain, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT);
    if (!demangled)
        return plain;
    free(plain);
    return demangled;
}
