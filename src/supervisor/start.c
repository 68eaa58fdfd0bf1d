/* Starts the program with the runtime preloaded: as our child, or in our place. */
#include "supervisor/start.h"
#include "base/error.h"
#include "base/scoped.h"
#include "launch/environment.h"
#include "launch/injector.h"
#include "launch/inspect.h"
#include "ledger/message.h"
#include "recording/writer.h"
#include "supervisor/descriptors.h"
#include "supervisor/detach.h"
#include "supervisor/heat/settings.h"
#include "supervisor/inject/remote.h"
#include "supervisor/library_files.h"
#include "supervisor/loop.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>

struct launch {
    char *path;
    char *runtime;
    char *placement_library, *heat, *injector;
    bool is_injected;
    int runtime_descriptor;
    enum obstacle obstacle;
    struct session session;
    struct listener listener;
    struct keeper *keeper;
    char *const *command;
    const struct relay *relay;
    int supervisor;
    int failure_pipe[2]; /* Closed by a successful exec; carries the errno of a failed one. */
};

static void drop_launch(struct launch *launch)
{
    free(launch->path);
    free(launch->runtime);
    free(launch->placement_library);
    free(launch->heat);
    free(launch->injector);
    listener_close(&launch->listener);
    keeper_free(launch->keeper);
    close_descriptor(&launch->runtime_descriptor);
    close_descriptor(&launch->failure_pipe[0]);
    close_descriptor(&launch->failure_pipe[1]);
}

struct error *supervisor_find_program(const char *name, char **path)
{
    char found[PATH_MAX];
    int failure = inspect_search_path(name, environ, found);
    if (failure)
        return error_errno(failure, "cannot run %s", name);
    *path = xstrdup(found);
    return NULL;
}

static struct error *find_runtime(const struct supervisor_config *config, char **path)
{
    const char *chosen = getenv("MEMLOUPE_RUNTIME");
    if (!chosen || !*chosen)
        return supervisor_find_library(config->track_descriptors ? "libmemloupe-descriptors.so"
                                       : config->sample_interval ? "libmemloupe-sampling.so"
                                                                 : "libmemloupe.so",
                                       path);
    *path = realpath(chosen, NULL);
    return *path ? NULL : error_new("cannot find the runtime %s: %s", chosen, strerror(errno));
}

struct error *supervisor_prepare_heat(const char *cache, struct heat_setup **setup)
{
    *setup = xmalloc(sizeof **setup);
    return heat_setup_make(cache, *setup);
}

static struct error *find_placement_library(char **path)
{
    struct error *error = supervisor_find_library("libmemloupe-place.so", path);
    return !*path || !strpbrk(*path, " :")
               ? error
               : error_new("%s cannot be preloaded from a path with a blank or a colon", *path);
}

static struct excerpt whole(const char *text)
{
    return (struct excerpt){ text ? text : "", text ? strlen(text) : 0 };
}

void session_configure(struct session *session, const struct supervisor_config *config)
{
    session->sample_interval = config->sample_interval;
    session->file_view = session_file_view();
    session->heap_limit = config->limits.heap;
    session->heap = config->heap_settings ? *config->heap_settings : HEAP_SETTINGS_DEFAULT;
    session->skip_programs = whole(config->skip_programs);
    session->skip_arguments = whole(config->skip_arguments);
    session->vendors = whole(config->vendors);
    session->hooks = whole(config->hooks);
    session->flags =
        (config->gpu_timing ? SESSION_GPU_TIMING : 0) | (config->valgrind_mode ? SESSION_VALGRIND_MODE : 0) |
        (config->python == PYTHON_OFF || config->valgrind_mode ? SESSION_PYTHON_OFF : 0) |
        (config->python == PYTHON_ALL ? SESSION_PYTHON_C_FRAMES : 0) |
        (config->skip_scan ? SESSION_SKIP_SCAN : 0) |
        (config->skip_libc_release ? SESSION_SKIP_LIBC_RELEASE : 0) |
        (config->skip_cxx_release ? SESSION_SKIP_CXX_RELEASE : 0) |
        (config->skip_exec ? SESSION_SKIP_EXEC : 0) |
        (config->callbacks.faulted ? SESSION_WAITS_AT_BAD_CALL : 0) |
        (config->checks_heap ? SESSION_CHECK_HEAP : 0) | (config->guards_starts ? SESSION_GUARD_STARTS : 0) |
        (config->track_descriptors ? SESSION_TRACK_DESCRIPTORS : 0) | (config->detail ? SESSION_DETAIL : 0) |
        (config->owners == OWNERS_NONE ? SESSION_NO_OWNERS : 0) |
        (config->owners == OWNERS_AT_END ? SESSION_OWNERS_AT_END : 0) |
        (config->owners == OWNERS_AT_PEAK ? SESSION_OWNERS_AT_PEAK : 0) |
        (config->trace ? SESSION_TRACE : 0) | (config->measures_usage ? SESSION_KEPT : 0);
}

