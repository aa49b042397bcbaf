#include "filter/fields.h"

#include "base/text.h"
#include "filter/codecs.h"

/* A place is an offset into these three, laid end to end. */
#define JOB(member) offsetof(JobSpec, member)
#define PART(member) (sizeof(JobSpec) + offsetof(Part, member))
#define PROCESS(member) (sizeof(JobSpec) + sizeof(Part) + offsetof(Process, member))

#define UNSET(mark) .unset = {.is_number = true, .number = (mark)}
#define NIL .unset = {0}

static const struct field fields[] = {
    {"account", &as_text, JOB(account), "Account", NIL},
    {"array_inx", &as_text, JOB(array), "--array", NIL},
    {"begin_time", &as_moment, JOB(begin), "StartTime", UNSET(0)},
    {"comment", &as_text, JOB(comment), "Comment", NIL},
    {"contiguous", &as_flag, PART(contiguous), "Contiguous", UNSET(NO_VAL16)},
    {"cores_per_socket", &as_count, PART(cores_per_socket), "CoresPerSocket", UNSET(NO_VAL16)},
    {"cpus_per_task", &as_milli, PART(cpu_milli_per_task), "CPUsPerTask", UNSET(NO_VAL16)},
    {"cpus_per_tres", &as_cpus_per_gpu, PART(cpus_per_gpu), "--cpus-per-gpu", NIL},
    {"deadline", &as_moment, JOB(deadline), "Deadline", UNSET(0)},
    {"dependency", &as_text, JOB(dependency), "Dependency", NIL},
    {"exc_nodes", &as_text, PART(exclude), "ExcNodeList", NIL},
    {"features", &as_text, PART(constraint), "Features", NIL},
    {"gres", &as_devices, DEVICE_ASK__PER__NODE, "TresPerNode", NIL},
    {"licenses", &as_text, PART(licenses), "Licenses", NIL},
    {"mail_type", &as_mail_types, JOB(mail_types), "MailType", UNSET(NO_VAL16)},
    {"mail_user", &as_text, JOB(mail_user), "MailUser", NIL},
    {"max_nodes", &as_most_nodes, PART(max_nodes), "NumNodes", UNSET(NO_VAL)},
    {"mem_per_tres", &as_memory_per_gpu, PART__MEMORY_PER__GPU, "--mem-per-gpu", NIL},
    {"min_cpus", &as_all_cpus, PART(cpu_milli_per_task), "NumCPUs", UNSET(NO_VAL)},
    {"min_mem_per_cpu", &as_memory, PART__MEMORY_PER__CPU, "MinMemoryCPU", NIL},
    {"min_mem_per_node", &as_memory, PART__MEMORY_PER__NODE, "MinMemoryNode", NIL},
    {"min_nodes", &as_fewest_nodes, PART(min_nodes), "NumNodes", UNSET(NO_VAL)},
    {"name", &as_text, JOB(name), "JobName", NIL},
    {"nice", &as_nice, JOB(nice), "Nice", UNSET(NO_VAL)},
    {"ntasks_per_core", &as_count, PART(tasks_per_core), "--ntasks-per-core", UNSET(NO_VAL16)},
    {"ntasks_per_gpu", &as_count, PART(tasks_per_gpu), "--ntasks-per-gpu", UNSET(NO_VAL16)},
    {"ntasks_per_node", &as_count, PART(tasks_per_node), "TasksPerNode", UNSET(NO_VAL16)},
    {"ntasks_per_socket", &as_count, PART(tasks_per_socket), "--ntasks-per-socket",
     UNSET(NO_VAL16)},
    {"ntasks_per_tres", &as_count, PART(tasks_per_gpu), "--ntasks-per-gpu", UNSET(NO_VAL16)},
    {"num_tasks", &as_count, PART(tasks), "NumTasks", UNSET(NO_VAL)},
    {"oversubscribe", &as_sharing, PART(sharing), "OverSubscribe", UNSET(NO_VAL16)},
    {"partition", &as_text, PART(partitions), "Partition", NIL},
    {"pn_min_cpus", &as_count, PART(min_cpus_per_node), "MinCPUsNode", UNSET(NO_VAL16)},
    {"pn_min_memory", &as_either_memory, 0, "MinMemoryNode", UNSET(NO_VAL64)},
    {"pn_min_tmp_disk", &as_size, PART(tmp_mib), "MinTmpDiskNode", UNSET(NO_VAL)},
    {"prefer", &as_text, PART(prefer), "Prefer", NIL},
    {"priority", &as_priority, JOB(priority), "Priority", UNSET(NO_VAL)},
    {"qos", &as_text, JOB(qos), "QOS", NIL},
    {"req_nodes", &as_text, PART(nodelist), "ReqNodeList", NIL},
    {"req_switch", &as_switches, PART(switches), "Switches", UNSET(NO_VAL)},
    {"requeue", &as_requeue, JOB(requeue), "Requeue", UNSET(NO_VAL16)},
    {"reservation", &as_text, PART(reservation), "Reservation", NIL},
    {"shared", &as_sharing, PART(sharing), "OverSubscribe", UNSET(NO_VAL16)},
    {"sockets_per_node", &as_count, PART(sockets_per_node), "ReqSockets", UNSET(NO_VAL16)},
    {"std_err", &as_text, PROCESS(error), "StdErr", NIL},
    {"std_in", &as_text, PROCESS(input), "StdIn", NIL},
    {"std_out", &as_text, PROCESS(output), "StdOut", NIL},
    {"threads_per_core", &as_count, PART(threads_per_core), "ReqThreads", UNSET(NO_VAL16)},
    {"time_limit", &as_minutes, JOB(time_limit), "TimeLimit", UNSET(NO_VAL)},
    {"time_min", &as_minutes, JOB(time_min), "TimeMin", UNSET(NO_VAL)},
    {"tres_per_job", &as_devices, DEVICE_ASK__PER__JOB, "TresPerJob", NIL},
    {"tres_per_node", &as_devices, DEVICE_ASK__PER__NODE, "TresPerNode", NIL},
    {"tres_per_socket", &as_devices, DEVICE_ASK__PER__SOCKET, "TresPerSocket", NIL},
    {"tres_per_task", &as_devices, DEVICE_ASK__PER__TASK, "TresPerTask", NIL},
    {"wait4switch", &as_switch_wait, PART(switches_wait), "Switches", UNSET(NO_VAL)},
    {"wckey", &as_text, JOB(wckey), "WCKey", NIL},
    {"work_dir", &as_text, PROCESS(work_dir), "WorkDir", NIL},
};

