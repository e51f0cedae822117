/* Runs COUNT children, one after another, and waits for each.
 *
 * usage: spawner system|popen|spawn|fork COUNT [COMMAND...]
 *
 * `system` and `popen` give one argument to the shell. With `fork`, each child exits at once. */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int run_once(const char *way, char **command)
{
    if (strcmp(way, "system") == 0)
        return system(command[0]); /* NOLINT(cert-env33-c): the way under test */
    if (strcmp(way, "popen") == 0) {
        FILE *output = popen(command[0], "r"); /* NOLINT(cert-env33-c): likewise */
        while (output && fgetc(output) != EOF)
            continue;
        return output ? pclose(output) : 1;
    }
    pid_t child = -1;
    if (strcmp(way, "spawn") == 0)
        posix_spawnp(&child, command[0], NULL, NULL, command, environ);
    else if ((child = fork()) == 0)
        _exit(0);
    return waitpid(child, NULL, 0) < 0;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
        if (run_once(argv[1], argv + 3) != 0)
            return 1;
    return 0;
}
