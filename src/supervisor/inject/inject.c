#include "supervisor/inject/inject.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/error.h"
#include "base/scoped.h"
#include "freestanding/time_units.h"
#include "supervisor/inject/parcel.h"
#include "supervisor/inject/remote.h"

enum { PAGE = 4096, LEAVING_ATTEMPTS = 100, MOST_PATCHES = 4096 };

struct span {
    uint64_t start, end;
};

struct spans {
    struct span *items;
    size_t count, capacity;
};

static bool is_among(const struct spans *spans, uint64_t address)
{
    VECTOR_EACH (span, spans)
        if (address >= span->start && address < span->end)
            return true;
    return false;
}

/* A signal frame has the instruction, the flags and the code segment in a row; see struct sigcontext. */
static bool will_return_to(const struct tracee *tracee, const struct tracee_thread *thread,
                           const struct spans *spans)
{
    enum { WORDS = 2048, USER_CODE = 0x33, FLAGS_LIMIT = 1 << 22 };
    static uint64_t words[WORDS];
    ssize_t size = pread(tracee->memory, words, sizeof words, (off_t)(thread_stack_pointer(thread) & ~7ULL));
    for (ssize_t i = 0; i + 2 < size / (ssize_t)sizeof *words; i++)
        if ((uint16_t)words[i + 2] == USER_CODE && words[i + 1] < FLAGS_LIMIT && is_among(spans, words[i]))
            return true;
    return false;
}

/* Each copy of the runtime has an inaccessible page before it, so it starts a mapping. Returns the copy that
 * is started or may be used again, or 0. */
static uint64_t find_copy(const struct tracee *tracee, const struct runtime_image *image,
                          const struct proc_mappings *mappings, struct injection *state)
{
    VECTOR_EACH (mapping, mappings) {
        uint8_t mark[RUNTIME_IMAGE_MARK];
        if (mapping->is_executable && !*mapping->name &&
            tracee_read(tracee, mapping->start, mark, sizeof mark) &&
            memcmp(mark, image->bytes, sizeof mark) == 0 &&
            tracee_read(tracee, mapping->start + image->injection, state, sizeof *state) &&
            state->state != INJECTION_ABANDONED)
            return mapping->start;
    }
    *state = (struct injection){ 0 };
    return 0;
}

struct injection inject_find(const struct tracee *tracee, const struct runtime_image *image)
{
    SCOPED(drop_proc_mappings) struct proc_mappings mappings = proc_read_mappings(tracee->living_tid, "maps");
    struct injection state;
    find_copy(tracee, image, &mappings, &state);
    return state;
}

/* The runtime calls the vDSO for the time. */
static bool is_runtime_running(const struct tracee *tracee, const struct runtime_image *image, uint64_t copy,
                               const struct injection *state, const struct proc_mappings *mappings)
{
    SCOPED(drop_vector) struct spans ours = { 0 };
    VECTOR_PUSH(&ours, (struct span){ copy, copy + image->size });
    for (size_t i = 0; i < INJECTION_LEFTOVERS; i++)
        VECTOR_PUSH(&ours, (struct span){ state->leftovers[i].start,
                                          state->leftovers[i].start + state->leftovers[i].size });
    VECTOR_EACH (thread, &tracee->threads) {
        uint64_t instruction = thread_instruction(thread);
        if (is_among(&ours, instruction) || will_return_to(tracee, thread, &ours))
            return true;
        VECTOR_EACH (mapping, mappings) {
            enum { VDSO_FRAMES = 32 };
            uint64_t words[VDSO_FRAMES];
            if (instruction - mapping->start >= mapping->end - mapping->start ||
                strcmp(mapping->name, "[vdso]") != 0 ||
                !tracee_read(tracee, thread_stack_pointer(thread), words, sizeof words))
                continue;
            for (size_t i = 0; i < COUNT_OF(words); i++)
                if (is_among(&ours, words[i]))
                    return true;
        }
    }
    return false;
}

static struct error *check_code(const struct tracee *tracee, const struct host *host)
{
    SCOPED(drop_vector) struct spans insides = { 0 };
    VECTOR_EACH (module, &host->modules) {
        for (const struct patch_entry *entry = module->set->entries;
             entry < module->set->entries + module->set->entry_count; entry++) {
            uint64_t address = entry->address + module->bias;
            uint8_t bytes[PATCH_SIZE];
            if (entry->use >= PATCH_ALIAS)
                continue;
            if (!tracee_read(tracee, address, bytes, sizeof bytes))
                return error_errno(EAGAIN, "its code has changed");
            if (memcmp(bytes, entry->trampoline.original, sizeof bytes) != 0)
                return error_new("its %s differs from the file's, so another tool must have changed that",
                                 *entry->name ? entry->name : "hooked function");
            VECTOR_PUSH(&insides, (struct span){ address + 1, address + PATCH_SIZE });
        }
    }
    VECTOR_EACH (thread, &tracee->threads)
        if (will_return_to(tracee, thread, &insides))
            return error_errno(EAGAIN,
                               "a signal handler of its has interrupted a function that is to be hooked");
    return NULL;
}

