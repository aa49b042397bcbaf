#include "filter/amendment.h"

#include "base/text.h"
#include "model/message.h"

struct spec_update amendment_before(const struct amendment *amendment)
{
    const JobRecord *record = amendment->job->record;
    JobSpec *spec = MESSAGE_UNPACK(amendment->arena, job_spec, record->spec.data, record->spec.len);
    if (!spec->process)
        spec->process = MESSAGE_NEW(amendment->arena, process);
    spec->time_limit = record->time_limit;
    spec->hold = false; /* which only says how it was submitted */
    return (struct spec_update){spec, amendment->job->part, amendment->arena, amendment->now,
                                false};
}

static struct spec_update blank(const struct amendment *amendment)
{
    JobSpec *spec = MESSAGE_NEW(amendment->arena, job_spec);
    spec->process = MESSAGE_NEW(amendment->arena, process);
    MESSAGE_APPEND(amendment->arena, spec, parts, MESSAGE_NEW(amendment->arena, part));
    return (struct spec_update){spec, 0, amendment->arena, amendment->now, false};
}

/* What is wrong with an assignment is for the controller to say. EndTime is a time limit in other
 * words, and must not slip past a rule about those. */
static void assign(const struct amendment *amendment, struct spec_update *job,
                   const Assignment *assignment)
{
    struct error ignored;
    seconds end, start = amendment->job->record->start_time;
    if (!text_equal_nocase(assignment->key, "EndTime"))
        spec_update_apply(job, assignment->key, assignment->value, &ignored);
    else if (moment_parse(assignment->value, amendment->now, MOMENT_FUTURE, &end, &ignored) == 0)
        job->spec->time_limit = MAX(end - start, (seconds)1);
}

/* A copy of the job as it would be. */
static struct spec_update amendment_after(const struct amendment *amendment)
{
    struct spec_update job = amendment_before(amendment);
    for (size_t i = 0; i < amendment->update->n_assignments; i++)
        assign(amendment, &job, amendment->update->assignments[i]);
    return job;
}

/* The job itself shows one that empties the field, and a blank job one that repeats its value. */
static bool gives(const struct amendment *amendment, const Assignment *assignment,
                  const struct field *field)
{
    struct spec_update trials[] = {amendment_before(amendment), blank(amendment)};
    for (size_t i = 0; i < ARRAY_LEN(trials); i++) {
        struct value before = field_read(field, &trials[i]);
        assign(amendment, &trials[i], assignment);
        if (!value_equal(before, field_read(field, &trials[i])))
            return true;
    }
    return false;
}

struct value amendment_read(const struct amendment *amendment, const struct field *field)
{
    for (size_t i = 0; i < amendment->update->n_assignments; i++) {
        if (gives(amendment, amendment->update->assignments[i], field)) {
            struct spec_update job = amendment_after(amendment);
            struct value value = field_read(field, &job);
            return field_is_text(field) && !value.text ? (struct value){.text = ""} : value;
        }
    }
    return field->unset;
}

int amendment_write(struct amendment *amendment, const struct field *field, struct value value,
                    struct error *err)
{
    struct spec_update job = amendment_after(amendment);
    Assignment *made = MESSAGE_NEW(amendment->arena, assignment);
    if (field_write(field, &job, value, made, err) < 0)
        return -1;
    if (text_starts_with(made->key, "--"))
        return fail(err, ERR_UNSUPPORTED, "%s cannot be changed after submission", made->key);
    MESSAGE_APPEND(amendment->arena, amendment->update, assignments, made);
    return 0;
}

void amendment_clear(struct amendment *amendment, const struct field *field)
{
    FilteredUpdate *update = amendment->update;
    Assignment **earlier = update->assignments;
    size_t count = update->n_assignments;
    update->assignments = NULL;
    update->n_assignments = 0;
    for (size_t i = 0; i < count; i++)
        if (!gives(amendment, earlier[i], field))
            MESSAGE_APPEND(amendment->arena, update, assignments, earlier[i]);
}
