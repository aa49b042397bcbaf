#include "shepherd/account.h"

#include "base/text.h"
#include "model/usage.h"
#include "shepherd/claim.h"

enum {
    BLOCK_BYTES = 512 /* the unit of rusage */
};

void account_list_crew(const struct shepherd *shepherd)
{
    const struct step *step = &shepherd->step;
    struct arena arena = {0};
    Crew crew = CREW__INIT;
    for (uint32_t task = 0; task < shepherd->started; task++) {
        MESSAGE_APPEND(&arena, &crew, pids, (uint32_t)shepherd->tasks[task].pid);
        MESSAGE_APPEND(&arena, &crew, ranks, step->ranks[task]);
    }
    for (size_t i = 0; i < step->grant->n_devices; i++)
        if (text_equal(step->grant->devices[i]->kind, "gpu"))
            MESSAGE_APPEND(&arena, &crew, gpus, step->grant->devices[i]->number);

    ClaimEntry entry = CLAIM_ENTRY__INIT;
    entry.crew = &crew;
    struct error ignored; /* on a full disk the step goes unmeasured */
    claim_append(&entry, &ignored);
    arena_free(&arena);
}

static uint64_t microseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_usec;
}

void account_task(struct shepherd *shepherd, uint32_t task, const struct rusage *used)
{
    const struct {
        Measure__Kind kind;
        uint64_t value;
    } figures[] = {
        {MEASURE__KIND__CPU, (microseconds(used->ru_utime) + microseconds(used->ru_stime)) / 1000},
        {MEASURE__KIND__RESIDENT, (uint64_t)used->ru_maxrss << 10},
        {MEASURE__KIND__PAGES, (uint64_t)used->ru_majflt},
        {MEASURE__KIND__READ, (uint64_t)used->ru_inblock * BLOCK_BYTES},
        {MEASURE__KIND__WRITTEN, (uint64_t)used->ru_oublock * BLOCK_BYTES},
    };
    const struct step *step = &shepherd->step;
    /* A script is one task, of which the totals say enough. */
    for (size_t i = 0; step->request && i < ARRAY_LEN(figures); i++)
        usage_count(shepherd->result.usage, figures[i].kind, figures[i].value,
                    step->charge->node->record->name, step->ranks[task], &shepherd->arena);
}

void account_total(Usage *usage)
{
    struct rusage used;
    if (getrusage(RUSAGE_CHILDREN, &used) < 0)
        return;
    usage->user_cpu_us = microseconds(used.ru_utime);
    usage->system_cpu_us = microseconds(used.ru_stime);
    usage->max_rss_kib = (uint64_t)used.ru_maxrss;
    usage->read_bytes = (uint64_t)used.ru_inblock * BLOCK_BYTES;
    usage->written_bytes = (uint64_t)used.ru_oublock * BLOCK_BYTES;
}
