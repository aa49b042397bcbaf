#include "base/text.h"
#include "sim/input.h"
#include "sim/trace.h"
#include "unit.h"

static struct workload workload;
static struct error err;

static int parse_bytes(const char *bytes, size_t length, struct trace_options options)
{
    workload_free(&workload);
    workload = (struct workload){0};
    struct buf text = {0};
    buf_add(&text, bytes, length);
    int result = input_decode(&text, &err);
    if (result == 0)
        result = trace_parse(buf_text(&text), &options, &workload, &err);
    buf_free(&text);
    return result;
}

static const struct trace_job *jobs_of(const char *text, size_t count)
{
    if (parse_bytes(text, strlen(text), (struct trace_options){0}) < 0)
        fail_msg("%s", err.message);
    assert_int_equal(workload.jobs.count, count);
    return workload.jobs.at;
}

static const char *refusal_of(const char *text)
{
    assert_int_equal(parse_bytes(text, strlen(text), (struct trace_options){0}), -1);
    return err.message;
}

static const struct drop *dropped(const char *cause)
{
    vec_each (drop, &workload.drops.causes)
        if (text_equal(drop->cause, cause))
            return drop;
    static const struct drop none = {.first = ""};
    return &none;
}

TEST(swf_follows_the_archive_s_rules)
{
    const struct trace_job *jobs = jobs_of("; MaxProcs: 8\n"
                                           "; UnixStartTime: 1000\n"
                                           "1 50 3 90 2 -1 -1 4 60 2048 1 7 9 -1 -1 -1 -1 -1\n"
                                           "2 10 -1 30 2 1.5 -1 -1 60 -1 0 7 9 -1 -1 -1 -1 -1\n"
                                           "3 10 0 30 9 -1 -1 4 60 -1 1 7 9 -1 -1 -1 -1 -1\n"
                                           "4 10 0 0 1 -1 -1 1 60 -1 1 7 9 -1 -1 -1 -1 -1\n"
                                           "5 10 0 30 1 -1 -1 1 -1 -1 1 7 9 -1 -1 -1 -1 -1\n"
                                           "6 -1 0 30 1 -1 -1 1 60 -1 1 7 9 -1 -1 -1 -1 -1\n"
                                           "7 10 0 30 -1 -1 -1 -1 60 -1 1 7 9 -1 -1 -1 -1 -1\n"
                                           "8 10 0 oops 1 -1 -1 1 60 -1 1 7 9 -1 -1 -1 -1 -1\n"
                                           "9 10 0 30 1 -1 -1 1 6",
                                           2);
    assert_string_equal(jobs[0].label, "2");
    assert_int_equal(jobs[0].size.total.cpu_milli, 2000);
    assert_int_equal(jobs[0].recorded_start, NO_TIME);
    assert_int_equal(jobs[1].size.total.cpu_milli, 4000);
    assert_int_equal(jobs[1].size.memory_mib, 8);
    assert_int_equal(jobs[1].run_time, 60);
    assert_int_equal(jobs[1].recorded_start, 53);
    assert_int_equal(workload.recorded_capacity.cpu_milli, 8000);
    assert_int_equal(workload.epoch, 1000);

    assert_int_equal(workload.drops.total, 7);
    assert_string_equal(dropped("larger than MaxProcs")->first, "line 5");
    assert_string_equal(dropped("no run time")->first, "line 6");
    assert_string_equal(dropped("no time limit")->first, "line 7");
    assert_string_equal(dropped("no submit time")->first, "line 8");
    assert_string_equal(dropped("no size")->first, "line 9");
    assert_string_equal(dropped("unreadable record")->first, "line 10: 'oops' in field 4");
    assert_string_equal(dropped("incomplete record")->first, "line 11: 9 fields of 18");
}

TEST(swf_that_went_through_a_spreadsheet)
{
    static const char *const texts[] = {
        "My log\n\n1 5 0 30 2 -1 -1 2 60 -1 1 7 9 -1 -1 -1 -1 -1\n",
        "\"; MaxProcs: 8\",,,\n,,,\n1,5,0,30,2,-1,-1,2,60,-1,1,7,9,-1,-1,-1,-1,-1\n",
        "; MaxProcs: 8\n1;5;0;30;2;1,5;-1;2;60;-1;1;7;9;-1;-1;-1;-1;-1\n",
        "; MaxProcs: 8\n\t1\t5\t0\t30\t2\t-1\t-1\t2\t60\t-1\t1\t7\t9\t-1\t-1\t-1\t-1\t-1\r\n",
    };
    for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
        const struct trace_job *job = jobs_of(texts[i], 1);
        assert_true(job->submit == 5 && job->run_time == 30 && job->time_limit == 60);
        assert_int_equal(workload.drops.total, 0);
    }
}

