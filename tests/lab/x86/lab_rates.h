/* For workloads in the x86 lab. lab_rates("instructions=500 kernel:branches=10") changes the rates
 * of the calling thread from then on; docs/labs.md lists the settings. A function has rates of its
 * own if it sets them on entry. The call takes some 30 microseconds of kernel time. */
#pragma once

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static inline void lab_rates(const char *settings)
{
    static _Atomic int file = -1;

    if (file < 0)
        file = open("/proc/pmu-model/rates", O_WRONLY | O_CLOEXEC);
    if (write(file, settings, strlen(settings)) < 0) {
        perror(settings);
        abort();
    }
}
