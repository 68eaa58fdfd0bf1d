/* Links to no driver. As a PLUGIN, it links to CUDA's, or is the library that `--vendor` names. */
#include "../runtime/scenario.h"

#include <dlfcn.h>

#ifdef PLUGIN
#include "cuda_api.h"

KEEP static void take_scratch(size_t size)
{
    context primary;
    address block;
    CHECK(!cuInit(0) && !cuDevicePrimaryCtxRetain(&primary, 0) && !cuCtxSetCurrent(primary));
    CHECK(!cuMemAlloc_v2(&block, size));
}

void plugin_work(size_t size)
{
    take_scratch(size);
    lose(size + 1);
}
#else
extern int cuInit(unsigned) __attribute__((weak));
extern int clGetPlatformIDs(void) __attribute__((weak));

SCENARIO(look_for_drivers)
{
    CHECK(!cuInit && !clGetPlatformIDs);
    CHECK(!dlsym(RTLD_DEFAULT, "cuMemAlloc_v2") && dlerror() && !dlsym(RTLD_NEXT, "clCreateBuffer"));
    CHECK(dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL) && !dlsym(RTLD_DEFAULT, "cuMemAlloc_v2"));
    CHECK(dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL) && dlsym(RTLD_DEFAULT, "cuMemAlloc_v2"));
}

KEEP static void use_plugin(int flags, size_t size)
{
    void *plugin = dlopen("./libplugin.so", flags);
    CHECK(plugin);
    ((void (*)(size_t))dlsym(plugin, "plugin_work"))(size);
    CHECK(!dlclose(plugin) && !dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD));
    scrub();
}

SCENARIO(plugins)
{
    use_plugin(RTLD_NOW, 1000);
    use_plugin(RTLD_LAZY, 2000);
    use_plugin(RTLD_NOW | RTLD_DEEPBIND, 3000);
}

MAIN
#endif
