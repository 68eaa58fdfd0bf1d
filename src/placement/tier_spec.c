#include "placement/tier_spec.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool parse_number(const char *text, uint64_t *number)
{
    char *end;
    *number = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    return isdigit((unsigned char)*text) && !*end;
}

const char *tier_spec_parse(struct tier_spec *spec, const char *text)
{
    *spec = (struct tier_spec){ .kind = TIER_FILE };
    if (strcasecmp(text, "hugepages") == 0) {
        spec->kind = TIER_HUGE_PAGES;
        return NULL;
    }
    if (strncasecmp(text, "numa:", strlen("numa:")) == 0) {
        spec->kind = TIER_NUMA;
        return parse_number(text + strlen("numa:"), &spec->number) && spec->number < 1024
                   ? NULL
                   : "the node is not a number";
    }
    if (strncasecmp(text, "file:", strlen("file:")) == 0)
        text += strlen("file:");
    else if (*text != '/')
        return "it is not file:PATH[@OFFSET], numa:NODE or hugepages";
    const char *at = strrchr(text, '@');
    size_t length = at && parse_number(at + 1, &spec->number) ? (size_t)(at - text) : strlen(text);
    spec->number = text[length] ? spec->number : 0;
    if (!length || length >= sizeof spec->path)
        return "the path is empty or too long";
    memcpy(spec->path, text, length);
    return spec->number % (uint64_t)getpagesize() ? "the offset is not a multiple of the page size" : NULL;
}

static bool huge_pages_are_on(void)
{
    char setting[64] = "";
    int file = open("/sys/kernel/mm/transparent_hugepage/enabled", O_RDONLY | O_CLOEXEC);
    bool are_on = file >= 0 && read(file, setting, sizeof setting - 1) > 0 && !strstr(setting, "[never]");
    if (file >= 0)
        close(file);
    return are_on;
}

const char *tier_spec_check(const struct tier_spec *spec, uint64_t size)
{
    if (spec->kind == TIER_HUGE_PAGES)
        return huge_pages_are_on() ? NULL : "transparent huge pages are switched off";
    if (spec->kind == TIER_NUMA) {
        char path[64];
        snprintf(path, sizeof path, "/sys/devices/system/node/node%u", (unsigned)spec->number);
        return access(path, F_OK) == 0 ? NULL : "there is no such NUMA node";
    }
    struct stat status;
    if (stat(spec->path, &status) != 0 || access(spec->path, R_OK | W_OK) != 0)
        return strerror(errno);
    if (!S_ISREG(status.st_mode) && !S_ISCHR(status.st_mode) && !S_ISBLK(status.st_mode))
        return "it is neither a file nor a device";
    return S_ISREG(status.st_mode) && (uint64_t)status.st_size < spec->number + size
               ? "the file is smaller than the plan's budget"
               : NULL;
}
