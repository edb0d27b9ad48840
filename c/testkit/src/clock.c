#include "control.h"

#include <inttypes.h>
#include <stdio.h>

bool wk_test_now(wk_test_runner *runner, uint64_t *now) {
    json_t *clock = wk_test_ask_(runner, "GET", "/clock", NULL);
    if (!clock)
        return false;
    *now = (uint64_t)json_integer_value(json_object_get(clock, "now"));
    json_decref(clock);
    return true;
}

bool wk_test_advance(wk_test_runner *runner, uint64_t ms) {
    char request[sizeof "{\"ms\":18446744073709551615}"];
    snprintf(request, sizeof request, "{\"ms\":%" PRIu64 "}", ms);
    return wk_test_control(runner, "POST", "/clock/advance", request, NULL);
}

bool wk_test_advance_to_next(wk_test_runner *runner, bool *moved) {
    json_t *clock = wk_test_ask_(runner, "POST", "/clock/next", "{}");
    if (!clock)
        return false;
    if (moved)
        *moved = json_is_true(json_object_get(clock, "moved"));
    json_decref(clock);
    return true;
}
