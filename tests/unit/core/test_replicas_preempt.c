/* Services that preempt, and are preempted. */
#include "yard.h"

static struct yard *zones_create(void)
{
    return yard_create("TopologyLevels=zone\n"
                       "PreemptType=preempt/partition_prio\n"
                       "PreemptMode=CANCEL\n"
                       "NodeName=a[1-2] CPUs=1 Labels=zone:a\n"
                       "NodeName=b[1-2] CPUs=1 Labels=zone:b\n"
                       "PartitionName=low Nodes=ALL Default=YES PriorityTier=1\n"
                       "PartitionName=high Nodes=ALL PriorityTier=2\n");
}

/* How many jobs of that id, or its replicas, run in the zone. */
static unsigned running_in(const struct yard *yard, job_id id, char zone)
{
    unsigned count = 0;
    vec_each (job, &yard->running)
        count += ((*job)->id == id || (*job)->array_id == id) && *(*job)->grants[0]->node == zone;
    return count;
}

TEST(a_replica_preempts_in_the_zone_that_the_spread_needs_though_another_has_room)
{
    struct yard *yard = zones_create();
    job_id first = yard_sbatch(yard, "-w b1 -t 60"), second = yard_sbatch(yard, "-w b2 -t 60");
    job_id service = yard_sbatch(yard, "-p high --replicas=2 --across=zone -t 60");
    yard_pass(yard, 1);
    assert_int_equal(running_in(yard, service, 'a'), 1);
    assert_int_equal(running_in(yard, service, 'b'), 1);
    assert_int_equal(running_in(yard, first, 'b') + running_in(yard, second, 'b'), 1);
    yard_destroy(yard);
}

TEST(a_preempted_replica_is_replaced_in_its_zone_even_where_victims_are_cancelled)
{
    struct yard *yard = zones_create();
    job_id service = yard_sbatch(yard, "--replicas=2 --across=zone -t 60");
    yard_sbatch(yard, "-p high -w b[1-2] -N2 -t 10");
    yard_pass(yard, MINUTE);
    assert_int_equal(running_in(yard, service, 'a'), 1);
    assert_int_equal(running_in(yard, service, 'b'), 0);
    assert_string_equal(yard_why(yard, service)->cause, "replicas");

    yard_pass(yard, 10 * MINUTE);
    assert_int_equal(running_in(yard, service, 'a'), 1);
    assert_int_equal(running_in(yard, service, 'b'), 1);
    yard_destroy(yard);
}
