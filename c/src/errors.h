/* Errors and their exact messages (E1 to E9). Nothing here allocates, and `error` may be NULL. */
#ifndef WKFLOW_ERRORS_H
#define WKFLOW_ERRORS_H

#include "address.h"

/* The error for a call error, for an answer that is not a 200, or for a 200 without a frame. */
void wk_error_of_answer(wk_workflow_error *error, wk_address address,
                        const wk_workflow_answer *answer);

/* The error for a transport that cannot be opened. */
void wk_error_of_setting(wk_workflow_error *error, const char *message);

#endif
