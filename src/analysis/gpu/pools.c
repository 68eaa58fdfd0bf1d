#include "analysis/gpu/pools.h"

#include "analysis/code/own_code.h"
#include "analysis/code/python.h"
#include "analysis/code/vendor.h"

const char pool_label[] = "pool";

/* Parts of their files' paths. */
static const struct {
    const char *part, *framework;
} keepers[] = {
    { "/libc10_cuda.so", "PyTorch" }, { "/libtorch_cuda", "PyTorch" }, { "-packages/cupy/", "CuPy" },
    { "/xla_cuda_plugin.so", "JAX" }, { "-packages/jax_cuda", "JAX" }, { "-packages/jaxlib/", "JAX" },
};

/* These only pass a request on. */
static const char *const conduits[] = { "/libcublas", "/libcudnn",    "/libcufft",
                                        "/libcurand", "/libcusolver", "/libcusparse",
                                        "/libnccl",   "/libnvshmem",  "/cupy_backends/",
                                        NULL };

const char *pool_of_frame(const struct stack_frame *frame)
{
    for (size_t i = 0; frame->module && i < COUNT_OF(keepers); i++)
        if (strstr(frame->module, keepers[i].part))
            return keepers[i].framework;
    return NULL;
}

static bool passes_request_on(const struct stack_frame *frame)
{
    return frame->frame.is_allocator || is_system_module(frame->module) || python_is_interpreters(frame) ||
           vendor_has_frame(frame) || (frame->module && text_contains_any(frame->module, conduits));
}

const char *pool_of_stack(struct recording *recording, uint32_t stack)
{
    struct stack_walk walk = recording_walk(recording, stack);
    for (const struct stack_frame *frame; (frame = stack_walk_next(&walk));)
        if (!passes_request_on(frame))
            return pool_of_frame(frame);
    return NULL;
}
