/* The header that programs written for WasmKeep's C SDK include. It brings the workflow client. */
#ifndef WKFLOW_WASMKEEP_H
#define WKFLOW_WASMKEEP_H

#include "wasmkeep_workflow.h"

#endif