TEST(sacct_output)
{
    const struct trace_job *jobs = jobs_of(
        "JobID|JobName|User|Partition|Submit|Eligible|Start|Elapsed|Timelimit|ReqTRES|AllocTRES|"
        "State\n"
        "7|a|b \"|ana|gpu|2024-03-01T08:00:00|2024-03-01T08:01:00|2024-03-01T08:01:05|1-00:00:01|"
        "2-00:00:00|gres/gpu=4|cpu=16,gres/gpu:a100=4,gres/gpu=4,mem=62.50G,node=2|COMPLETED\n"
        "7.batch|batch|||2024-03-01T08:01:05||2024-03-01T08:01:05|01:00:00|||cpu=8|COMPLETED\n"
        "7.0|python|||2024-03-01T08:01:05||2024-03-01T08:01:05|01:00:00|||cpu=8|COMPLETED\n"
        "8_[1-3]|\"x|bob|gpu|2024-03-01T08:02:00|Unknown|None|00:00:00|10:00|cpu=1||PENDING\n"
        "9_1|y\"|bob|gpu|2024-03-01T08:03:00||2024-03-01T08:03:00|00:00:00|Partition_Limit|"
        "gres/gpu:v100=1|cpu=1,gres/gpu:v100=1|COMPLETED\n",
        2);
    assert_string_equal(jobs[0].submitter.user, "ana");
    assert_string_equal(jobs[0].size.partitions, "gpu");
    assert_int_equal(jobs[0].begin - jobs[0].submit, 60);
    assert_int_equal(jobs[0].recorded_wait, 5);
    assert_int_equal(jobs[0].run_time, DAY + 1);
    assert_int_equal(jobs[0].time_limit, 2 * DAY);
    assert_int_equal(jobs[0].size.nodes, 2);
    assert_int_equal(jobs[0].size.total.gpu_milli, 4000);
    assert_int_equal(jobs[0].size.memory_mib, 64000);
    assert_string_equal(jobs[0].size.gpu_type, "");

    assert_string_equal(jobs[1].label, "9_1");
    assert_string_equal(jobs[1].size.gpu_type, "v100");
    assert_int_equal(jobs[1].run_time, 1);
    assert_int_equal(jobs[1].time_limit, 0);
    assert_int_equal(workload.drops.total, 1);
    assert_string_equal(dropped("never started")->first, "line 5");
}

TEST(the_columns_of_older_sacct)
{
    const struct trace_job *job =
        jobs_of("JobIDRaw|Submit|Start|End|TimelimitRaw|NNodes|NCPUS|ReqMem|AllocGRES|\n"
                "7|1000|1010|1100|30|2|1K|16Mc|gpu:k80:4|\n",
                1);
    assert_int_equal(job->run_time, 90);
    assert_int_equal(job->time_limit, 30 * MINUTE);
    assert_int_equal(job->size.memory_mib, 16384);
    assert_int_equal(job->size.total.gpu_milli, 4000);
}

TEST(one_table_however_it_was_saved)
{
    static const char *const texts[] = {
        "submit,run_time,gpus,user\n60,1500,0.5,Zoë\n",
        "\xef\xbb\xbfsubmit,run_time,gpus,user\r\n\r\n60,1500,0.5,Zoë\r\n,,,\r\n\x1a",
        "submit,run_time,gpus,user\r60,1500,0.5,Zo\xeb",
        "sep=;\nJobs of May;;;\n\nSubmit Time;Run time;GPUs;User\n60;1.500;0,5;Zoë\n",
        "\"submit\"\t\"duration\"\t\"num_gpus\"\t\"user\"\n \"60\" \t\"1,500\"\t.5\t\"Zoë\"\n",
        "arrival  runtime  gpu  user\n-------  -------  ---  ----\n  60  00:25:00  0.5  Zoë\n",
        "submit_min,Run time (min),gpus,user,note\n1,25,0.5,Zoë,\"two\nlines, \"\"q\"\"\"\n",
        "submit,run_time,gpus,user\ns,[min],,\n60,25,0.5,Zoë\nTotal,25,0.5,\n",
        "```\n| submit | run | gpus | user |\n|---|---|---|---|\n| 60 | 25m | 0.5 | Zoë |\n```",
        "submit,run_time,gpus,user\n# a note\nsubmit,run_time,gpus,user\n60,1500,0.5,Zoë\n",
    };
    for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
        const struct trace_job *job = jobs_of(texts[i], 1);
        if (job->submit != 60 || job->run_time != 1500 || job->size.total.gpu_milli != 500 ||
            !text_equal(job->submitter.user, "Zoë") || workload.drops.total)
            fail_msg("misread: %s", texts[i]);
    }
}

