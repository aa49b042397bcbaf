/* Prometheus' text format. No series is for one job, so their number follows the site's size. */
#include "base/text.h"
#include "view/gpus.h"
#include "view/node_fields.h"
#include "web/routes.h"
#include "web/teams.h"

static void put_family(struct buf *out, const char *name, const char *help)
{
    const char *suffix = strrchr(name, '_');
    buf_printf(out, "# HELP berth_%s %s\n# TYPE berth_%s %s\n", name, help, name,
               suffix && text_equal(suffix, "_total") ? "counter" : "gauge");
}

/* An account's name is a user's text. Its control characters are shown as commands show them. */
static void put_label(struct buf *out, const char *name, const char *value)
{
    struct buf printable = {0};
    text_put_printable(&printable, value);
    buf_printf(out, "%s=\"", name);
    for (const char *at = buf_text(&printable); *at; at++) {
        if (*at == '"' || *at == '\\')
            buf_putc(out, '\\');
        buf_putc(out, *at);
    }
    buf_putc(out, '"');
    buf_free(&printable);
}

/* `labels` are names and values in turn, and end with NULL. */
static void put_series(struct buf *out, const char *name, double value, const char *const *labels)
{
    buf_printf(out, "berth_%s", name);
    for (const char *const *label = labels; *label; label += 2) {
        buf_putc(out, label == labels ? '{' : ',');
        put_label(out, label[0], label[1]);
    }
    buf_printf(out, "%s %.15g\n", *labels ? "}" : "", value);
}

#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void put_controller(struct buf *out, const Statistics *counts)
{
    const struct {
        const char *name, *help;
        double value;
    } figures[] = {
        {"controller_start_time_seconds", "When the controller started.", (double)counts->since},
        {"jobs_pending", "Jobs and array tasks that wait.", (double)counts->jobs_pending},
        {"jobs_running", "Jobs that hold nodes.", (double)counts->jobs_running},
        {"jobs_submitted_total", "Jobs submitted.", (double)counts->jobs_submitted},
        {"jobs_started_total", "Jobs started.", (double)counts->jobs_started},
        {"jobs_completed_total", "Jobs that ran to their end.", (double)counts->jobs_completed},
        {"jobs_cancelled_total", "Jobs cancelled.", (double)counts->jobs_cancelled},
        {"jobs_failed_total", "Jobs that failed with a node, or at launch.",
         (double)counts->jobs_failed},
        {"jobs_preempted_total", "Jobs preempted.", (double)counts->jobs_preempted},
        {"jobs_backfilled_total", "Jobs started ahead of their turn.", (double)counts->backfilled},
        {"scheduler_passes_total", "Scheduling passes.", (double)counts->passes},
        {"scheduler_work_seconds_total", "Time in timers and scheduling.",
         (double)counts->work_us / 1e6},
        {"scheduler_last_pass_seconds", "The length of the last pass.",
         (double)counts->last_pass_us / 1e6},
    };
    for (size_t i = 0; i < ARRAY_LEN(figures); i++) {
        put_family(out, figures[i].name, figures[i].help);
        put_series(out, figures[i].name, figures[i].value, LABELS(NULL));
    }
    put_family(out, "requests_total", "Requests that the controller has served.");
    for (size_t i = 0; i < counts->n_requests; i++)
        put_series(out, "requests_total", (double)counts->requests[i]->count,
                   LABELS("kind", counts->requests[i]->kind));
}

static void put_node_states(struct buf *out, const Reply *site)
{
    double counts[NODE_BASE + 1] = {0}, drained = 0;
    for (size_t i = 0; i < site->n_nodes; i++) {
        counts[node_state(site->nodes[i]) & NODE_BASE]++;
        drained += site->nodes[i]->record->drain;
    }
    put_family(out, "nodes", "Nodes, by state.");
    for (size_t state = 0; state < ARRAY_LEN(node_base_names); state++)
        put_series(out, "nodes", counts[state], LABELS("state", node_base_names[state]));
    put_family(out, "nodes_drained", "Nodes that an operator or a check has drained.");
    put_series(out, "nodes_drained", drained, LABELS(NULL));
}

static void put_gpus(struct buf *out, const Reply *site)
{
    double counts[GPU_STATE_COUNT] = {0};
    put_family(out, "gpu_busy_ratio", "How busy each measured GPU was in its last sample.");
    for (size_t i = 0; i < site->n_nodes; i++) {
        const NodeInfo *node = site->nodes[i];
        for (size_t k = 0; k < node->n_devices; k++) {
            const DeviceInfo *gpu = node->devices[k];
            if (!device_is_gpu(gpu))
                continue;
            counts[gpu_state_of(node, gpu)]++;
            struct buf number = {0};
            buf_put_number(&number, gpu->number, 0);
            if (gpu_busy_share(node, gpu) >= 0)
                put_series(out, "gpu_busy_ratio", gpu_busy_share(node, gpu),
                           LABELS("node", node->record->name, "gpu", buf_text(&number)));
            buf_free(&number);
        }
    }
    put_family(out, "gpus", "GPUs, by state.");
    for (size_t state = 0; state < GPU_STATE_COUNT; state++)
        put_series(out, "gpus", counts[state], LABELS("state", gpu_state_names[state]));
}

static void put_accounts(struct buf *out, const json_t *teams)
{
    static const struct {
        const char *name, *help, *member, *resource;
    } figures[] = {
        {"account_jobs_running", "An account's jobs that run.", "running_jobs", NULL},
        {"account_jobs_pending", "An account's jobs that wait.", "pending_jobs", NULL},
        {"account_gpus_used", "The GPUs that an account holds.", "used", "gpu"},
        {"account_gpus_waiting", "The GPUs that an account's jobs wait for.", "waiting", "gpu"},
        {"account_gpus_guaranteed", "An account's own share of GPUs.", "guaranteed", "gpu"},
        {"account_gpus_limit", "The most GPUs that an account may hold.", "limit", "gpu"},
        {"account_cpus_used", "The CPUs that an account holds.", "used", "cpu"},
        {"account_share_ratio", "An account's part of all shares.", "share", NULL},
        {"account_usage_ratio", "An account's part of recent use.", "usage", NULL},
    };
    for (size_t i = 0; i < ARRAY_LEN(figures); i++) {
        put_family(out, figures[i].name, figures[i].help);
        for (size_t k = 0; k < json_array_size(teams); k++) {
            const json_t *team = json_array_get(teams, k),
                         *value = json_object_get(team, figures[i].member);
            if (figures[i].resource)
                value = json_object_get(value, figures[i].resource);
            if (json_is_number(value))
                put_series(out, figures[i].name, json_number_value(value),
                           LABELS("account", json_string_value(json_object_get(team, "name"))));
        }
    }
}

int serve_metrics(struct exchange *exchange, struct error *err)
{
    const Reply *counts = exchange_ask(exchange, REQUEST__BODY_READ_STATISTICS,
                                       &(ReadStatistics)READ_STATISTICS__INIT, err);
    const Reply *site = counts ? exchange_ask(exchange, REQUEST__BODY_LIST_NODES, NULL, err) : NULL;
    json_t *teams = site ? teams_describe(exchange, err) : NULL;
    if (!teams)
        return -1;
    struct buf out = {0};
    if (counts->statistics)
        put_controller(&out, counts->statistics);
    put_node_states(&out, site);
    put_gpus(&out, site);
    put_accounts(&out, teams);
    json_decref(teams);
    exchange->content = content_create("text/plain; version=0.0.4; charset=utf-8", &out);
    return 0;
}
