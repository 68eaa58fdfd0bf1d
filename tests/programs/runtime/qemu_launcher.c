/* Runs an AArch64 program under qemu-user. Built statically, so that LD_PRELOAD reaches the guest without
 * being loaded on the way. QEMU, the emulator's path and options, is defined on the command line. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    char *command[256] = { QEMU };
    int used = 0;
    while (command[used])
        used++;
    static char preload[8192];
    if (getenv("LD_PRELOAD")) {
        snprintf(preload, sizeof preload, "LD_PRELOAD=%s", getenv("LD_PRELOAD"));
        unsetenv("LD_PRELOAD");
        command[used++] = "-E";
        command[used++] = preload;
    }
    for (int i = 1; i < count && used < 255; i++)
        command[used++] = arguments[i];
    execv(command[0], command);
    perror(command[0]);
    return 127;
}
