/* Worker threads. They block every signal but those of their own faults, so that signals go to the
 * main thread, and a crash still reaches the handler that restores the terminal. */
#pragma once

#include <pthread.h>

#include "base/error.h"

/* `name` is at most 15 bytes. */
bool thread_start(pthread_t *thread, const char *name, void *(*body)(void *context), void *context,
                  struct error *err);
