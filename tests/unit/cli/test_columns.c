#include "unit.h"

#include <strings.h>

#include "cli/sacct/columns.h"
#include "cli/sinfo/columns.h"
#include "cli/squeue/columns.h"
#include "model/message.h"

static const struct display display = {.now = 2000, .cluster = "c", .unit = UNIT_FITTING};

static char *text_of(const struct column *column, const struct row *row, struct arena *arena)
{
    struct buf out = {0}, scratch = {0};
    column_put(&out, column, row, &scratch);
    buf_free(&scratch);
    return arena_take(arena, &out);
}

static struct row job_row(JobState state, struct arena *arena)
{
    JobRecord *job = MESSAGE_NEW(arena, job_record);
    PartTotals *totals = MESSAGE_NEW(arena, part_totals);
    job->id = 7;
    job->state = state;
    job->start_time = 1000;
    totals->nodelist = "n[1-2]";
    MESSAGE_APPEND(arena, job, parts, totals);
    return (struct row){&display, job, .totals = totals};
}

/* With no spec, a function that read it would crash, and a member of it would be blank. */
TEST(summary_columns_need_no_details)
{
    struct arena arena = {0};
    for (JobState each = 0; each <= JOB_STATE__REQUEUED; each++) {
        struct row bare = job_row(each, &arena), full = job_row(each, &arena);
        NodeGrant *grant = MESSAGE_NEW(&arena, node_grant);
        grant->node = "n1";
        MESSAGE_APPEND(&arena, (JobRecord *)full.job, grants, grant);
        for (size_t i = 0; i < squeue_job_columns.columns.count; i++) {
            const struct column *column = &squeue_job_columns.columns.at[i];
            if (!(column->traits & SUMMARY))
                continue;
            assert_string_equal(text_of(column, &bare, &arena), text_of(column, &full, &arena));
            if (column->source.kind >= SOURCE_STRING)
                assert_true(column->source.holder == offsetof(struct row, job) ||
                            column->source.holder == offsetof(struct row, totals));
        }
    }
    arena_free(&arena);
}

TEST(each_name_and_letter_means_one_column_and_all_has_every_letter)
{
    const struct catalogue *catalogues[] = {&squeue_job_columns, &squeue_step_columns,
                                            &sinfo_columns};
    for (size_t i = 0; i < ARRAY_LEN(catalogues); i++) {
        const struct columns *columns = &catalogues[i]->columns;
        for (const struct column *column = columns->at; column < columns->at + columns->count;
             column++) {
            assert_ptr_equal(columns_find(columns, column->name), column);
            if (!column->letter)
                continue;
            assert_ptr_equal(columns_find_letter(columns, column->letter), column);
            assert_contains(catalogues[i]->all, ((char[]){'%', column->letter, '\0'}));
        }
    }
}

TEST(the_fields_of_sacct_are_in_alphabetical_order)
{
    for (size_t i = 1; i < sacct_columns.count; i++)
        if (strcasecmp(sacct_columns.at[i - 1].name, sacct_columns.at[i].name) >= 0)
            fail_msg("%s is out of order", sacct_columns.at[i].name);
}

TEST(a_job_reads_running_until_its_processes_are_gone)
{
    JobRecord job = JOB_RECORD__INIT;
    job.state = JOB_STATE__CANCELLED;
    assert_int_equal(accounted_state(&job), JOB_STATE__CANCELLED);
    job.completing = true;
    assert_int_equal(accounted_state(&job), JOB_STATE__RUNNING);
    job.requeue_follows = true;
    assert_int_equal(accounted_state(&job), JOB_STATE__REQUEUED);
}

TEST(sinfo_names_every_state_of_a_node)
{
    static const struct {
        bool responding, down, drain, completing;
        uint32_t used_cpus;
        const char *compact, *complete;
    } cases[] = {
        {true, .compact = "idle", "idle"},
        {true, .used_cpus = 1, "mix", "mixed"},
        {true, .used_cpus = 4, "alloc", "allocated"},
        {true, .completing = true, 4, "comp", "allocated+completing"},
        {true, .drain = true, .compact = "drain", "idle+drain"},
        {true, .drain = true, .used_cpus = 4, "drng", "allocated+drain"},
        {true, .down = true, .compact = "down", "down"},
        {false, .compact = "unk*", "unknown+not_responding"},
        {false, .used_cpus = 1, "mix*", "mixed+not_responding"},
        {false, true, true, .compact = "drain*", "down+drain+not_responding"},
    };
    struct arena arena = {0};
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        NodeRecord record = {.down = cases[i].down, .drain = cases[i].drain};
        NodeInfo node = {.record = &record,
                         .cpus = 4,
                         .used_cpu_milli = cases[i].used_cpus * 1000,
                         .jobs = cases[i].used_cpus,
                         .responding = cases[i].responding,
                         .completing = cases[i].completing};
        struct row row = {&display, .node = &node, .record = &record};
        const struct columns *columns = &sinfo_columns.columns;
        assert_string_equal(text_of(columns_find(columns, "StateCompact"), &row, &arena),
                            cases[i].compact);
        assert_string_equal(text_of(columns_find(columns, "StateComplete"), &row, &arena),
                            cases[i].complete);
    }
    arena_free(&arena);
}
