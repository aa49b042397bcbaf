/* scontrol update JobId=... */
#include "options/update.h"
#include "parse.h"

static struct error err;
static struct spec_update update;

static JobSpec *begin(const char *flags)
{
    JobSpec *spec = sbatch(flags, "");
    update = (struct spec_update){.spec = spec, .arena = parsed.arena, .now = NOW};
    return spec;
}

static void set(const char *key, const char *value)
{
    if (spec_update_apply(&update, key, value, &err) < 0)
        fail_msg("%s", err.message);
}

static const char *refusal(const char *key, const char *value)
{
    assert_int_equal(spec_update_apply(&update, key, value, &err), -1);
    return err.message;
}

TEST(a_time_limit_is_set_or_moved_while_the_job_runs)
{
    JobSpec *spec = begin("-t 60");
    set("timelimit", "+30");
    set("TimeLimit-", "0:10:00");
    assert_int_equal(spec->time_limit, 80 * MINUTE);
    assert_contains(refusal("TimeLimit", "-80"), "no time");
    set("TimeLimit", "-1");
    assert_true(spec->time_limit == FOREVER);
    assert_contains(refusal("TimeLimit", "+5"), "only a limit that is a time");
    set("Name", "renamed");
    assert_string_equal(spec->name, "renamed");
    assert_false(update.needs_waiting);
}

TEST(resources_change_in_one_part_and_only_while_it_waits)
{
    JobSpec *spec = begin("-n1 : -n4 --gres=fpga --gpus-per-task=1 --mem=4G");
    update.part = 1;
    set("NumNodes", "2-3");
    set("NumCPUs", "8");
    set("MinMemoryCPU", "500");
    set("Gres", "nic:2");
    const Part *part = spec->parts[1];
    assert_int_equal(part->max_nodes, 3);
    assert_int_equal(part->cpu_milli_per_task, 2000);
    assert_int_equal(part->memory_per, PART__MEMORY_PER__CPU);
    assert_string_equal(devices(part), "nic:2/node gpu:1/task");
    assert_int_equal(spec->parts[0]->max_nodes, 0);
    assert_true(update.needs_waiting);
    assert_contains(refusal("NumCPUs", "6"), "do not divide among 4 tasks");
}

TEST(an_empty_value_clears)
{
    JobSpec *spec = begin("-d afterok:7 -C fast -w n1 --gres=gpu --mail-type=END --switches=1");
    const char *keys[] = {"Dependency", "Features", "ReqNodeList", "Gres", "MailType"};
    for (size_t i = 0; i < ARRAY_LEN(keys); i++)
        set(keys[i], "");
    set("Switches", "0");
    const Part *part = spec->parts[0];
    assert_false(*spec->dependency || *spec->mail_types || *part->constraint || *part->nodelist);
    assert_int_equal(part->n_devices + part->switches + spec->n_unsupported, 0);
}

TEST(a_refusal_changes_nothing_and_reads_no_file)
{
    JobSpec *spec = begin("-N2 --gres=gpu");
    assert_contains(refusal("NumNodes", "3-1"), "NumNodes: ");
    assert_contains(refusal("Gres", "nic,gpu:"), "Gres: ");
    assert_contains(refusal("ReqNodeList", "/etc/hostname"), "not a list of nodes");
    assert_contains(refusal("WorkDir", "relative"), "absolute");
    assert_contains(refusal("TimeLimt", "5"), "did you mean TimeLimit?");
    assert_int_equal(spec->parts[0]->min_nodes, 2);
    assert_string_equal(devices(spec->parts[0]), "gpu:1/node");
    assert_false(update.needs_waiting);
}
