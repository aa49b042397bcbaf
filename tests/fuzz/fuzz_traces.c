/* What the simulator reads: traces of jobs, and lists of nodes and pods. */
#include "fuzz.h"
#include "sim/pods.h"
#include "sim/trace.h"

void fuzz(char *text, size_t length, struct arena *arena)
{
    const char *path = fuzz_file("trace", text, length, arena);
    struct error err;
    struct workload workload = {0};
    if (trace_load(path, &(struct trace_options){0}, &workload, &err) == 0) {
        REQUIRE(workload.jobs.count);
        workload_peak(&workload);
    }
    workload_free(&workload);

    struct pod_lists lists = {0};
    pods_load_nodes(&lists, path, (struct notation){0}, &err);
    pods_load(&lists, path, (struct notation){0}, &err);
    pods_free(&lists);
}
