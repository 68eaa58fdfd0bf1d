/* Linked so that frame_plugin.c lies between its code and the section .far. */
#include "scenario.h"

void call_back(void (*function)(void));

__attribute__((section(".far"))) char far_data[16] = "far";

KEEP static void leak(void)
{
    lose(1001);
    sink = NULL;
}

int main(void)
{
    CHECK((char *)leak < (char *)call_back && (char *)call_back < far_data);
    call_back(leak);
    return 0;
}
