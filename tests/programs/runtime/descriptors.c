/* Leaves descriptors open in many ways, and prints the number of each and the function that opened it. */
#include "scenario.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>

static void *volatile streams[2];

static void print(int number, const char *function)
{
    CHECK(number > 2);
    printf("%d %s\n", number, function);
}

SCENARIO(open_many)
{
    int pair[2];
    struct stat status;
    print(open("created", O_CREAT | O_WRONLY, 0400), "open");
    CHECK(stat("created", &status) == 0 && (status.st_mode & 0777) == 0400);
    CHECK(open("missing", O_RDONLY) < 0 && errno == ENOENT);
    print(fileno(streams[0] = fopen("/dev/null", "r")), "fopen");
    print(dirfd(streams[1] = opendir(".")), "opendir");
    print(socket(AF_UNIX, SOCK_STREAM, 0), "socket");
    print(eventfd(0, 0), "eventfd");
    print(dup2(0, 200), "dup");
    CHECK(pipe(pair) == 0 && close(pair[0]) == 0);
    print(pair[1], "pipe");
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0 && close(pair[0]) == 0);
    print(pair[1], "socketpair");
    print(fcntl(0, F_DUPFD, 300), "fcntl");
    fclose(fopen("/dev/null", "r"));
}

MAIN