TEST(utf16_with_and_without_a_mark)
{
    static const uint16_t text[] = u"\ufeffsubmit,run,cpus,user\r\n5,6,7,Zoë\r\n";
    for (size_t skipped = 0; skipped <= 2; skipped += 2) {
        assert_int_equal(parse_bytes((const char *)text + skipped, sizeof text - 2 - skipped,
                                     (struct trace_options){0}),
                         0);
        assert_string_equal(workload.jobs.at[0].submitter.user, "Zoë");
    }
}

TEST(rows_are_sorted_and_ties_keep_their_order)
{
    const struct trace_job *jobs =
        jobs_of("id,timestamp,duration,gpus\nz,1700000009000,1,1\nb,1700000001,1,1\n"
                "a,2023-11-14 22:13:21,1,1\n",
                3);
    assert_string_equal(jobs[0].label, "b");
    assert_string_equal(jobs[1].label, "a");
    assert_int_equal(jobs[2].submit, 1700000009);
}

TEST(a_missing_time_limit_is_made_up_and_said)
{
    static const char text[] = "submit,run_time,gpus\n0,70,1\n";
    assert_int_equal(jobs_of(text, 1)->time_limit, 70);
    assert_contains(workload.notes.lines.at[0], "no time limits");

    assert_int_equal(parse_bytes(text, strlen(text), (struct trace_options){.time_limit = DAY}), 0);
    assert_int_equal(workload.jobs.at[0].time_limit, DAY);
    assert_int_equal(workload.notes.lines.count, 0);
}

TEST(bad_rows_are_dropped_by_cause)
{
    jobs_of("submit,run_time,gpus\n0,5,1\n1,#DIV/0!,1\n2,1e99,1\n3,n/a,1\n4,5,0\n,5,1\n5", 1);
    assert_int_equal(dropped("unreadable run time")->count, 2);
    assert_string_equal(dropped("unreadable run time")->first, "line 3: '#DIV/0!'");
    assert_int_equal(dropped("no run time")->count, 2);
    assert_int_equal(dropped("no size")->count, 1);
    assert_int_equal(dropped("no submit time")->count, 1);
}

TEST(what_is_ambiguous_names_the_line_the_value_and_the_fix)
{
    static const char dates[] = "submit,run_time,gpus\n\n01/02/1970 00:00,5,1\n";
    assert_contains(refusal_of(dates), "line 3: in the submit time '01/02/1970 00:00'");
    assert_contains(err.message, "--dates dmy");
    struct trace_options options = {.notation.date_order = MONTH_FIRST};
    assert_int_equal(parse_bytes(dates, strlen(dates), options), 0);
    assert_int_equal(workload.jobs.at[0].submit, DAY);

    assert_contains(refusal_of("submit;run_time;gpus\n0;1.500;1\n"),
                    "line 2: in the run time '1.500'");
    assert_contains(err.message, "--decimal comma");
    assert_contains(refusal_of("submit,run_time,gpus\n45352.25,5,1\n"), "'submit (days)'");
    assert_contains(refusal_of("submit,run_time,gpus\n0,1,500,2\n"), "line 2 has 4 cells");
}

TEST(what_is_no_trace_is_refused_with_the_cause)
{
    assert_contains(refusal_of(""), "no jobs");
    assert_contains(refusal_of("Dear all,\nthe cluster is down.\n"), "no line is a header");
    assert_contains(refusal_of("job,run_time,gpus\n1,5,1\n"), "no column for the submit time");
    assert_contains(refusal_of("submit,run_time\n1,5\n"), "no column for the size");
    assert_contains(refusal_of("submit,run_time,gpus\n1,0,1\n"), "no run time (line 2)");
    assert_contains(refusal_of("PK\3\4..."), "zip archive");
}
