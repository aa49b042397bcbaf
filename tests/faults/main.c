/* Sweeps through seeds, or replays one. See docs/testing.md. */
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "run.h"
#include "site.h"

enum {
    MOST_CPU_SECONDS = 30,      /* for one seed */
    SEEDS_FOR_EVERYTHING = 100, /* by which each tally must have moved */
    EXIT_USAGE = 2,
};

static const char usage[] =
    "usage: faults [--first SEED] [--seeds COUNT] [--keep-going] [--digests]\n"
    "       faults --replay SEED\n";

static const char *const tally_names[TALLY_COUNT] = {
    [TALLY_SUBMISSIONS] = "jobs",
    [TALLY_STARTS] = "starts",
    [TALLY_STEPS] = "steps",
    [TALLY_PREEMPTIONS] = "preemptions",
    [TALLY_NODE_FAILURES] = "node failures",
    [TALLY_TIMEOUTS] = "timeouts",
    [TALLY_RETRIES] = "retries",
    [TALLY_COMMITS] = "commits",
    [TALLY_FAILED_COMMITS] = "failed commits",
    [TALLY_RESTARTS] = "controller crashes",
};

/* Shared with the child that plays the seeds, so that a crash too is put down to its seed. */
struct sweep {
    uint64_t next, count, played, failed;
    bool keeps_going, prints_digests, is_traced;
    char *folder;
    uint64_t tallies[TALLY_COUNT];
};

static void play_the_rest(struct sweep *sweep)
{
    for (; sweep->played < sweep->count; sweep->played++, sweep->next++) {
        setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = MOST_CPU_SECONDS}, NULL);
        struct world world;
        world_init(&world, (uint32_t)sweep->next, sweep->is_traced);
        run_play(&world, sweep->folder);
        if (sweep->prints_digests)
            printf("seed %u: %016" PRIx64 "\n", world.seed, world.digest);
        for (int i = 0; i < TALLY_COUNT; i++)
            sweep->tallies[i] += world.tallies[i];
        world_free(&world);
    }
}

static void play_all(struct sweep *sweep)
{
    while (sweep->played < sweep->count && (!sweep->failed || sweep->keeps_going)) {
        pid_t child = fork();
        if (child == 0) {
            play_the_rest(sweep);
            exit(EXIT_SUCCESS);
        }
        int status;
        if (child < 0 || waitpid(child, &status, 0) < 0) {
            perror("faults: cannot play");
            exit(EXIT_FAILURE);
        }
        if (status == 0)
            return;
        sweep->failed++;
        if (WIFSIGNALED(status))
            printf("seed %" PRIu64 " fails with %s\n", sweep->next,
                   WTERMSIG(status) == SIGPROF ? "an endless loop" : strsignal(WTERMSIG(status)));
        if (!sweep->is_traced && !sweep->keeps_going && sweep->played < sweep->count)
            printf("to see how: %s --replay %" PRIu64 "\n", program_invocation_name, sweep->next);
        sweep->played = MIN(sweep->played + 1, sweep->count);
        sweep->next++;
    }
}

/* Returns whether the sweep passes. */
static bool report(const struct sweep *sweep)
{
    bool has_gap = false;
    printf("%" PRIu64 " seeds, %" PRIu64 " failed", sweep->played, sweep->failed);
    for (int i = 0; !sweep->failed && i < TALLY_COUNT; i++) {
        printf("%s %" PRIu64 " %s", i ? "," : ":", sweep->tallies[i], tally_names[i]);
        has_gap |= !sweep->tallies[i] && sweep->played >= SEEDS_FOR_EVERYTHING;
    }
    puts(has_gap ? "\nthe seeds no longer exercise everything" : "");
    return !sweep->failed && !has_gap;
}

static bool parse_arguments(struct sweep *sweep, int argc, char **argv)
{
    static const struct option options[] = {
        {"first", required_argument, NULL, 'f'},  {"seeds", required_argument, NULL, 'n'},
        {"replay", required_argument, NULL, 'r'}, {"keep-going", no_argument, NULL, 'k'},
        {"digests", no_argument, NULL, 'd'},      {0},
    };
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == '?' ||
            (optarg &&
             !text_to_number(optarg, INT32_MAX, option == 'n' ? &sweep->count : &sweep->next)))
            return false;
        sweep->keeps_going |= option == 'k';
        sweep->prints_digests |= option == 'd';
        sweep->is_traced |= option == 'r';
    }
    return optind == argc;
}

int main(int argc, char **argv)
{
    struct sweep *sweep =
        mmap(NULL, sizeof *sweep, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (sweep == MAP_FAILED)
        abort();
    *sweep = (struct sweep){.next = 1, .count = 1};
    if (!parse_arguments(sweep, argc, argv)) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }
    static char folder[] = "/tmp/berth-faults-XXXXXX";
    if (!(sweep->folder = mkdtemp(folder))) {
        perror("faults: cannot make a folder in /tmp");
        return EXIT_FAILURE;
    }
    setvbuf(stdout, NULL, _IOLBF, 0); /* a crash loses none of the trace */
    setenv("TZ", "UTC", 1);
    mallopt(M_TRIM_THRESHOLD, INT32_MAX); /* the next seed needs the same pages */
    play_all(sweep);
    site_remove(folder);
    return report(sweep) ? EXIT_SUCCESS : EXIT_FAILURE;
}
