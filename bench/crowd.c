/* Many agents in one process, for bench/scale. Each has its own TLS link and the real ledger, sends
 * heartbeats and samples, and only pretends to run its jobs. Submissions are relayed for many
 * users.
 *
 * usage: crowd RUN_DIR MASTER_KEY AGENTS      The agents are n1, n2, ...
 *
 * It takes one command at a time on its input, and answers each with a line when it is done:
 *   linked           every agent has been welcomed
 *   submit N         N more jobs have been accepted
 *   churn N          N jobs have ended, oldest first and as fast as may be, and N were submitted
 *   pace N           from now on, N jobs end and N are submitted each second */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/list.h"
#include "base/log.h"
#include "base/text.h"
#include "ledger/ledger.h"
#include "net/channel.h"
#include "options/options.h"

enum {
    USERS = 500,
    FIRST_UID = 20000,
    SHAPES = 200,
    WINDOW = 256, /* submissions that await their answers */
    TICK_MS = 10,
    SAMPLE_MS = 30000,
    REDIAL_MS = 1000,
};

struct agent {
    char *name;
    struct channel *channel;
    struct ledger ledger;
    struct list jobs;
    uint32_t unanswered;
    uv_timer_t redial, heartbeat, sampler;
};

struct job {
    struct agent *agent;
    struct step_id id;
    struct link on_agent, by_age;
};

static struct {
    const char *run_dir;
    struct key master;
    VEC(struct agent *) agents;
    size_t welcomed, turn;
    struct list jobs;
    JobSpec *shapes[SHAPES];
    Payload payload;
    uint64_t serial, to_submit, to_churn, unanswered;
    double pace, owed;
    bool owes_answer, awaits_links;
    struct arena lasting, scratch;
} crowd = {.payload = PAYLOAD__INIT};

static void die(const char *why)
{
    log_error("crowd: %s", why);
    exit(EXIT_FAILURE);
}

static uint32_t below(uint32_t bound)
{
    return (uint32_t)random() % bound;
}

/* ---- The workload ---- */

static JobSpec *draw_shape(uint32_t index)
{
    uint32_t gpus = 1U << below(4), nodes = index % 10 ? 1 : 2U << below(3);
    const char *line = arena_printf(
        &crowd.lasting,
        "sbatch -N%u --gres=gpu:%u -c%u --mem=%uG -t%u -o logs/%%x-%%j.out train.sh", nodes,
        nodes > 1 ? 8 : gpus, gpus * (4 + below(8)), gpus * (16 + below(96)), 60 * (1 + below(48)));
    string_vec words = {0};
    struct options options = {.arena = &crowd.lasting, .environment = environ, .now = clock_now()};
    struct error err;
    if (options_split_words(&crowd.lasting, line, &words, &err) < 0 ||
        options_parse_sbatch(&options, (int)words.count, (char **)words.at, &err) < 0)
        die(err.message);
    JobSpec *spec = message_copy(&crowd.lasting, options.job);
    options_free(&options);
    vec_free(&words);
    return spec;
}

static void draw_workload(void)
{
    static char script[] = "#!/bin/sh\nsrun python train.py\n", environment[] = "PATH=/usr/bin";
    crowd.payload.script = (ProtobufCBinaryData){sizeof script - 1, (uint8_t *)script};
    crowd.payload.environment = (ProtobufCBinaryData){sizeof environment, (uint8_t *)environment};
    for (uint32_t i = 0; i < SHAPES; i++)
        crowd.shapes[i] = draw_shape(i);
}

/* The first users are the busiest: the very first submits one job in seventy. */
static void submit(struct agent *agent)
{
    uint32_t user = below(1 + below(USERS));
    JobSpec spec = *crowd.shapes[below(SHAPES)];
    spec.name = arena_printf(&crowd.scratch, "train-%" PRIu64, ++crowd.serial);
    Submit body = SUBMIT__INIT;
    body.spec = &spec;
    body.payload = &crowd.payload;

    uint8_t token[16];
    if (getrandom(token, sizeof token, 0) != sizeof token)
        die("no random bytes");
    Request request = REQUEST__INIT;
    request.token = (ProtobufCBinaryData){sizeof token, token};
    request.body_case = REQUEST__BODY_SUBMIT;
    request.submit = &body;

    Caller caller = CALLER__INIT;
    caller.uid = caller.gid = FIRST_UID + user;
    caller.user = arena_printf(&crowd.scratch, "%u", caller.uid);
    RelayedRequest relayed = RELAYED_REQUEST__INIT;
    relayed.client = crowd.serial;
    relayed.caller = &caller;
    relayed.request = message_pack(&crowd.scratch, &request);

    Report report = REPORT__INIT;
    report.body_case = REPORT__BODY_REQUEST;
    report.request = &relayed;
    channel_send(agent->channel, &report);
    agent->unanswered++;
    crowd.unanswered++;
}

