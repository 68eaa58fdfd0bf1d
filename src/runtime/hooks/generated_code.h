/* The calls by which a JIT gives the unwind tables of its code to libgcc. */
#pragma once

#include "runtime/core/support.h"

enum registration_form {
    REGISTER,
    REGISTER_INFO,
    REGISTER_BASES,
    DEREGISTER,
    DEREGISTER_INFO,
    DEREGISTER_BASES,
    REGISTRATION_FORMS
};

struct unwinder {
    void *next[REGISTRATION_FORMS];
    bool takes_one_entry; /* As LLVM's libunwind does, where libgcc takes a whole table. */
};

INTERNAL struct unwinder unwinder;