/* Only the injector can tell whether it will succeed, and it says so if not. */
static void choose_injector(struct launch *launch, const struct supervisor_config *config)
{
    /* Each of these needs a library that only a loader can bring. */
    bool needs_loader = config->heat || config->serves_plan || getenv("MEMLOUPE_RUNTIME");
    if (launch->runtime && remote_is_supported() && !needs_loader)
        error_free(supervisor_find_library("memloupe-inject", &launch->injector));
    struct excerpt injector = launch->session.injector = whole(launch->injector);
    launch->is_injected = obstacle_allows_injection(launch->obstacle) &&
                          inspect_allows_injector(launch->path, environ, injector.start, injector.length);
    launch->obstacle = launch->is_injected ? OBSTACLE_NONE : launch->obstacle;
}

static struct error *prepare(struct launch *launch, const struct supervisor_config *config,
                             struct run_outcome *outcome)
{
    *launch = (struct launch){ .runtime_descriptor = -1, .failure_pipe = { -1, -1 } };
    *outcome = (struct run_outcome){ 0 };
    struct error *error = supervisor_find_program(config->command[0], &launch->path);
    if (error) {
        outcome->exec_error = error_number(error);
        return error;
    }
    if (!config->no_heap && ((error = find_runtime(config, &launch->runtime)) ||
                             (error = listener_open(&launch->listener, &launch->session))))
        return error;
    if (config->serves_plan && (error = find_placement_library(&launch->placement_library)))
        return error;
    launch->heat = config->heat ? heat_setup_encode(config->heat) : NULL;
    launch->session.heat = whole(launch->heat);
    if (pipe2(launch->failure_pipe, O_CLOEXEC) != 0)
        return error_errno(errno, "cannot make a pipe");
    if (launch->runtime && strpbrk(launch->runtime, " :"))
        launch->runtime_descriptor = open(launch->runtime, O_RDONLY | O_CLOEXEC);
    launch->obstacle =
        config->no_heap ? OBSTACLE_UNWANTED : inspect_program(launch->path, config->command, environ);
    session_configure(&launch->session, config);
    choose_injector(launch, config);
    return config->measures_usage
               ? keeper_new(&config->limits, config->no_heap ? NULL : &launch->session, &launch->keeper)
               : NULL;
}

/* Returns only on failure, with its errno, which has also gone down the pipe. */
static int become_program(struct launch *launch, char *const *command, int supervisor)
{
    /* LD_PRELOAD cannot hold a blank or a colon, so such a path is reached through the supervisor's
     * descriptor. */
    SCOPED(drop_memory) char *alias = xasprintf("/proc/%d/fd/%d", supervisor, launch->runtime_descriptor);
    SCOPED(drop_memory)
    char *libraries = xasprintf(
        "%s%s%s", launch->runtime_descriptor >= 0 || !launch->runtime ? alias : launch->runtime,
        launch->placement_library ? ":" : "", launch->placement_library ? launch->placement_library : "");
    launch->session.libraries = whole(libraries);
    SCOPED(drop_memory) void *room = xmalloc(environment_room(environ, &launch->session));
    struct command_line line = { launch->path, command,
                                 obstacle_allows_preload(launch->obstacle)
                                     ? environment_inject(environ, &launch->session, room)
                                     : environ };
    struct excerpt injector = launch->session.injector;
    SCOPED(drop_memory)
    void *more_room = launch->is_injected ? xmalloc(injector_room(line, injector.length)) : NULL;
    if (more_room)
        line = injector_wrap(line, injector.start, injector.length, more_room);
    execvpe(line.path, line.arguments, line.environment);
    int failure = errno;
    (void)!write(launch->failure_pipe[1], &failure, sizeof failure);
    return failure;
}

static int await_exec(struct launch *launch)
{
    close(launch->failure_pipe[1]);
    launch->failure_pipe[1] = -1;
    int failure = 0;
    return TEMP_FAILURE_RETRY(read(launch->failure_pipe[0], &failure, sizeof failure)) == sizeof failure
               ? failure
               : 0;
}

