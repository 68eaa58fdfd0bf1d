#include "analysis/code/vendor.h"

#include "analysis/code/names.h"
#include "analysis/code/own_code.h"
#include "base/scoped.h"
#include "base/vector.h"

const char vendor_label[] = "vendor";

static const char *const runtime_functions[] = {
    "libcudart_static_", "__cudart", "cudart::", "__cudaRegister", "__cudaUnregister", "__cudaPushCall", NULL
};

/* "libfoo.so.2", "/opt/lib/libfoo.so", "libfoo" and "foo" all name libfoo.so of any version. */
char *vendor_patterns(const struct vendor_options *options)
{
    struct text patterns = { 0 };
    text_add(&patterns, "");
    VECTOR_EACH (library, &options->libraries) {
        const char *name = text_file_name(*library);
        const char *suffix = strstr(name, ".so");
        int length = (int)(suffix ? (size_t)(suffix - name) : strlen(name));
        text_format(&patterns, "%.*s.so*,lib%.*s.so*,", length, name, length, name);
    }
    return text_take(&patterns);
}

static bool is_chosen(const struct vendor_options *options, const char *path)
{
    SCOPED(drop_memory) char *patterns = path && options->libraries.count ? vendor_patterns(options) : NULL;
    for (char *rest = patterns, *pattern; (pattern = strsep(&rest, ","));)
        if (*pattern && text_matches(pattern, '\0', text_file_name(path), strlen(text_file_name(path))))
            return true;
    return false;
}

static bool is_static_runtime(const struct stack_frame *frame)
{
    static const char *const entry_points[] = { "cudaMalloc", "cudaFree",   "cudaMem",   "cudaHost",
                                                "cudaLaunch", "cudaStream", "cudaEvent", "cudaDevice",
                                                "cudaGraph",  "cudaGet",    "cudaSet",   "cudaFunc",
                                                NULL };
    const char *function = frame->location.function ? frame->location.function : "";
    /* A program's own function of such a name has lines, or in C++ parameters. */
    return text_starts_with_any(function, runtime_functions) ||
           (!frame_has_line(frame) && !strchr(function, '(') && text_starts_with_any(function, entry_points));
}

bool vendor_has_frame(const struct stack_frame *frame)
{
    static const char *const modules[] = { "libcuda.so", "libcudart", "libOpenCL", NULL };
    static const char *const headers[] = { "/include/cuda_runtime", "/include/crt/",  "/thrust/",    "/cub/",
                                           "/include/cccl/",        "/CL/opencl.hpp", "/CL/cl2.hpp", NULL };
    static const char *const functions[] = { "__device_stub__", "__cudaLaunch", NULL };
    const char *function = frame->location.function ? frame->location.function : "";
    return is_static_runtime(frame) || text_starts_with_any(function, functions) ||
           (frame->module && text_starts_with_any(text_file_name(frame->module), modules)) ||
           (frame->location.file && text_contains_any(frame->location.file, headers));
}

bool vendor_owns_stack(struct recording *recording, const struct vendor_options *options, uint32_t stack,
                       enum memory_space space)
{
    struct stack_walk walk = recording_walk(recording, stack);
    for (const struct stack_frame *frame; (frame = stack_walk_next(&walk));) {
        if (is_chosen(options, frame->module) || (space == SPACE_HOST && is_static_runtime(frame)))
            return true;
        if (!frame->frame.is_allocator && !is_system_module(frame->module) &&
            (space == SPACE_HOST || !vendor_has_frame(frame)))
            break;
    }
    return false;
}
