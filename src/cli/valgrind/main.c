/* CTest recognises Valgrind by the name of the file, so Valgrind mode is also a program of its own. */
#include "cli/valgrind/mode.h"

int main(int count, char **arguments)
{
    return count > 0 ? valgrind_main(arguments) : 1;
}