static struct error *exec_failure(const struct launch *launch, int failure, struct run_outcome *outcome)
{
    outcome->exec_error = failure;
    /* The program itself was there a moment ago. */
    return error_errno(failure,
                       failure == ENOENT ? "cannot run the interpreter or loader of %s" : "cannot run %s",
                       launch->path);
}

void supervise_tree(struct tree *tree, struct listener *listener, struct relay *relay, struct keeper *keeper,
                    const struct steward *steward)
{
    /* Each living process takes a descriptor or two. The program has the caller's limit already. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
    library_files_expect_from(tree->run.libraries, listener);
    graph_files_expect_from(tree->run.graphs, listener);
    checkpoint_prepare(tree);
    loop_run(tree, listener, relay, keeper, steward);
    listener_close(listener);
}

static struct error *supervise(struct launch *launch, struct tree *tree, int root, struct relay *relay,
                               struct run_outcome *outcome)
{
    outcome->started = true;
    if (!tree->root_pid)
        tree_expect_root(tree, root, launch->path, launch->obstacle);
    supervise_tree(tree, &launch->listener, relay, launch->keeper, NULL);
    outcome->wait_status = tree->root_status;
    struct recording *recording = tree->run.recording;
    struct error *error = launch->keeper ? keeper_finish(launch->keeper, recording) : NULL;
    tree_finish(tree);
    return error ? error : recording_error(recording);
}

_Noreturn static void be_child(void *context)
{
    struct launch *launch = context;
    relay_restore(launch->relay);
    become_program(launch, launch->command, launch->supervisor);
    _exit(127);
}

/* Returns its pid, or -1 with errno set. */
static int start_child(struct launch *launch, char *const *command, const struct relay *relay)
{
    launch->command = command;
    launch->relay = relay;
    launch->supervisor = getpid();
    if (launch->keeper)
        return keeper_start(launch->keeper, be_child, launch);
    int child = fork();
    if (child == 0)
        be_child(launch);
    return child;
}

struct error *supervisor_run(const struct supervisor_config *config, struct recording *recording,
                             struct run_outcome *outcome)
{
    struct relay relay;
    struct error *error = relay_open(&relay);
    if (error) {
        *outcome = (struct run_outcome){ 0 };
        return error;
    }
    SCOPED(drop_launch) struct launch launch;
    error = prepare(&launch, config, outcome);
    struct tree tree;
    tree_start(&tree, config, recording, ledger_now());
    launch.session.opening = config->after ? tree.run.started + config->after : 0;
    int child = error ? -1 : start_child(&launch, config->command, &relay);
    int failure = child < 0 ? errno : await_exec(&launch);
    if (!error && failure)
        error = child < 0 ? error_errno(failure, "cannot start a process")
                          : exec_failure(&launch, failure, outcome);
    if (error) {
        if (child > 0 && !launch.keeper)
            waitpid(child, NULL, 0);
        tree_finish(&tree);
    } else {
        descriptors_drop_inherited(config->outputs, COUNT_OF(config->outputs));
        error = supervise(&launch, &tree, child, &relay, outcome);
    }
    relay_close(&relay);
    return error;
}

struct error *supervisor_exec(const struct supervisor_config *config, struct recording *recording,
                              struct run_outcome *outcome)
{
    SCOPED(drop_launch) struct launch launch;
    struct error *error = prepare(&launch, config, outcome);
    if (error)
        return error;
    int root = getpid();
    uint64_t started = ledger_now();
    /* Nothing makes an untracked program wait for us at its end, so its log is written before it starts. */
    int logged[2] = { -1, -1 };
    if (launch.obstacle && pipe2(logged, O_CLOEXEC) != 0)
        return error_errno(errno, "cannot make a pipe");
    int supervisor = detach_copy();
    if (supervisor != 0) {
        close_descriptor(&logged[1]);
        if (launch.obstacle)
            (void)!TEMP_FAILURE_RETRY(read(logged[0], &(char){ 0 }, 1));
        close_descriptor(&logged[0]);
        if (supervisor < 0)
            return error_errno(EAGAIN, "cannot start a process");
        return exec_failure(&launch, become_program(&launch, config->command, supervisor), outcome);
    }

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    descriptors_drop_inherited(config->outputs, COUNT_OF(config->outputs));
    struct tree tree;
    tree_start(&tree, config, recording, started);
    if (launch.obstacle)
        tree_report_untracked_root(&tree, root, launch.path, launch.obstacle);
    close_descriptor(&logged[0]);
    close_descriptor(&logged[1]);
    if (await_exec(&launch)) {
        listener_close(&launch.listener);
        _exit(0);
    }
    return supervise(&launch, &tree, root, NULL, outcome);
}
