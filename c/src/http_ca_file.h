/* Reading a CA file, however it was saved (H9). */
#ifndef WKFLOW_HTTP_CA_FILE_H
#define WKFLOW_HTTP_CA_FILE_H

#include "internal.h"

/* Returns what is wrong with the file. Or else NULL, and `*pem` is its certificates as clean PEM,
 * for the caller to free. */
const char *wk_ca_file_read(const char *path, char **pem);

#endif
