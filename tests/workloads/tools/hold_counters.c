/* Another user of the PMU: hold_counters N pinned|flexible COMMAND...
 * Counts N raw events on CPU 0 for as long as the command runs. */
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
        struct perf_event_attr attr = {.type = PERF_TYPE_RAW,
                                       .size = sizeof(attr),
                                       .config = (unsigned long)left,
                                       .pinned = strcmp(argv[2], "pinned") == 0};
        if (syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0) < 0) {
            perror("perf_event_open");
            return 1;
        }
    }
    execvp(argv[3], argv + 3);
    perror(argv[3]);
    return 1;
}
