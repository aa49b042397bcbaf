/* The life of the state, which is read anew when the rules change. */
#include "sched/preempt/state.h"

#include "base/text.h"

/* All that the state takes from the roster. Most changes to the roster leave it as it was. */
static struct buf describe_rules(struct sched *sched)
{
    struct buf text = {0};
    guarantees_describe(sched->roster, &text);
    buf_printf(&text, "%ju", text.length ? (uintmax_t)sched->roster->layout : 0);
    vec_each (qos, &sched->roster->qos) {
        const QosRecord *record = (*qos)->record;
        buf_printf(&text, "\n%d %s %jd %d %jd %d ", (*qos)->is_listed, record->preempt_mode,
                   (intmax_t)record->grace_time, record->sets_preempt_exempt_time,
                   (intmax_t)record->preempt_exempt_time, record->over_partition_qos);
        text_join(&text, record->preempts, record->n_preempts, ",");
    }
    return text;
}

/* A new height moves the demand's jobs in the line. */
static void equip_demands(struct sched *sched)
{
    VEC(struct ticket *) moved = {0};
    map_each (known, &sched->requests) {
        const struct request *request = known->value;
        vec_each (next, &request->demands) {
            struct demand *demand = *next;
            uint8_t height = demand->qos_height;
            hunts_free(demand);
            preempt_equip(sched, demand, request->qos);
            struct entry *entry = height != demand->qos_height ? demand->head : NULL;
            for (; entry; entry = queue_next(&demand->queue, &entry->key, NEVER))
                vec_push(&moved, entry->ticket);
        }
    }
    teams_free(sched->preemption);
    vec_each (ticket, &moved)
        line_requeue(sched, *ticket);
    vec_free(&moved);
}

static void read_rules(struct sched *sched)
{
    struct preemption *preemption = sched->preemption;
    stakes_free(sched);
    rules_read(sched);
    equip_demands(sched);
    teams_read(sched);
    stakes_rebuild(sched);
    residents_judge_all(sched);
    list_each (pledge, &preemption->pledges, struct pledge, link) {
        pledge->team = team_of(sched, pledge->tenure.payer.association);
        team_charge(sched, pledge->team, 1, &pledge->tenure.tres);
    }
}

void preempt_arm(struct sched *sched)
{
    if (sched->preemption)
        return;
    struct preemption *preemption = sched->preemption = NEW(struct preemption);
    residents_init(sched);
    preemption->patience_ends = FOREVER;
    preemption->described = describe_rules(sched);
    read_rules(sched);
}

void preempt_reconsider(struct sched *sched)
{
    if (sched->preemption)
        read_rules(sched);
    preempt_arm(sched);
    sched_stir(sched);
}

void preempt_follow_roster(struct sched *sched)
{
    struct preemption *preemption = sched->preemption;
    if (!preemption) {
        if (sched->cluster->settings.preempt.type || guarantees_exist(sched->roster))
            preempt_arm(sched);
        return;
    }
    struct buf described = describe_rules(sched);
    if (!text_equal(buf_text(&described), buf_text(&preemption->described)))
        read_rules(sched);
    buf_free(&preemption->described);
    preemption->described = described;
}

void preempt_free(struct sched *sched)
{
    struct preemption *preemption = sched->preemption;
    if (!preemption)
        return;
    stakes_free(sched);
    teams_free(preemption);
    rules_free(preemption);
    for (size_t node = 0; node < sched->fleet.count; node++)
        vec_free(&preemption->residents[node]);
    free(preemption->residents);
    heap_free(&preemption->exemptions);
    buf_free(&preemption->described);
    vec_free(&preemption->lapsed);
    vec_free(&preemption->victims);
    vec_free(&preemption->claimants);
    vec_free(&preemption->prey);
    vec_free(&preemption->choices[0]);
    vec_free(&preemption->choices[1]);
    vec_free(&preemption->bill);
    free(preemption);
}
