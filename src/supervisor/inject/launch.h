/* The work of memloupe-inject; see launch/injector.h. */
#pragma once

struct error;

/* Becomes the program that the arguments name, with the runtime in it if that can be done. If not, the
 * supervisor is told why, and the program runs as it would alone. Returns only if exec fails. */
struct error *injector_become_program(char **arguments, char **environment);
