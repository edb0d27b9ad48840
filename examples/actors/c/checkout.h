/* The functions of checkout.wit. Each writes the order's state, or returns false with an error. */
#ifndef CHECKOUT_H
#define CHECKOUT_H

#include <wasmkeep.h>

bool checkout_place(wk_bytes id, wk_bytes input, wk_workflow_state *state,
                    wk_workflow_error *error);

bool checkout_approve(wk_bytes id, wk_workflow_state *state, wk_workflow_error *error);

#endif
