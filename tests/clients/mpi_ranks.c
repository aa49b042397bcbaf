/* An MPI program for tests. Each rank prints its rank, the world's size, the sum of all ranks and
 * how many ranks share its node. The argument, if any, is what the last rank does besides:
 *
 *     app            (every rank) prints its rank and MPI_APPNUM instead
 *     abort, crash   after MPI_Init
 *     linger         stays to write a result, after the others exit 0 without MPI_Finalize
 *     gates          waits for the file init.open before MPI_Init, and for finalize.open before
 *                    MPI_Finalize. Each rank leaves init.RANK and finalize.RANK on coming there
 */
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? (int)strtol(text, NULL, 10) : -1;
}

static void pass_gate(const char *gate)
{
    char path[64];
    snprintf(path, sizeof path, "%s.%d", gate, number_in("SLURM_PROCID"));
    close(creat(path, 0644));
    snprintf(path, sizeof path, "%s.open", gate);
    while (number_in("SLURM_PROCID") == number_in("SLURM_NTASKS") - 1 && access(path, F_OK) < 0)
        usleep(10000);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (!strcmp(mode, "gates"))
        pass_gate("init");

    int rank, size, sum, neighbours;
    MPI_Comm node;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    bool is_last = rank == size - 1;
    if (is_last && !strcmp(mode, "abort"))
        MPI_Abort(MPI_COMM_WORLD, 42);
    if (is_last && !strcmp(mode, "crash"))
        raise(SIGKILL);

    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &neighbours);
    if (!strcmp(mode, "gates"))
        pass_gate("finalize");
    if (is_last && !strcmp(mode, "linger"))
        sleep(3);
    int *app, has_app;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &app, &has_app);
    if (!strcmp(mode, "app"))
        printf("%d %d\n", rank, has_app ? *app : -1);
    else
        printf("%d %d %d %d\n", rank, size, sum, neighbours);
    fflush(stdout);
    if (!strcmp(mode, "linger"))
        _exit(0);
    return MPI_Finalize();
}
