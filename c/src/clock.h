/* Monotonic time. Tests link a clock of their own in place of clock.c. */
#ifndef WKFLOW_CLOCK_H
#define WKFLOW_CLOCK_H

#include "internal.h"

uint64_t wk_clock_now_us(void);

/* Signals do not cut it short. */
void wk_clock_sleep_us(uint64_t duration_us);

static inline uint64_t wk_min(uint64_t a, uint64_t b) { return a < b ? a : b; }

/* The time `timeout_ms` from now. It saturates, at a deadline that never comes. */
static inline uint64_t wk_deadline_us(uint64_t timeout_ms) {
    uint64_t now_us = wk_clock_now_us();
    return now_us + 1000 * wk_min(timeout_ms, (UINT64_MAX - now_us) / 1000);
}

static inline uint64_t wk_left_us(uint64_t deadline_us) {
    return deadline_us - wk_min(wk_clock_now_us(), deadline_us);
}

/* Rounded up, so that it is never 0 and a timeout of this length does not end early. */
static inline uint64_t wk_left_ms(uint64_t deadline_us) {
    return wk_left_us(deadline_us) / 1000 + 1;
}

#endif
