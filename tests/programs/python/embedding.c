/* Runs Python twice, linked with it or, given a library's path, from there. */
#include <dlfcn.h>
#include <stddef.h>

static int run_script(void *library)
{
    void (*initialize)(void) = dlsym(library, "Py_Initialize");
    int (*run)(const char *) = dlsym(library, "PyRun_SimpleString");
    int (*finalize)(void) = dlsym(library, "Py_FinalizeEx");
    initialize();
    return run("def embedded():\n    return [str(n) * 9 for n in range(10, 10010)]\nembedded()") | finalize();
}

int main(int count, char **arguments)
{
    void *library = dlopen(count > 1 ? arguments[1] : NULL, RTLD_NOW | RTLD_GLOBAL);
    return !library || run_script(library) || run_script(library);
}
