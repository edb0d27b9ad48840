#include "interrupt.h"

#include "clock.h"

/* Built-ins, because C++ could not include a header that declares the flag _Atomic. */
void wk_workflow_interrupt(wk_workflow_interrupter *interrupter) {
    __atomic_store_n(&interrupter->reserved, 1, __ATOMIC_RELEASE);
}

bool wk_workflow_is_interrupted(const wk_workflow_interrupter *interrupter) {
    return interrupter && __atomic_load_n(&interrupter->reserved, __ATOMIC_ACQUIRE);
}

void wk_pause(uint64_t duration_us, const wk_workflow_interrupter *interrupter) {
    uint64_t slice_us = interrupter ? 1000 * WK_INTERRUPT_CHECK_MS : UINT64_MAX;
    while (duration_us > 0 && !wk_workflow_is_interrupted(interrupter)) {
        uint64_t sleep_us = wk_min(duration_us, slice_us);
        wk_clock_sleep_us(sleep_us);
        duration_us -= sleep_us;
    }
}
