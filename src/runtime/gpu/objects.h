/* The device blocks and handles that the program holds, with its own count of references to each. They are
 * counted in ordinary sites, but are no part of the heap or of its peak. */
#pragma once

#include "runtime/gpu/bindings.h"

struct lane;

struct gpu_object_entry {
    uintptr_t handle;
    size_t reach; /* How far past the handle a pointer still holds it. */
    size_t bytes;
    uint64_t slot;           /* 0 in an unused entry. */
    uintptr_t parent_handle; /* Of the object whose memory this is a view of, and which it keeps alive. */
    uint64_t note;           /* See heap/modes.h. */
    uint32_t parent;         /* Or the next unused entry. */
    uint32_t references, children;
    uint32_t site;    /* Its context before sizes and types divide it. */
    uint32_t context; /* See contexts.h. */
    enum gpu_object kind;
    bool outlives_context;
    bool is_taken; /* The end of its context took it away; the program never freed it. */
};

/* Fill in `handle`, `reach`, `bytes`, `parent_handle`, `context` and `outlives_context`. */
void object_add(struct gpu_call *call, struct gpu_object_entry object);
/* False if the object is unknown. */
bool object_retain(enum gpu_object kind, uintptr_t handle);

/* A release comes in two steps around the driver's call, which may hand the handle to another thread. */
struct release {
    uint32_t entry; /* 0 if the object is unknown. */
    bool is_last;
    bool was_taken;
    size_t bytes, reach;
};

struct release object_begin_release(enum gpu_object kind, uintptr_t handle);
void object_end_release(struct gpu_call *call, struct release release, bool succeeded);

/* The lowest handle above this one, or UINTPTR_MAX. It looks at every object. */
uintptr_t objects_next_handle(enum gpu_object kind, uintptr_t handle);

/* The blocks of this context are gone. They are judged all the same, unless the program yet tries to free
 * them. */
void objects_lose_context(uint32_t context);

/* For the requests of memloupe.h. False if no object has this handle. */
bool object_ignore(uintptr_t handle);
bool object_name_type(struct lane *lane, uintptr_t handle, const char *type, uintptr_t caller);

/* For the scan. The first is unused. */
size_t objects_all(struct gpu_object_entry **entries);
bool objects_exist(void);
void objects_reset(void);