static void take_answer(struct agent *agent, const RelayedReply *relayed)
{
    Reply *reply = MESSAGE_UNPACK(&crowd.scratch, reply, relayed->reply.data, relayed->reply.len);
    if (!reply || !reply->submitted)
        die(reply && reply->error ? reply->error->message : "a malformed reply");
    Report report = REPORT__INIT;
    report.body_case = REPORT__BODY_CLIENT_HUNG_UP;
    report.client_hung_up = relayed->client;
    channel_send(agent->channel, &report);
    agent->unanswered--;
    crowd.unanswered--;
}

/* ---- Jobs ---- */

static void settle(struct agent *agent)
{
    vec_each (effect, &agent->ledger.effects) {
        if (effect->kind == LEDGER_START) {
            struct job *job = NEW(struct job);
            *job = (struct job){.agent = agent, .id = effect->id};
            list_append(&agent->jobs, &job->on_agent);
            list_append(&crowd.jobs, &job->by_age);
        } else if (effect->kind == LEDGER_REPORT) {
            Report report = REPORT__INIT;
            report.body_case = REPORT__BODY_ENDED;
            report.ended = (StepResult *)effect->message;
            channel_send(agent->channel, &report);
        }
    }
    ledger_clear_effects(&agent->ledger);
}

static Usage *draw_usage(void)
{
    Usage *usage = MESSAGE_NEW(&crowd.scratch, usage);
    usage->user_cpu_us = below(1U << 30);
    usage->system_cpu_us = below(1U << 24);
    usage->max_rss_kib = below(1U << 24);
    return usage;
}

/* One in twenty fails. */
static void end(struct job *job)
{
    StepKey key = step_key_of(job->id);
    StepResult result = STEP_RESULT__INIT;
    result.key = &key;
    result.exit_code = below(20) == 0;
    result.end_time = clock_now();
    result.usage = draw_usage();
    ledger_ended(&job->agent->ledger, &result);
    settle(job->agent);
    link_remove(&job->on_agent);
    link_remove(&job->by_age);
    free(job);
}

/* Does what the command in hand still needs, and answers it if that is nothing. */
static void advance(void)
{
    while (crowd.unanswered < WINDOW && crowd.welcomed) {
        if (!crowd.to_submit && crowd.to_churn && !list_is_empty(&crowd.jobs)) {
            end(LIST_FIRST_ITEM(&crowd.jobs, struct job, by_age));
            crowd.to_churn--;
            crowd.to_submit++;
        }
        if (!crowd.to_submit)
            break;
        struct agent *agent = crowd.agents.at[crowd.turn++ % crowd.agents.count];
        if (agent->ledger.connected) {
            submit(agent);
            crowd.to_submit--;
        }
    }
    bool is_done = crowd.awaits_links
                       ? crowd.welcomed == crowd.agents.count
                       : crowd.pace > 0 || !(crowd.to_submit + crowd.to_churn + crowd.unanswered);
    if (crowd.owes_answer && is_done) {
        puts("done");
        fflush(stdout);
        crowd.owes_answer = false;
    }
    arena_reset(&crowd.scratch);
}

static void tick(UNUSED uv_timer_t *timer)
{
    crowd.owed += crowd.pace * TICK_MS / 1000;
    crowd.to_churn += (uint64_t)crowd.owed;
    crowd.owed -= (double)(uint64_t)crowd.owed;
    advance();
}

/* ---- Links ---- */

static NodeStatus *status(void)
{
    NodeStatus *status = MESSAGE_NEW(&crowd.scratch, node_status);
    status->load_hundredths = below(9600);
    status->free_memory_mib = below(1U << 20);
    return status;
}

static void beat(uv_timer_t *timer)
{
    Report report = REPORT__INIT;
    report.body_case = REPORT__BODY_HEARTBEAT;
    report.heartbeat = status();
    channel_send(CONTAINER_OF(timer, struct agent, heartbeat)->channel, &report);
}

static void sample(uv_timer_t *timer)
{
    struct agent *agent = CONTAINER_OF(timer, struct agent, sampler);
    Report report = REPORT__INIT;
    report.body_case = REPORT__BODY_SAMPLE;
    report.sample = MESSAGE_NEW(&crowd.scratch, sample);
    report.sample->node = MESSAGE_NEW(&crowd.scratch, node_use);
    report.sample->node->span_ms = SAMPLE_MS;
    report.sample->node->cpu_milli = below(96000);
    list_each (job, &agent->jobs, struct job, on_agent) {
        StepSample *step = MESSAGE_NEW(&crowd.scratch, step_sample);
        StepKey key = step_key_of(job->id);
        step->key = message_copy(&crowd.scratch, &key);
        step->usage = draw_usage();
        MESSAGE_APPEND(&crowd.scratch, report.sample, steps, step);
    }
    channel_send(agent->channel, &report);
}

static void on_opened(struct channel *channel)
{
    struct agent *agent = channel_context(channel);
    Hello hello = HELLO__INIT;
    hello.boot_id = agent->name;
    hello.status = status();
    ledger_fill_hello(&agent->ledger, &hello, &crowd.scratch);
    Report report = REPORT__INIT;
    report.body_case = REPORT__BODY_HELLO;
    report.hello = &hello;
    channel_send(channel, &report);
}