/* Returns the address, or 0 with errno set. */
static uint64_t map(struct remote *remote, uint64_t at, uint64_t size, int protection)
{
    uint64_t flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0);
    long result =
        remote_system_call(remote, SYS_mmap, (uint64_t[6]){ at, size, (uint64_t)protection, flags, -1ULL });
    errno = result < 0 ? (int)-result : 0;
    return result < 0 ? 0 : (uint64_t)result;
}

/* With a `copy`, only its variables are made anew: a thread may still be in a function that a hook has
 * called. The mark is written last, so that a copy which has it is whole. */
static uint64_t map_runtime(struct remote *remote, const struct runtime_image *image, uint64_t copy)
{
    const struct tracee *tracee = remote->tracee;
    uint64_t guard = copy ? 0 : map(remote, 0, PAGE + image->size, PROT_NONE);
    uint64_t start = copy ? copy : guard ? map(remote, guard + PAGE, image->data, PROT_READ | PROT_EXEC) : 0;
    if (!start || !map(remote, start + image->data, image->size - image->data, PROT_READ | PROT_WRITE))
        return 0;
    remote_system_call(remote, SYS_madvise,
                       (uint64_t[6]){ start + image->data, image->size - image->data, MADV_NOHUGEPAGE });
    runtime_image_move_to(image, start);
    uint64_t first = copy ? image->data : RUNTIME_IMAGE_MARK;
    return tracee_write(tracee, start + first, image->bytes + first, image->filled - first) &&
                   tracee_write(tracee, start, image->bytes, RUNTIME_IMAGE_MARK)
               ? start
               : 0;
}

static struct error *give_order(struct remote *remote, const struct runtime_image *image, uint64_t copy,
                                struct injection *state)
{
    uint64_t address = copy + image->injection;
    state->outcome = OUTCOME_PENDING;
    if (!tracee_write(remote->tracee, address, state, sizeof *state))
        return error_errno(ESRCH, "it has ended");
    struct error *error = remote_run(remote, copy + image->entry, copy, copy + image->size,
                                     address + offsetof(struct injection, outcome));
    if (!error && !tracee_read(remote->tracee, address, state, sizeof *state))
        return error_errno(ESRCH, "it has ended");
    return error;
}

struct placed_patches {
    struct placed_patch *items;
    size_t count, capacity;
};

static struct placed_patches read_patches(const struct tracee *tracee, const struct injection *state)
{
    struct placed_patches patches = { 0 };
    size_t count = state->patch_count < MOST_PATCHES ? state->patch_count : MOST_PATCHES;
    VECTOR_RESERVE(&patches, count);
    patches.count =
        tracee_read(tracee, state->patches, patches.items, count * sizeof *patches.items) ? count : 0;
    return patches;
}

static bool set_gate(const struct tracee *tracee, const struct injection *state, uint64_t value)
{
    return tracee_write(tracee, state->gate, &value, sizeof value);
}

static struct error *write_patches(struct tracee *tracee, const struct injection *state)
{
    SCOPED(drop_vector) struct placed_patches patches = read_patches(tracee, state);
    VECTOR_EACH (patch, &patches) {
        VECTOR_EACH (thread, &tracee->threads) {
            uint64_t offset = thread_instruction(thread) - patch->address;
            if (offset && offset < PATCH_SIZE)
                thread_move(thread, patch->trampoline + patch->moved.moved_to[offset]);
        }
        if (!tracee_write(tracee, patch->address, patch->bytes, PATCH_SIZE))
            return error_errno(errno, "its code cannot be written");
    }
    return set_gate(tracee, state, GATE_VALUE_OPEN) ? NULL : error_errno(ESRCH, "it has ended");
}

