/* berth-probe: inspects the host for its agent, and then keeps reading its GPUs. */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/flags.h"
#include "base/log.h"
#include "hardware/watch.h"
#include "probe/survey.h"
#include "wire/frame.h"
#include "wire/probe.h"

static int tell(const Finding *finding)
{
    struct buf frame = {0};
    frame_put(&frame, finding);
    int result = write_all(PROBE_FD, frame.data, frame.length);
    buf_free(&frame);
    return result;
}

/* ROCm numbers its GPUs as the driver found them, and not by the bus. */
static int compare_order(const void *a, const void *b)
{
    return COMPARE(((const struct card *)a)->order, ((const struct card *)b)->order);
}

static int tell_survey(struct hardware *hardware)
{
    struct warnings warnings = {0};
    struct error err;
    string_vec facts = {0};
    if (hardware_inspect(hardware, NULL, &warnings, &err) < 0)
        warnings_add(&warnings, "%s", err.message);
    else
        hardware_list_facts(hardware, &facts);
    if (hardware->gpus.count && hardware->gpus.at[0].sysfs)
        vec_sort(&hardware->gpus, compare_order);

    Finding finding = FINDING__INIT;
    finding.survey = survey_of(hardware, &warnings);
    finding.facts = facts.at;
    finding.n_facts = facts.count;
    int result = tell(&finding);
    vec_free(&facts);
    warnings_free(&warnings);
    return result;
}

static int tell_readings(struct gpu_watch *watch, size_t count, struct arena *arena)
{
    const struct gpu_state *states = gpu_watch_next(watch, PROBE_PERIOD_MS, arena);
    Finding finding = FINDING__INIT;
    for (const struct gpu_state *state = states; state < states + count; state++) {
        CardReading *reading = MESSAGE_NEW(arena, card_reading);
        reading->has_busy = state->has_busy;
        reading->busy_percent = state->busy_percent;
        reading->has_memory = state->has_memory;
        reading->memory_mib = state->memory_mib;
        reading->fault = state->fault;
        MESSAGE_APPEND(arena, &finding, readings, reading);
    }
    return tell(&finding);
}

int main(int argc, char **argv)
{
    static struct hardware hardware;
    static struct gpu_watch *watch;
    static struct arena arena;
    struct error err;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (argc > 1 || tell_survey(&hardware) < 0)
        return flags_turn_away("berth-probe", "berth-agent",
                               "Inspects the host, and then watches its GPUs.", argc, argv);
    if (!hardware.gpus.count)
        return 0;
    if (!(watch = gpu_watch_open(&hardware, &err))) {
        log_error("the GPUs cannot be watched: %s", err.message);
        return 1;
    }
    while (tell_readings(watch, hardware.gpus.count, &arena) == 0)
        arena_reset(&arena);
    return 0;
}
