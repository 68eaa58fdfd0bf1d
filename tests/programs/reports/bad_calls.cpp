// Makes the bad calls whose letters are in its argument. Build with -O0 -w.
#include <cstdio>
#include <cstdlib>
#include <sys/wait.h>
#include <unistd.h>

char table[64];

static void free_twice()
{
    void *block = malloc(10);
    free(block);
    for (int i = 0; i < 2; i++)
        free(block);
}

static void free_inside()
{
    char *block = static_cast<char *>(malloc(100));
    free(block + 16);
    free(block);
}

static void free_global()
{
    free(table + 8);
}

static void mismatch()
{
    free(new int);
}

static void negative_size()
{
    free(malloc(-3));
}

static void fork_and_report()
{
    int status;
    if (fork() == 0)
        exit(0);
    wait(&status);
    printf("child %d\n", WEXITSTATUS(status));
}

int main(int, char **arguments)
{
    for (const char *letter = arguments[1]; *letter; letter++) {
        switch (*letter) {
        case 'd': free_twice(); break;
        case 'i': free_inside(); break;
        case 'g': free_global(); break;
        case 'm': mismatch(); break;
        case 's': negative_size(); break;
        case 'f': fork_and_report(); break;
        case 'x': execl("/bin/true", "true", nullptr);
        }
    }
    puts("survived");
}
