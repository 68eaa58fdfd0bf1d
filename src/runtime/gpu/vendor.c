#include "runtime/gpu/vendor.h"

#include "freestanding/text.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/pages.h"
#include "runtime/gpu/bindings.h"
#include "runtime/heap/lane.h"
#include "runtime/heap/sites.h"
#include "runtime/loader/linking.h"

enum {
    LIBRARY_LIMIT = 4096,
    CONTEXT_LIMIT = LEDGER_SEGMENT_LIMIT * ROWS_PER_SEGMENT,
    /* How many frames a program's replacement for operator new may have. */
    REPLACEMENT_DEPTH = 8,
};

enum trait {
    IS_SYSTEM = 1 << 0,
    IS_LOADER = 1 << 1,
    IS_VENDOR = 1 << 2,
    IS_USERS_CHOICE = 1 << 3,
    NEEDED_BY_PROGRAM = 1 << 4,
    NEEDED_BY_VENDOR = 1 << 5,
};

struct library {
    const struct link_map *object; /* NULL in an unused entry. */
    struct range extent;
    unsigned traits;
};

static const char vendor_names[][20] = {
    "libcuda.so", "libcudart",   "libcudadebugger", "libnvidia-",  "libnvrm",      "libnvcuvid",
    "libOpenCL",  "libpocl",     "libmali",         "libMali",     "libGLES_mali", "libamdocl",
    "libigdrcl",  "libintelocl", "libMesaOpenCL",   "libRusticl",  "libPVROCL",    "libmpi.so",
    "libmpi_",    "libmpich",    "libopen-pal",     "libopen-rte", "libpmix",
};
static const char system_names[][12] = {
    "libc.so",   "libc-2.", "libm.so",  "libm-2.", "libdl.so",    "libdl-2.",    "librt.so",   "libpthread",
    "libstdc++", "libc++",  "libgcc_s", "libnss_", "libjemalloc", "libtcmalloc", "libmimalloc"
};

bool vendor_is_present;

/* Read without a lock: an entry changes only while no stack has a frame in its library. */
static struct library *libraries;
static _Atomic size_t library_count;
static _Atomic uint8_t *vendor_contexts;

static unsigned vendor_traits(const struct link_map *object)
{
    const char *name = text_file_name(object->l_name);
    if (session_names_vendor(&session, name))
        return IS_VENDOR | IS_USERS_CHOICE;
    for (size_t i = 0; i < COUNT_OF(vendor_names); i++)
        if (text_starts_with(name, vendor_names[i]))
            return IS_VENDOR;
    return object != linking_program() && drivers_is_opencl_backend(object) ? IS_VENDOR : 0;
}

static unsigned system_traits(const struct link_map *object, struct range extent)
{
    if (linking_is_loader(extent))
        return IS_SYSTEM | IS_LOADER;
    for (size_t i = 0; i < COUNT_OF(system_names); i++)
        if (linking_is_named(object, system_names[i]))
            return IS_SYSTEM;
    return linking_is_own(extent.start) ? IS_SYSTEM : 0;
}

static const struct library *library_at(uintptr_t address)
{
    static const struct library generated_code = { .traits = NEEDED_BY_PROGRAM };
    for (size_t i = 0, count = library_count; i < count; i++)
        if (libraries[i].object && range_has(libraries[i].extent, address))
            return &libraries[i];
    return &generated_code;
}

static bool is_only_vendors(const struct library *library)
{
    return (library->traits & (IS_SYSTEM | NEEDED_BY_PROGRAM | NEEDED_BY_VENDOR)) == NEEDED_BY_VENDOR;
}

bool vendor_has_address(uintptr_t address)
{
    const struct library *library = library_at(address);
    return library->traits & IS_VENDOR || is_only_vendors(library);
}

static uintptr_t address_of(const struct step *step)
{
    return arch_code_address(step->pc) - 1;
}

/* The loader may bind a vendor's calls to the program's operator new, or to its copy of a standard template.
 */
