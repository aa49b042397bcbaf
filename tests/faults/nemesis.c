#include "nemesis.h"

#include "commands.h"
#include "host.h"

/* Mostly a moment, and sometimes long enough for the other side to give up. */
static millis some_outage(struct world *world)
{
    return between(world, 1, one_in(world, 4) ? LONGEST_OUTAGE : SECONDS(10));
}

static struct host *some_host(struct world *world)
{
    return &world->hosts[below(world, NODES)];
}

static void crash_controller(struct world *world)
{
    controller_crash(world, some_outage(world));
}

static void fill_disk(struct world *world)
{
    world->controller->disk_full_until = world->now + between(world, 1, SECONDS(20));
}

static void crash_agent(struct world *world)
{
    struct host *host = some_host(world);
    agent_crash(world, host, some_outage(world));
}

static void reboot(struct world *world)
{
    struct host *host = some_host(world);
    host_reboot(world, host, some_outage(world));
}

static void kill_shepherd(struct world *world)
{
    struct host *host = some_host(world);
    if (host->spool.count)
        shepherd_end(world, host->spool.at[below(world, host->spool.count)],
                     STEP_RESULT__CAUSE__LOST);
}

static void break_or_mend_node(struct world *world)
{
    struct host *host = some_host(world);
    host->is_broken = !host->is_broken;
    TRACE(world, "%s can start %s shepherds", host->name, host->is_broken ? "no" : "its");
}

static void fail_gpu(struct world *world)
{
    struct host *host = some_host(world);
    agent_report_gpu(world, host, below(world, NODE_GPUS));
}

static void cut_off_node(struct world *world)
{
    struct host *host = some_host(world);
    host->cut_off_until = world->now + between(world, MINUTES(1), LONGEST_OUTAGE);
    if (host->link)
        connection_sever(world, host->link, false);
}

static void break_link(struct world *world)
{
    struct host *host = some_host(world);
    if (host->link)
        connection_sever(world, host->link, !one_in(world, 4));
}

static void stall_link(struct world *world)
{
    struct connection *link = some_host(world)->link;
    if (!link)
        return;
    bool is_upward = one_in(world, 2);
    TRACE(world, "link %ju stalls %s %s", link->id, is_upward ? "from" : "to", link->host);
    link_stall(world, is_upward ? &link->near : &link->far, between(world, 1, LONGEST_OUTAGE));
}

static seconds some_jump(struct world *world)
{
    seconds reach = one_in(world, 2) ? 20 : 10 * MINUTE;
    return between(world, -reach, reach);
}

static void set_controller_clock(struct world *world)
{
    controller_set_clock(world, some_jump(world));
}

static void set_node_clock(struct world *world)
{
    struct host *host = some_host(world);
    seconds jump = some_jump(world);
    TRACE(world, "%s: the clock jumps by %+jd s", host->name, jump);
    host->skew += jump;
}

/* An edit that is not followed by a reconfiguration waits for the next restart. */
static void reconfigure(struct world *world)
{
    site_edit(world);
    if (!one_in(world, 4))
        run_reconfigure(world);
}

void nemesis_strike(struct world *world)
{
    static const struct chance faults[] = {
        {CONTROLLER_CRASHES, 4, crash_controller},
        {FAILED_COMMITS, 3, fill_disk},
        {AGENT_CRASHES, 4, crash_agent},
        {REBOOTS, 4, reboot},
        {SHEPHERD_CRASHES, 3, kill_shepherd},
        {SHEPHERD_CRASHES, 1, break_or_mend_node},
        {NODE_LOSS, 3, cut_off_node},
        {NODE_LOSS, 1, fail_gpu},
        {LOST_MESSAGES, 3, break_link},
        {LATE_MESSAGES, 3, stall_link},
        {CLOCK_JUMPS, 2, set_controller_clock},
        {CLOCK_JUMPS, 1, set_node_clock},
        {RECONFIGURATION, 3, reconfigure},
    };
    take_chance(world, faults, ARRAY_LEN(faults));
}
