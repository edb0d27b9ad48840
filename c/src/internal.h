/* What every source file includes first: the public header, and the settings of the build. */
#ifndef WKFLOW_INTERNAL_H
#define WKFLOW_INTERNAL_H

#ifndef _POSIX_C_SOURCE
#define _POSIX_C_SOURCE 200809L
#endif

#include "../include/wkflow/wasmkeep_workflow.h"

#if !defined(WK_WORKFLOW_NO_CURL) && !defined(__wasm32__)
#define WK_WITH_CURL
#endif

#define WK_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* A static library shows its internal functions to the linker, so they take the prefix too. */
#ifdef WK_WORKFLOW_PREFIX
#define wk_address_problem WK_WORKFLOW_SYMBOL(wk_address_problem)
#define wk_attempts_again WK_WORKFLOW_SYMBOL(wk_attempts_again)
#define wk_attempts_begin WK_WORKFLOW_SYMBOL(wk_attempts_begin)
#define wk_clock_now_us WK_WORKFLOW_SYMBOL(wk_clock_now_us)
#define wk_clock_sleep_us WK_WORKFLOW_SYMBOL(wk_clock_sleep_us)
#define wk_connection_free WK_WORKFLOW_SYMBOL(wk_connection_free)
#define wk_connection_is_stale WK_WORKFLOW_SYMBOL(wk_connection_is_stale)
#define wk_connection_new WK_WORKFLOW_SYMBOL(wk_connection_new)
#define wk_connection_send WK_WORKFLOW_SYMBOL(wk_connection_send)
#define wk_default_call WK_WORKFLOW_SYMBOL(wk_default_call)
#define wk_endpoint_find WK_WORKFLOW_SYMBOL(wk_endpoint_find)
#define wk_endpoint_free WK_WORKFLOW_SYMBOL(wk_endpoint_free)
#define wk_endpoint_url WK_WORKFLOW_SYMBOL(wk_endpoint_url)
#define wk_error_of_answer WK_WORKFLOW_SYMBOL(wk_error_of_answer)
#define wk_error_of_result WK_WORKFLOW_SYMBOL(wk_error_of_result)
#define wk_error_of_setting WK_WORKFLOW_SYMBOL(wk_error_of_setting)
#define wk_memory_free WK_WORKFLOW_SYMBOL(wk_memory_free)
#define wk_memory_resize WK_WORKFLOW_SYMBOL(wk_memory_resize)
#define wk_pause WK_WORKFLOW_SYMBOL(wk_pause)
#define wk_response_add_body WK_WORKFLOW_SYMBOL(wk_response_add_body)
#define wk_response_add_line WK_WORKFLOW_SYMBOL(wk_response_add_line)
#define wk_response_failure WK_WORKFLOW_SYMBOL(wk_response_failure)
#define wk_response_meaning WK_WORKFLOW_SYMBOL(wk_response_meaning)
#define wk_text_add WK_WORKFLOW_SYMBOL(wk_text_add)
#define wk_text_add_number WK_WORKFLOW_SYMBOL(wk_text_add_number)
#define wk_text_add_replacing WK_WORKFLOW_SYMBOL(wk_text_add_replacing)
#define wk_text_in WK_WORKFLOW_SYMBOL(wk_text_in)
#define wk_text_trim WK_WORKFLOW_SYMBOL(wk_text_trim)
#define wk_utf8_is_valid WK_WORKFLOW_SYMBOL(wk_utf8_is_valid)
#define wk_utf8_next WK_WORKFLOW_SYMBOL(wk_utf8_next)
#define wk_wire_copy_status WK_WORKFLOW_SYMBOL(wk_wire_copy_status)
#define wk_wire_copy_value WK_WORKFLOW_SYMBOL(wk_wire_copy_value)
#define wk_wire_event_path WK_WORKFLOW_SYMBOL(wk_wire_event_path)
#define wk_wire_read_frame WK_WORKFLOW_SYMBOL(wk_wire_read_frame)
#define wk_wire_read_progress WK_WORKFLOW_SYMBOL(wk_wire_read_progress)
#endif

#endif