bool value_equal(struct value a, struct value b)
{
    if (a.text || b.text)
        return a.text && b.text && text_equal(a.text, b.text);
    return a.is_number == b.is_number && a.number == b.number;
}

const struct field *field_find(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(fields); i++)
        if (text_equal(fields[i].name, name))
            return &fields[i];
    return NULL;
}

bool field_is_text(const struct field *field)
{
    return field->codec->is_text;
}

bool field_is_of_process(const struct field *field)
{
    return field->place >= PROCESS(base);
}

static struct slot slot_of(const struct field *field, const struct spec_update *job)
{
    struct slot slot = {job->spec, job->spec->parts[job->part], .variant = field->place,
                        .arena = job->arena};
    if (field_is_of_process(field))
        slot.at = (char *)slot.spec->process + (field->place - PROCESS(base));
    else if (field->place >= PART(base))
        slot.at = (char *)slot.part + (field->place - PART(base));
    else
        slot.at = (char *)slot.spec + field->place;
    return slot;
}

struct value field_read(const struct field *field, const struct spec_update *job)
{
    struct slot slot = slot_of(field, job);
    struct value value = field->codec->read(&slot);
    return value.text || value.is_number ? value : field->unset;
}

int field_write(const struct field *field, struct spec_update *job, struct value value,
                Assignment *made, struct error *err)
{
    struct slot slot = slot_of(field, job);
    made->key = field->key;
    if (field->codec->spell(&slot, value, made, err) < 0)
        return -1;
    if (text_starts_with(made->key, "--"))
        return spec_update_option(job, made->key + strlen("--"), made->value, err);
    return spec_update_apply(job, made->key, made->value, err);
}

void field_clear(const struct field *field, struct spec_update *job)
{
    struct slot slot = slot_of(field, job);
    field->codec->clear(&slot);
}
