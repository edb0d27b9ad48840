/* What the kit's files share: one exchange with the control API, and the way to fail. */
#ifndef WKFLOW_TEST_CONTROL_H
#define WKFLOW_TEST_CONTROL_H

#include <jansson.h>
#include <wkflow/wasmkeep_test.h>

/* Records the reason and returns false, or prints it and exits, as the runner value asks. */
__attribute__((format(printf, 2, 3))) bool wk_test_fail_(wk_test_runner *runner, const char *format,
                                                         ...);

/* Gives the parsed answer, which the caller releases, or NULL after wk_test_fail_. */
json_t *wk_test_ask_(wk_test_runner *runner, const char *method, const char *path,
                     const char *request);

/* A new string, as printf would write it. A test cannot go on without memory, so that aborts. */
__attribute__((format(printf, 1, 2))) char *wk_test_format_(const char *format, ...);

/* Gives back an allocation, and aborts if it is NULL. */
void *wk_test_allocated_(void *block);

#endif
