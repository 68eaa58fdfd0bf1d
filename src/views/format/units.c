#include "views/format/units.h"

#include "base/memory.h"
#include "base/text.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

struct figure format_count(uint64_t count)
{
    if (count < 1000)
        return figure_of("%" PRIu64, count);
    return figure_of("%.40s,%03" PRIu64, format_count(count / 1000).text, count % 1000);
}

struct figure format_counted(uint64_t count, const char *noun)
{
    const char *plural = text_ends_with(noun, "s") ? "es" : "s";
    return figure_of("%.30s %s%s", format_count(count).text, noun, count == 1 ? "" : plural);
}

struct figure format_size(uint64_t bytes)
{
    static const char *const units[] = { "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
    if (bytes < 10000)
        return figure_of("%.30s B", format_count(bytes).text);
    double size = (double)bytes / 1024;
    size_t unit = 0;
    for (; size >= 999.95 && unit + 1 < COUNT_OF(units); unit++)
        size /= 1024;
    return figure_of("%.1f %s", size, units[unit]);
}

struct figure format_duration(uint64_t nanoseconds)
{
    uint64_t milliseconds = (nanoseconds + 500000) / 1000000;
    uint64_t seconds = milliseconds / 1000;
    if (!seconds)
        return figure_of("%" PRIu64 " ms", milliseconds);
    if (seconds < 100)
        return figure_of("%.1f s", (double)milliseconds / 1000);
    if (seconds < 3600)
        return figure_of("%" PRIu64 " min %" PRIu64 " s", seconds / 60, seconds % 60);
    return figure_of("%" PRIu64 " h %" PRIu64 " min", seconds / 3600, seconds / 60 % 60);
}

struct figure format_share(uint64_t part, uint64_t whole)
{
    double percent = whole ? 100 * (double)part / (double)whole : 0;
    return part && percent < 1 ? figure_of("<1%%") : figure_of("%.0f%%", percent);
}

struct figure format_signal(int number)
{
#define NAMED(signal) [signal] = #signal
    static const char *const names[] = {
        NAMED(SIGHUP),  NAMED(SIGINT),  NAMED(SIGQUIT), NAMED(SIGILL),    NAMED(SIGTRAP), NAMED(SIGABRT),
        NAMED(SIGBUS),  NAMED(SIGFPE),  NAMED(SIGKILL), NAMED(SIGUSR1),   NAMED(SIGSEGV), NAMED(SIGUSR2),
        NAMED(SIGPIPE), NAMED(SIGALRM), NAMED(SIGTERM), NAMED(SIGXCPU),   NAMED(SIGXFSZ), NAMED(SIGSYS),
        NAMED(SIGPROF), NAMED(SIGPWR),  NAMED(SIGIO),   NAMED(SIGVTALRM),
    };
    if (number > 0 && (size_t)number < COUNT_OF(names) && names[number])
        return figure_of("%s", names[number]);
    return figure_of("signal %d", number);
}

struct figure format_interval(uint64_t nanoseconds)
{
    static const char *const units[] = { "ns", "us", "ms", "s" };
    double value = (double)nanoseconds;
    size_t unit = 0;
    for (; value >= 999.5 && unit < COUNT_OF(units) - 1; unit++)
        value /= 1000;
    return figure_of(value < 1000 ? "%.3g %s" : "%.0f %s", value, units[unit]);
}
