#include "stored.h"

/* The last record of the job, which is that of its last attempt. */
static JobRecord *stored_job(const batch_vec *stored, job_id id)
{
    JobRecord *last = NULL;
    vec_each (batch, stored)
        for (size_t i = 0; i < (*batch)->n_jobs; i++)
            if ((*batch)->jobs[i]->id == id)
                last = (*batch)->jobs[i];
    return last;
}

static void add_step(struct arena *arena, Batch *state, StepRecord *step)
{
    for (size_t i = 0; i < state->n_steps; i++) {
        const StepKey *key = state->steps[i]->key;
        if (key->job == step->key->job && key->step == step->key->step)
            state->steps[i--] = state->steps[--state->n_steps];
    }
    if (!step->end_time)
        MESSAGE_APPEND(arena, state, steps, step);
}

static void add_entry(struct arena *arena, Batch *state, Entry *entry)
{
    for (size_t i = 0; i < state->n_entries; i++)
        if (strcmp(state->entries[i]->family, entry->family) == 0 &&
            strcmp(state->entries[i]->name, entry->name) == 0)
            state->entries[i--] = state->entries[--state->n_entries];
    if (entry->value.len)
        MESSAGE_APPEND(arena, state, entries, entry);
}

static int compare_steps(const void *left, const void *right)
{
    const StepKey *a = (*(StepRecord *const *)left)->key, *b = (*(StepRecord *const *)right)->key;
    return a->job != b->job ? COMPARE(a->job, b->job) : COMPARE(a->step, b->step);
}

void stored_restore(const batch_vec *stored, struct core *core, struct arena *arena)
{
    Batch *state = MESSAGE_NEW(arena, batch);
    state->counters = vec_last(stored)->counters;
    vec_each (batch, stored) {
        for (size_t i = 0; i < (*batch)->n_entries; i++)
            add_entry(arena, state, (*batch)->entries[i]);
        for (size_t i = 0; i < (*batch)->n_nodes; i++)
            MESSAGE_APPEND(arena, state, nodes, (*batch)->nodes[i]);
        for (size_t i = 0; i < (*batch)->n_receipts; i++)
            MESSAGE_APPEND(arena, state, receipts, (*batch)->receipts[i]);
        for (size_t i = 0; i < (*batch)->n_steps; i++)
            add_step(arena, state, (*batch)->steps[i]);
    }
    if (state->n_steps)
        qsort(state->steps, state->n_steps, sizeof *state->steps, compare_steps);
    for (job_id id = 1; id < state->counters->next_job_id; id++) {
        JobRecord *record = stored_job(stored, id);
        if (record &&
            (!record->end_time || record->end_time > state->counters->jobs_retired_until)) {
            MESSAGE_APPEND(arena, state, jobs, record);
        } else if (record && record->state != JOB_STATE__COMPLETED) {
            core_restore_failure(core, record->array_id ? record->array_id : id);
            core_restore_failure(core, id);
        }
    }
    core_restore(core, state);
    core_restore_done(core);
}
