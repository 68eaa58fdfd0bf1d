/* Fetches debug files from the servers in DEBUGINFOD_URLS. Without that variable it does nothing. */
#pragma once

/* The path of the file in the client library's cache, which the caller frees; or NULL. */
char *debuginfod_fetch(const char *build_id);