static void take_welcome(struct agent *agent, const Welcome *welcome)
{
    crowd.welcomed += !agent->ledger.connected;
    if (ledger_welcome(&agent->ledger, welcome) != LEDGER_ACCEPTED)
        die("the controller's state is not the one that the agents knew");
    uint32_t beat_ms = (uint32_t)MAX(welcome->heartbeat_interval, 1) * 1000;
    uv_timer_start(&agent->heartbeat, beat, below(beat_ms), beat_ms);
    uv_timer_start(&agent->sampler, sample, below(SAMPLE_MS), SAMPLE_MS);
}

static void on_frame(struct channel *channel, const uint8_t *data, size_t length)
{
    struct agent *agent = channel_context(channel);
    const Order *order = MESSAGE_UNPACK(&crowd.scratch, order, data, length);
    if (!order)
        die("a malformed order");
    if (order->body_case == ORDER__BODY_WELCOME)
        take_welcome(agent, order->welcome);
    else if (order->body_case == ORDER__BODY_REPLY)
        take_answer(agent, order->reply);
    else
        ledger_obey(&agent->ledger, order, clock_now());
    settle(agent);
    advance();
}

static void dial(uv_timer_t *timer);

/* Submissions that had no answer are given up. */
static void on_closed(struct channel *channel, UNUSED const char *why)
{
    struct agent *agent = channel_context(channel);
    crowd.welcomed -= agent->ledger.connected;
    crowd.unanswered -= agent->unanswered;
    agent->unanswered = 0;
    ledger_disconnected(&agent->ledger);
    uv_timer_stop(&agent->heartbeat);
    uv_timer_stop(&agent->sampler);
    uv_timer_start(&agent->redial, dial, REDIAL_MS - below(REDIAL_MS / 4), 0);
}

/* 0 until the controller has said. */
static uint16_t controller_port(void)
{
    struct buf text = {0};
    struct error err;
    uint64_t port = 0;
    file_read(arena_printf(&crowd.scratch, "%s/controller.address", crowd.run_dir), 4096, &text,
              &err);
    const char *at = strrchr(buf_text(&text), ':');
    if (at && scan_char(&at, ':'))
        scan_number(&at, &port);
    buf_free(&text);
    return (uint16_t)port;
}

static void dial(uv_timer_t *timer)
{
    static const struct channel_handlers handlers = {
        .opened = on_opened, .frame = on_frame, .closed = on_closed};
    struct agent *agent = CONTAINER_OF(timer, struct agent, redial);
    char *identity = host_identity(agent->name, 0);
    struct key key = key_derive(&crowd.master, identity);
    agent->channel = channel_dial_tls(timer->loop, "127.0.0.1", controller_port(), identity, &key,
                                      &handlers, agent);
    free(identity);
}

static void add_agent(uv_loop_t *loop)
{
    struct agent *agent = NEW(struct agent);
    vec_push(&crowd.agents, agent);
    agent->name = xasprintf("n%zu", crowd.agents.count);
    uv_timer_init(loop, &agent->redial);
    uv_timer_init(loop, &agent->heartbeat);
    uv_timer_init(loop, &agent->sampler);
    uv_timer_start(&agent->redial, dial, below(REDIAL_MS), 0);
}

/* ---- Commands ---- */

static void on_command(UNUSED uv_poll_t *poll, UNUSED int status, UNUSED int events)
{
    char line[80];
    if (!fgets(line, sizeof line, stdin))
        exit(EXIT_SUCCESS);
    const char *at = line;
    uint64_t rate;
    crowd.owes_answer = true;
    crowd.awaits_links = scan_word_nocase(&at, "linked");
    if (scan_word_nocase(&at, "submit "))
        scan_number(&at, &crowd.to_submit);
    else if (scan_word_nocase(&at, "churn "))
        scan_number(&at, &crowd.to_churn);
    else if (scan_word_nocase(&at, "pace ") && scan_number(&at, &rate))
        crowd.pace = (double)rate;
    else if (!crowd.awaits_links)
        die("an unknown command");
    advance();
}

int main(int argc, char **argv)
{
    uint64_t count;
    struct error err;
    if (argc != 4 || !text_to_number(argv[3], UINT32_MAX, &count))
        die("usage: crowd RUN_DIR MASTER_KEY AGENTS");
    crowd.run_dir = argv[1];
    char *identity = key_file_read(argv[2], &crowd.master, &err);
    if (!identity)
        die(err.message);
    free(identity);
    signal(SIGPIPE, SIG_IGN);
    draw_workload();

    uv_loop_t *loop = uv_default_loop();
    while (crowd.agents.count < count)
        add_agent(loop);
    uv_timer_t ticker;
    uv_timer_init(loop, &ticker);
    uv_timer_start(&ticker, tick, TICK_MS, TICK_MS);
    uv_poll_t commands;
    uv_poll_init(loop, &commands, STDIN_FILENO);
    uv_poll_start(&commands, UV_READABLE, on_command);
    return uv_run(loop, UV_RUN_DEFAULT);
}
