/* with_pid PID COMMAND...: runs it as a child with that pid, and waits for it. It needs root.
 * Writing ns_last_pid would hand the pid to whichever task starts next. */
#include <linux/sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "../workload.h"

int main(int argc, char **argv)
{
    require(argc > 2, "usage: with_pid PID COMMAND...");
    const pid_t pid = (pid_t)argument(argc, argv, 1, 0);
    struct clone_args arguments = {
        .exit_signal = SIGCHLD, .set_tid = (uintptr_t)&pid, .set_tid_size = 1};
    const long child = syscall(SYS_clone3, &arguments, sizeof(arguments));
    require(child >= 0, "clone3");
    if (child == 0) {
        execvp(argv[2], argv + 2);
        require(false, argv[2]);
    }
    return waitpid(pid, NULL, 0) != pid;
}
