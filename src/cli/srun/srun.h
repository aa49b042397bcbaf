/* srun: gets a step from the controller, and then attends it through the agents. */
#pragma once

#include "base/bitset.h"
#include "cli/srun/call.h"
#include "cli/srun/mpi.h"
#include "cli/srun/output.h"
#include "options/options.h"
#include "wire/window.h"

/* The stream to the shepherd on one node. */
struct node_link {
    StepKey *key;
    const StepRoute *route;
    enum {
        NODE_AWAY, /* until the backoff runs out */
        NODE_DIALLED,
        NODE_ATTACHED,
        NODE_GONE,
    } state;
    int fd;
    struct buf in;
    struct backoff backoff;

    uint64_t next_event, acknowledged;
    bool finished;

    uint64_t input_sent, input_taken;
    bool input_closed;

    uint64_t owed_signals; /* a bit for each */
    bool owes_abort, owes_resize;
};

/* Failed tasks of one node that ended alike, and share a message. */
struct failure {
    const struct node_link *node;
    uint32_t exit_code, exit_signal;
    bool dumped_core, out_of_memory;
    struct bitset ranks;
};

/* A question to the controller, while some node cannot be reached. */
struct routes {
    struct client client;
    struct arena arena;
    struct call call;
    int64_t ask_at; /* no sooner */
};

struct srun {
    struct arena arena;
    struct options options;
    StepSpec *spec;
    const Copy *copy; /* NULL but for sbcast */
    struct client client;
    int signal_fd;
    int64_t now; /* milliseconds on the steady clock */

    uint32_t job_id;
    bool owns_job;
    const JobRecord *job; /* NULL unless it has been needed */
    const StepRecord *step;
    const char *step_name; /* 15.0 */
    uint32_t task_count;
    VEC(struct node_link) nodes;
    struct routes routes;
    struct buf received;
    struct arena scratch;

    const SrunHooks *hooks; /* the site's, if it has any */
    struct mpi mpi;
    struct output output;
    struct {
        int fd; /* -1 once it has ended */
        bool is_terminal;
        struct window unread; /* by some node */
    } input;
    Terminal *terminal; /* the user's, if it is joined to task 0's */

    struct {
        uint64_t id; /* 0 unless this is sattach */
        struct rank_filter input;
        bool passes_signals;
    } guest;

    struct bitset ended; /* ranks */
    int status;          /* the worst so far */
    VEC(struct failure) failures;
    int64_t report_at; /* the failures */
    int64_t abort_at;  /* --wait */
    int64_t interrupted_at;
    bool aborted, cancelled, explained;
    bool cancelled_by_interrupt;
};

void srun_free(struct srun *srun);

/* srun.c: as srun_main(), for the step of an sbcast. It reads no variables, and passes none on. */
int srun_attend_copy(int argc, char **argv, const Copy *copy);

/* components.c: fills `spec`. */
int components_gather(struct srun *srun, struct error *err);

/* bcast.c: does what --bcast asks, once there is a job. */
int bcast_programs(struct srun *srun, Payload *payload, struct error *err);

/* launch.c: dealings with the controller. */

/* Submits a job if srun needs one, and starts the step. Fills `step` and `nodes`. */
int launch_step(struct srun *srun, struct error *err);
/* Fills them for a step that is running already. */
void launch_adopt_step(struct srun *srun, const StepStarted *started);
int launch_forecast(struct srun *srun, struct error *err);
/* Fills `job`. */
int launch_find_job(struct srun *srun, struct error *err);
NEVER_NULL Request *launch_await(struct srun *srun, Await__Until until, bool attend);
/* The step's last record, or NULL. */
const StepRecord *launch_find_result(struct srun *srun);
/* Cancels srun's own job, or else its step, if the controller answers at once. */
void launch_cancel(struct srun *srun);

/* hooks.c: --prolog and --epilog, which take the place of SrunProlog and SrunEpilog. */

void hooks_run_own_prolog(struct srun *srun);
/* Runs the site's prolog, if that is due. */
void hooks_adopt(struct srun *srun, const SrunHooks *hooks);
void hooks_run_epilog(struct srun *srun);

/* files.c */

/* For --pty, before the step is asked for. */
void files_plan_terminal(struct srun *srun);
/* Leads the tasks' streams to this process's own. */
void files_use_own(struct srun *srun);
/* The same, but for what --input, --output and --error leave to srun to open. */
int files_open(struct srun *srun, struct error *err);

/* input.c */

/* Forgets what every node has taken, and returns the descriptor if there is room for more. */
int input_prepare(struct srun *srun);
/* Returns true if it met the `escape` key, which it drops with what follows. */
bool input_read(struct srun *srun, int escape);
#define NO_ESCAPE (-1)

/* routes.c */

/* The node's agent is not where its route says. Starts `routes.call`, if that is due. */
void routes_doubt(struct srun *srun, const struct node_link *node);
void routes_serve(struct srun *srun);
void routes_free(struct routes *routes);

/* attend.c: returns srun's exit status, when the step has ended. */
int attend_step(struct srun *srun);

/* nodes.c */

/* Fails if this host has no agent to carry the streams. */
int nodes_check_agent(struct error *err);
/* Dials if that is due, and sends what is owed. Returns what to poll for. */
struct pollfd node_prepare(struct srun *srun, struct node_link *node, int64_t *wake_at);
void node_acknowledge(struct node_link *node);
void node_receive(struct srun *srun, struct node_link *node);
void node_close(struct node_link *node);
void nodes_signal(struct srun *srun, int signal);
void nodes_resize(struct srun *srun);
void nodes_abort(struct srun *srun);

/* outcome.c: what becomes of the tasks, and what the user is told of it. */

void outcome_task_ended(struct srun *srun, const struct node_link *node, const TaskEnd *end);
void outcome_node_failed(struct srun *srun, const struct node_link *node, const char *why);
void outcome_report_failures(struct srun *srun);
void outcome_report_progress(const struct srun *srun);
/* Accounts for the tasks whose ends were not seen. `record` may be NULL. */
void outcome_conclude(struct srun *srun, const StepRecord *record);
