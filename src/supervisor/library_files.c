#include "supervisor/library_files.h"

#include "base/scoped.h"
#include "freestanding/kernel.h"
#include "freestanding/text.h"
#include "supervisor/listener.h"

#include <limits.h>
#include <sys/stat.h>

/* At most this many files, and one in so many of our descriptors. */
enum { FILE_LIMIT = 1024, DESCRIPTORS_PER_FILE = 8 };

struct library_file {
    struct library_load load;
    int descriptor;
    bool image_has_ended;
};

struct library_files {
    struct listener *listener;
    VECTOR(struct library_file) list; /* Oldest first. */
};

struct library_files *library_files_new(void)
{
    return xcalloc(1, sizeof(struct library_files));
}

void library_files_expect_from(struct library_files *files, struct listener *listener)
{
    files->listener = listener;
}

void library_files_free(struct library_files *files)
{
    VECTOR_EACH (file, &files->list)
        close(file->descriptor);
    free(files->list.items);
    free(files);
}

static void remove_file(struct library_files *files, struct library_file *file)
{
    close(file->descriptor);
    files->list.count--;
    memmove(file, file + 1, (size_t)(files->list.items + files->list.count - file) * sizeof *file);
}

/* The last to be loaded at this bias, by this position in the log and this time. */
static struct library_file *latest(const struct library_files *files, struct library_load by)
{
    for (size_t i = files->list.count; i--;) {
        const struct library_load *load = &files->list.items[i].load;
        if (load->image == by.image && load->bias == by.bias && load->position <= by.position &&
            load->time <= by.time)
            return &files->list.items[i];
    }
    return NULL;
}

static bool is_same_file(int descriptor, const struct stat *other)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 && status.st_dev == other->st_dev &&
           status.st_ino == other->st_ino;
}

static void read_path(int descriptor, char path[PATH_MAX])
{
    SCOPED(drop_memory) char *link = xasprintf("/proc/self/fd/%d", descriptor);
    kernel_read_link(link, path, PATH_MAX);
}

static struct library_file *least_needed(const struct library_files *files)
{
    VECTOR_EACH (file, &files->list)
        if (file->image_has_ended)
            return file;
    VECTOR_EACH (file, &files->list) {
        char path[PATH_MAX];
        struct stat by_name;
        read_path(file->descriptor, path);
        if (stat(path, &by_name) == 0 && is_same_file(file->descriptor, &by_name))
            return file;
    }
    return files->list.items;
}

void library_files_take(struct library_files *files, struct delivery *delivery)
{
    struct stat status;
    if (!delivery->has_token || fstat(delivery->descriptors[0], &status) != 0)
        return;
    const struct library_file *before = latest(files, delivery->message.library);
    if (before && is_same_file(before->descriptor, &status))
        return;
    if (files->list.count >= FILE_LIMIT ||
        files->list.count * DESCRIPTORS_PER_FILE >= (size_t)getdtablesize())
        remove_file(files, least_needed(files));
    VECTOR_PUSH(&files->list,
                (struct library_file){ delivery->message.library, delivery->descriptors[0], false });
    delivery->descriptors[0] = -1;
}

static void take_delivery(void *files, struct delivery *delivery)
{
    library_files_take(files, delivery);
}

/* Either name may end in the kernel's " (deleted)". The folders differ after a chroot. */
static bool has_name(int descriptor, const char *path)
{
    char own[PATH_MAX];
    read_path(descriptor, own);
    const char *name = text_file_name(own);
    /* Without /proc/self/map_files, the process knows only the name that it gave to the loader. */
    return text_starts_with(name, text_file_name(path)) || access(path, F_OK) != 0 ||
           text_starts_with(path, "/proc/");
}

int library_files_find(struct library_files *files, const struct process_image *image, uint64_t bias,
                       const char *path)
{
    /* It was sent before the record was logged, but may still be in the socket. */
    if (files->listener)
        listener_receive_files(files->listener, MESSAGE_LIBRARY, take_delivery, files);
    struct library_load by = { image->ledger_id, bias, image->view.position - 1, UINT64_MAX };
    const struct library_file *file = latest(files, by);
    for (; !file && image->forked_from; image = image->forked_from)
        file = latest(files, (struct library_load){ image->forked_from->ledger_id, bias, UINT64_MAX,
                                                    image->run->started + image->record.started });
    /* A library that could not be sent may have taken the place of one that was. */
    return file && has_name(file->descriptor, path) ? file->descriptor : -1;
}

void library_files_release(struct library_files *files, const struct process_image *image)
{
    for (size_t i = files->list.count; i--;) {
        struct library_file *file = &files->list.items[i];
        if (file->load.image == image->ledger_id && image->has_children)
            file->image_has_ended = true;
        else if (file->load.image == image->ledger_id)
            remove_file(files, file);
    }
}
