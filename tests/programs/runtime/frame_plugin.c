/* Builds with different FRAME sizes have the same addresses, and other unwind rules at them. */
void call_back(void (*function)(void))
{
    volatile char local[FRAME];
    local[0] = 0;
    function();
    local[0] = 1;
}