static bool is_replacement(const struct step *step)
{
    static const char prefixes[][16] = { "_Znw",     "_Zna",           "_ZSt",         "_ZNSt",
                                         "_ZNKSt",   "malloc",         "calloc",       "realloc",
                                         "memalign", "posix_memalign", "aligned_alloc" };
    const struct link_map *object = library_at(address_of(step))->object;
    const char *name = object ? linking_name_at(object, address_of(step)) : NULL;
    for (size_t i = 0; name && i < COUNT_OF(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return true;
    return false;
}

/* From the allocation outwards, the first frame that is neither the system's nor shared decides. A library
 * that only vendors need is theirs, unless the program turns out to call it too. */
static bool owns_stack(const struct walker *walker)
{
    const struct step *programs = NULL; /* The outermost of its frames so far. */
    size_t program_depth = 0;
    bool in_dependency = false;
    for (const struct step *step = walker->steps + walker->depth; step != walker->steps; step--) {
        if (!step->pc)
            continue;
        const struct library *library = library_at(address_of(step));
        if (binding_calls_program(address_of(step)))
            return false;
        if (library->traits & IS_VENDOR || binding_calls_driver(address_of(step)))
            return !programs || is_replacement(programs);
        if (is_only_vendors(library)) {
            in_dependency = !programs || is_replacement(programs);
            programs = in_dependency ? NULL : programs;
        } else if (library->traits & IS_LOADER && in_dependency) {
            return true; /* Its constructor. */
        } else if (!(library->traits & (IS_SYSTEM | NEEDED_BY_VENDOR))) {
            programs = step;
            in_dependency = false;
            if (++program_depth > REPLACEMENT_DEPTH)
                return false;
        }
    }
    return in_dependency;
}

/* What passes through a hook is the program's, unless the user has named the library that asks for it, or a
 * driver's own thread does. */
static bool owns_device_stack(const struct walker *walker)
{
    bool has_vendor = false;
    for (const struct step *step = walker->steps + walker->depth; step != walker->steps; step--) {
        unsigned traits = step->pc ? library_at(address_of(step))->traits : IS_SYSTEM;
        if (traits & IS_USERS_CHOICE || !(traits & (IS_VENDOR | IS_SYSTEM)) ||
            binding_calls_program(address_of(step)))
            return traits & IS_USERS_CHOICE;
        has_vendor |=
            traits & IS_VENDOR && !linking_is_named(library_at(address_of(step))->object, "libcudart");
    }
    return has_vendor;
}

static void vendor_claim_context(uint32_t context)
{
    vendor_contexts[context / 8] |= (uint8_t)(1 << context % 8);
}

static bool vendor_claims_site(const struct walker *walker, uint32_t context, bool is_device)
{
    if (!(is_device ? owns_device_stack(walker) : owns_stack(walker)))
        return false;
    vendor_claim_context(context);
    return true;
}

bool vendor_owns_context(uint32_t context)
{
    return vendor_is_present && vendor_contexts[context / 8] >> context % 8 & 1;
}

/* CUDA's runtime and OpenCL's loader call a driver for whoever calls them. */
static bool owns_probe(const struct walker *walker)
{
    for (const struct step *step = walker->steps + walker->depth; step != walker->steps; step--) {
        const struct library *library = step->pc ? library_at(address_of(step)) : NULL;
        if (!library || library->traits & IS_SYSTEM)
            continue;
        if (!library->object || !(linking_is_named(library->object, "libcudart") ||
                                  linking_is_named(library->object, "libOpenCL")))
            return vendor_has_address(address_of(step));
    }
    return false;
}

static bool judge_call(struct call call, bool (*owns)(const struct walker *))
{
    KEEP_ERRNO;
    struct lane *lane = vendor_is_present ? lane_enter(call) : NULL;
    if (!lane)
        return false;
    walker_walk(&lane->walker, call);
    bool is_vendors = owns(&lane->walker);
    lane_leave(lane);
    return is_vendors;
}

static void derive_context(uint32_t base, uint32_t variant)
{
    if (vendor_owns_context(base))
        vendor_claim_context(variant);
}

static const struct site_judge judge = { vendor_claims_site, derive_context };

bool vendor_is_calling(struct call call)
{
    return judge_call(call, owns_stack);
}

bool vendor_is_probing(struct call call)
{
    return judge_call(call, owns_probe);
}

void vendor_claim_process(void)
{
    session.flags |= SESSION_VENDOR;
    ledger.header->is_vendors = true;
}

static unsigned need_of(const struct library *library)
{
    return library->traits & IS_VENDOR ? NEEDED_BY_VENDOR
                                       : library->traits & (NEEDED_BY_PROGRAM | NEEDED_BY_VENDOR);
}

static bool needs(const struct library *library, const struct library *other)
{
    return library->object && other->object &&
           linking_needs(library->object, text_file_name(other->object->l_name));
}

static void pass_need_on(const struct library *library)
{
    for (struct library *other = libraries; other < libraries + library_count; other++) {
        if (need_of(library) & ~other->traits && needs(library, other)) {
            other->traits |= need_of(library);
            pass_need_on(other);
        }
    }
}

static void add_library(const struct link_map *object, unsigned traits, const struct walker *loader)
{
    struct library library = { object, linking_extent(object), traits };
    library.traits |= system_traits(object, library.extent);
    size_t place = library_count;
    for (size_t i = 0; i < library_count; i++) {
        if (!libraries[i].object)
            place = i;
        else if (needs(&libraries[i], &library))
            library.traits |= need_of(&libraries[i]);
    }
    if (!library.traits)
        library.traits = loader && owns_stack(loader) ? IS_VENDOR : NEEDED_BY_PROGRAM;
    if (place == LIBRARY_LIMIT)
        return;
    libraries[place].extent = library.extent;
    libraries[place].traits = library.traits;
    /* Pairs with the reads in library_at(). */
    atomic_thread_fence(memory_order_release);
    libraries[place].object = object;
    library_count = greater(library_count, place + 1);
    pass_need_on(&libraries[place]);
}

static bool start_with_libraries_before(const struct link_map *first_vendor)
{
    libraries = libraries ? libraries : pages_map(LIBRARY_LIMIT * sizeof *libraries);
    vendor_contexts = libraries ? pages_map(CONTEXT_LIMIT / 8) : NULL;
    if (!vendor_contexts) {
        runtime_stop(TROUBLE_NO_MEMORY);
        return false;
    }
    for (const struct link_map *object = linking_program(); object != first_vendor; object = object->l_next)
        add_library(object, 0, NULL);
    vendor_is_present = true;
    site_judge = &judge;
    return true;
}

void vendor_notice_library(const struct link_map *object, const struct walker *loader)
{
    unsigned traits = vendor_traits(object);
    if (vendor_is_present || (traits && start_with_libraries_before(object)))
        add_library(object, traits, loader);
}

void vendor_forget_library(uintptr_t object)
{
    for (size_t i = 0; i < library_count; i++)
        if ((uintptr_t)libraries[i].object == object)
            libraries[i].object = NULL;
}
