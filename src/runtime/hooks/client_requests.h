/* Valgrind's client requests. A program makes one with a fixed sequence of instructions that does nothing,
 * and install/client_requests.c turns each of those into a call of this handler. */
#pragma once

#include "arch/arch.h"

arch_request_handler client_request_serve;
