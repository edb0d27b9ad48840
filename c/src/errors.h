/* Errors and their exact messages (E1 to E9). Nothing here allocates, and `error` may be NULL. */
#ifndef WKFLOW_ERRORS_H
#define WKFLOW_ERRORS_H

#include "address.h"

/* What was asked. The last two are routes of our own (X), which a class may not have. */
typedef enum { WK_STATUS_ROUTE, WK_EVENT_ROUTE, WK_KEYED_EVENT_ROUTE, WK_PROGRESS_ROUTE } wk_route;

/* The error for a call error, for an answer that is not a 200, or for a 200 without a frame. */
void wk_error_of_answer(wk_workflow_error *error, wk_address address, wk_route route,
                        const wk_workflow_answer *answer);

/* The error for a result whose wait ended with this status, which is not completed (W4). */
void wk_error_of_result(wk_workflow_error *error, wk_address address,
                        const wk_workflow_status *status);

/* The error for a transport that cannot be opened. */
void wk_error_of_setting(wk_workflow_error *error, const char *message);

#endif
