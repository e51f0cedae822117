/* Opens raw events as one group, in user mode, and prints "ok" or the name of the first error.
 *
 *   open_group CONFIG[:FLAGS]...
 *
 * Any flag makes the event a sampling one. Each p adds precision, and d asks for data sources. */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    long leader = -1;

    for (int i = 1; i < argc; i++) {
        char *flags;
        struct perf_event_attr attr = {.type = PERF_TYPE_RAW,
                                       .size = sizeof(attr),
                                       .config = strtoull(argv[i], &flags, 0),
                                       .exclude_kernel = 1};

        attr.sample_period = *flags ? 1000000 : 0;
        attr.sample_type = strchr(flags, 'd') ? PERF_SAMPLE_DATA_SRC : 0;
        for (; *flags; flags++)
            if (*flags == 'p')
                attr.precise_ip++;
        long file = syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);
        if (file < 0) {
            puts(strerrorname_np(errno));
            return 0;
        }
        if (leader < 0)
            leader = file;
    }
    puts("ok");
    return 0;
}
