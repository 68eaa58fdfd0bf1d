#include "supervisor/descriptors.h"

#include "base/scoped.h"
#include "base/vector.h"
#include "supervisor/proc.h"

#include <fcntl.h>
#include <sys/stat.h>

void descriptors_close_all_but(const int *kept, size_t count)
{
    SCOPED(drop_vector) struct number_list open = proc_list_descriptors("self");
    VECTOR_EACH (number, &open) {
        bool is_kept = false;
        for (size_t i = 0; i < count; i++)
            is_kept |= kept[i] == *number;
        if (!is_kept)
            close(*number);
    }
}

void descriptors_blank(int number)
{
    SCOPED(close_descriptor) int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null < 0 || dup2(null, number) < 0)
        close(number);
}

static bool is_output(int number, const char *const *outputs, size_t count)
{
    struct stat held, named;
    for (size_t i = 0; i < count; i++)
        if (outputs[i] && stat(outputs[i], &named) == 0 && fstat(number, &held) == 0 &&
            held.st_dev == named.st_dev && held.st_ino == named.st_ino)
            return true;
    return false;
}

void descriptors_drop_inherited(const char *const *outputs, size_t count)
{
    SCOPED(drop_vector) struct number_list open = proc_list_descriptors("self");
    VECTOR_EACH (number, &open) {
        /* All that memloupe has opened itself are close-on-exec. */
        if (*number == STDERR_FILENO || fcntl(*number, F_GETFD) != 0 || is_output(*number, outputs, count))
            continue;
        if (*number < STDERR_FILENO)
            descriptors_blank(*number);
        else
            close(*number);
    }
}
