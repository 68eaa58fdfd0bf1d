/* Looks for GPU drivers, and the libraries that only they need, among all that is loaded. */
#pragma once

void gpu_start(void);
