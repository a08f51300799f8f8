/* Failures that no caller checks for, such as a lack of memory. The program ends on one. A library
 * may not, so each of its calls sets a trap. */
#ifndef DROVER_BASE_FATAL_H
#define DROVER_BASE_FATAL_H

#include "base/error.h"

#include <setjmp.h>

/* The jump skips the releases of the functions that it leaves, and may leave their data half made.
 */
struct fatal_trap {
    jmp_buf back;
    struct error *err; /* gets the failure */
};

/* For the calling thread. NULL takes it away. */
void fatal_set_trap(struct fatal_trap *trap);
/* Jumps to the thread's trap. With none, prints the message and ends the process. */
_Noreturn void fatal(enum fault fault, int exit_status, const char *message);

#endif
