#include "runtime/core/loans.h"

#include "freestanding/kernel.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/pages.h"

enum { NOBODY = 0, WILL_RETURN_IT = -1, SMALLEST_LOAN = 2048 };

struct loan {
    struct loan *next;
    size_t size;
    _Atomic int holder; /* One of the above, or the pid of a vfork child. */
    _Alignas(16) char memory[];
};

/* It only grows, and needs no lock: a vfork child that is killed must not leave one held. */
static struct loan *_Atomic loans;

static struct loan *add_loan(size_t size, int holder)
{
    size_t whole = SMALLEST_LOAN;
    while (whole < sizeof(struct loan) + size)
        whole *= 2;
    struct loan *loan = pages_take(whole);
    if (!loan)
        return NULL;
    loan->size = whole - sizeof *loan;
    loan->holder = holder;
    loan->next = loans;
    while (!atomic_compare_exchange_weak(&loans, &loan->next, loan))
        continue;
    return loan;
}

static bool is_gone(int pid)
{
    return pid > 0 && syscall(SYS_tgkill, pid, pid, 0) != 0 && errno == ESRCH;
}

void *loan_take(size_t size)
{
    KEEP_ERRNO;
    int pid = kernel_pid();
    /* A child in a new pid namespace has no parent there, and other numbers for all processes. */
    bool knows_pids = pid == ledger.pid || getppid() != 0;
    int self = pid != ledger.pid && knows_pids ? pid : WILL_RETURN_IT;
    for (struct loan *loan = loans; loan; loan = loan->next) {
        int holder = loan->holder;
        bool fits = loan->size >= size && loan->size <= 2 * size + SMALLEST_LOAN;
        if (fits && (holder == NOBODY || (knows_pids && is_gone(holder))) &&
            atomic_compare_exchange_strong(&loan->holder, &holder, self))
            return loan->memory;
    }
    struct loan *loan = add_loan(size, self);
    return loan ? loan->memory : NULL;
}

void loan_return(void *memory)
{
    if (memory)
        ((struct loan *)((char *)memory - offsetof(struct loan, memory)))->holder = NOBODY;
}
