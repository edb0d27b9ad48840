/* An interrupter is a flag that is looked at, so that it needs no descriptor, lock or clean-up. */
#ifndef WKFLOW_INTERRUPT_H
#define WKFLOW_INTERRUPT_H

#include "internal.h"

#define WK_INTERRUPT_CHECK_MS 20

/* Sleeps, but not past an interruption. */
void wk_pause(uint64_t duration_us, const wk_workflow_interrupter *interrupter);

#endif
