#include "clock.h"

#include <errno.h>
#include <time.h>

#define US_PER_S 1000000

uint64_t wk_clock_now_us(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * US_PER_S + (uint64_t)now.tv_nsec / 1000;
}

void wk_clock_sleep_us(uint64_t duration_us) {
    struct timespec left = {.tv_sec = (time_t)wk_min(duration_us / US_PER_S, INT32_MAX),
                            .tv_nsec = (long)(duration_us % US_PER_S * 1000)};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}
