#include "cli/job.h"

#include "base/scoped.h"
#include "base/text.h"
#include "recording/reader.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

static bool number_in(const char *variable, uint32_t *number)
{
    const char *text = getenv(variable);
    char *end;
    unsigned long value = text && isdigit((unsigned char)*text) ? strtoul(text, &end, 10) : ULONG_MAX;
    *number = (uint32_t)value;
    return value <= INT_MAX && !*end;
}

bool job_rank(uint32_t *rank)
{
    /* An MPI's own come first: under Slurm, its launcher is one task for each node. A batch script has a task
     * number too, but no step. */
    static const char *const variables[][2] = { { "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE" },
                                                { "PMI_RANK", "PMI_SIZE" },
                                                { "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE" },
                                                { "SLURM_PROCID", "SLURM_STEP_NUM_TASKS" } };
    uint32_t size;
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (number_in(variables[i][0], rank) && number_in(variables[i][1], &size))
            return size > 1;
    return number_in("PMIX_RANK", rank) ||
           (number_in("SLURM_PROCID", rank) && number_in("SLURM_NTASKS", &size) && size > 1 &&
            (*rank || getenv("SLURM_STEP_ID")));
}

char *job_path(const char *path)
{
    uint32_t rank = 0;
    bool is_rank = job_rank(&rank);
    const char *marker = strstr(path, "%r");
    if (marker)
        return xasprintf("%.*s%u%s", (int)(marker - path), path, is_rank ? rank : 0, marker + strlen("%r"));
    struct stat status;
    if (!is_rank || text_starts_with(path, "/dev/std") || text_starts_with(path, "/dev/fd/") ||
        (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return xstrdup(path);
    const char *suffix = strrchr(text_file_name(path), '.');
    suffix = suffix ? suffix : path + strlen(path);
    return xasprintf("%.*s.rank%u%s", (int)(suffix - path), path, rank, suffix);
}

void job_note_rank(struct recording *recording)
{
    uint32_t rank;
    if (!job_rank(&rank))
        return;
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    struct process_record process;
    SCOPED(drop_cursor) struct record_cursor *processes = RECORDING_READ(recording, &process, EVERY_OWNER);
    while (cursor_next(processes))
        RECORDING_ADD(recording, &(struct rank_record){ process.id, rank, host });
}