static struct error *start_runtime(struct remote *remote, const struct runtime_image *image, uint64_t copy,
                                   const struct host *host, const struct session *session,
                                   struct injection *state)
{
    uint64_t size = parcel_size(host, session);
    uint64_t parcel =
        (copy = map_runtime(remote, image, copy)) ? map(remote, 0, size, PROT_READ | PROT_WRITE) : 0;
    if (!parcel)
        return error_new("it cannot map the runtime: %s", strerror(errno));
    *state = host->facts;
    VECTOR_EACH (thread, &remote->tracee->threads)
        state->busy_threads += !thread_is_idle(thread);
    SCOPED(drop_text) struct text contents = parcel_pack(host, session, parcel, state);
    state->leftovers[0].start = parcel;
    state->leftovers[0].size = size;
    struct error *error = tracee_write(remote->tracee, parcel, contents.bytes, contents.length)
                              ? give_order(remote, image, copy, state)
                              : error_errno(ESRCH, "it has ended");
    if (!error && state->outcome == OUTCOME_NO_ROOM)
        return error_new("it has no executable memory to spare within reach of its functions");
    if (!error && state->outcome != OUTCOME_DONE)
        return error_new("it cannot reach memloupe's socket, or has no descriptor or memory left");
    return error;
}

struct error *inject_start(struct tracee *tracee, const struct runtime_image *image, const struct host *host,
                           const struct session *session)
{
    struct injection state;
    uint64_t copy = find_copy(tracee, image, &host->mappings, &state);
    if (state.state == INJECTION_STARTED ||
        (copy && is_runtime_running(tracee, image, copy, &state, &host->mappings)))
        return error_errno(EAGAIN, "another memloupe is at work in it");
    SCOPED(remote_end) struct remote remote = { 0 };
    struct error *error = check_code(tracee, host);
    if (!error)
        error = remote_begin(&remote, tracee, host->facts.spare_code);
    if (error)
        return error;
    /* They must not be unmapped twice, since the program may have been given their addresses by then. */
    if (copy)
        tracee_write(tracee, copy + image->injection, &(struct injection){ 0 }, sizeof state);
    for (size_t i = 0; i < INJECTION_LEFTOVERS && state.leftovers[i].size; i++)
        remote_system_call(&remote, SYS_munmap,
                           (uint64_t[6]){ state.leftovers[i].start, state.leftovers[i].size });
    error = start_runtime(&remote, image, copy, host, session, &state);
    remote_end(&remote);
    return error ? error : write_patches(tracee, &state);
}

static void remove_patches(const struct tracee *tracee, const struct injection *state)
{
    set_gate(tracee, state, GATE_VALUE_CLOSED);
    SCOPED(drop_vector) struct placed_patches patches = read_patches(tracee, state);
    VECTOR_EACH (patch, &patches) {
        uint8_t bytes[PATCH_SIZE];
        /* Its library may have been unloaded. */
        if (tracee_read(tracee, patch->address, bytes, sizeof bytes) &&
            memcmp(bytes, patch->bytes, sizeof bytes) == 0)
            tracee_write(tracee, patch->address, patch->moved.original, PATCH_SIZE);
    }
}

static struct error *try_to_leave(struct tracee *tracee, const struct runtime_image *image, uint64_t copy,
                                  const struct proc_mappings *mappings, bool insists, struct injection *state)
{
    struct error *error = tracee_pause(tracee);
    if (!error && !tracee_read(tracee, copy + image->injection, state, sizeof *state))
        return error_errno(ESRCH, "it has become another program");
    if (error || state->state != INJECTION_STARTED)
        return error;
    /* Unless an earlier order is still being carried out, for a memloupe that has been killed. */
    if (state->outcome != OUTCOME_PENDING)
        remove_patches(tracee, state);
    if (!insists && is_runtime_running(tracee, image, copy, state, mappings))
        return NULL;
    SCOPED(remote_end) struct remote remote = { 0 };
    state->order = insists ? ORDER_ABANDON : ORDER_LEAVE;
    error = remote_begin(&remote, tracee, state->spare_code);
    return error ? error : give_order(&remote, image, copy, state);
}

struct error *inject_leave(struct tracee *tracee, const struct runtime_image *image)
{
    SCOPED(drop_proc_mappings) struct proc_mappings mappings = proc_read_mappings(tracee->living_tid, "maps");
    struct injection state;
    uint64_t copy = find_copy(tracee, image, &mappings, &state);
    struct error *error = NULL;
    for (int attempt = 1; !error && state.state == INJECTION_STARTED && attempt <= LEAVING_ATTEMPTS;
         attempt++) {
        tracee_resume(tracee);
        if (attempt > 1)
            nanosleep(&(struct timespec){ .tv_nsec = MILLISECOND }, NULL);
        error = try_to_leave(tracee, image, copy, &mappings, attempt == LEAVING_ATTEMPTS, &state);
    }
    tracee_resume(tracee);
    return error;
}
