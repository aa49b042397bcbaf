#include "model/breach.h"

#include "base/sizes.h"
#include "base/text.h"
#include "base/times.h"

enum unit {
    COUNT,
    TRES,
    MINUTES,
    DURATION,
};

/* A reason is "QOS" or "Assoc", the stem, the family of the TRES, and the ending. */
static const struct wording {
    const char *name, *stem, *ending;
    enum unit unit;
    bool is_shared;   /* other jobs use it up */
    bool lacks_owner; /* the reason starts with its stem */
} wordings[] = {
    [LIMIT__KIND__UNKNOWN] = {"Unknown", "ResourceLimit", ""},
    [LIMIT__KIND__GRP_TRES] = {"GrpTRES", "Grp", "", TRES, true},
    [LIMIT__KIND__GRP_TRES_MINS] = {"GrpTRESMins", "Grp", "Minutes", MINUTES, true},
    [LIMIT__KIND__GRP_TRES_RUN_MINS] = {"GrpTRESRunMins", "Grp", "RunMinutes", MINUTES, true},
    [LIMIT__KIND__GRP_JOBS] = {"GrpJobs", "GrpJobsLimit", "", COUNT, true},
    [LIMIT__KIND__GRP_JOBS_ACCRUE] = {"GrpJobsAccrue", "JobLimit", "", COUNT, true},
    [LIMIT__KIND__GRP_SUBMIT_JOBS] = {"GrpSubmitJobs", "GrpSubmitJobsLimit", "", COUNT, true},
    [LIMIT__KIND__GRP_WALL] = {"GrpWall", "GrpWallLimit", "", DURATION, true},
    [LIMIT__KIND__MAX_TRES_PER_JOB] = {"MaxTRESPerJob", "Max", "PerJob", TRES},
    [LIMIT__KIND__MAX_TRES_PER_NODE] = {"MaxTRESPerNode", "Max", "PerNode", TRES},
    [LIMIT__KIND__MAX_TRES_MINS_PER_JOB] = {"MaxTRESMinsPerJob", "Max", "MinutesPerJob", MINUTES},
    [LIMIT__KIND__MAX_WALL_PER_JOB] = {"MaxWall", "MaxWallDurationPerJobLimit", "", DURATION},
    [LIMIT__KIND__MIN_TRES_PER_JOB] = {"MinTRESPerJob", "Min", "", TRES},
    [LIMIT__KIND__MAX_JOBS_PER_USER] = {"MaxJobsPerUser", "MaxJobsPerUserLimit", "", COUNT, true},
    [LIMIT__KIND__MAX_JOBS_ACCRUE_PER_USER] = {"MaxJobsAccruePerUser", "JobLimit", "", COUNT, true},
    [LIMIT__KIND__MAX_SUBMIT_JOBS_PER_USER] = {"MaxSubmitJobsPerUser", "MaxSubmitJobPerUserLimit",
                                               "", COUNT, true},
    [LIMIT__KIND__MAX_TRES_PER_USER] = {"MaxTRESPerUser", "Max", "PerUser", TRES, true},
    [LIMIT__KIND__MAX_TRES_RUN_MINS_PER_USER] = {"MaxTRESRunMinsPerUser", "Max", "RunMinsPerUser",
                                                 MINUTES, true, true},
    [LIMIT__KIND__MAX_JOBS_PER_ACCOUNT] = {"MaxJobsPerAccount", "MaxJobsPerAccount", "", COUNT,
                                           true, true},
    [LIMIT__KIND__MAX_JOBS_ACCRUE_PER_ACCOUNT] = {"MaxJobsAccruePerAccount", "JobLimit", "", COUNT,
                                                  true},
    [LIMIT__KIND__MAX_SUBMIT_JOBS_PER_ACCOUNT] = {"MaxSubmitJobsPerAccount",
                                                  "MaxSubmitJobsPerAccount", "", COUNT, true, true},
    [LIMIT__KIND__MAX_TRES_PER_ACCOUNT] = {"MaxTRESPerAccount", "Max", "PerAccount", TRES, true,
                                           true},
    [LIMIT__KIND__MAX_TRES_RUN_MINS_PER_ACCOUNT] = {"MaxTRESRunMinsPerAccount", "Max",
                                                    "RunMinsPerAccount", MINUTES, true, true},
    [LIMIT__KIND__MIN_PRIO_THRESHOLD] = {"MinPrioThreshold", "ResourceLimit", ""},
    [LIMIT__KIND__GUARANTEED_TRES] = {"GuaranteedTRES", "Grp", "", TRES},
};

/* Slurm's words that do not follow the rule. */
static const char *const irregulars[][2] = {
    {"QOSGrpCpu", "QOSGrpCpuLimit"},
    {"QOSGrpCpuMinutes", "QOSGrpCPUMinutesLimit"},
    {"QOSGrpCpuRunMinutes", "QOSGrpCPURunMinutesLimit"},
    {"QOSGrpMemory", "QOSGrpMemLimit"},
    {"QOSGrpNode", "QOSGrpNodeLimit"},
    {"QOSMaxCpuPerJob", "QOSMaxCpuPerJobLimit"},
    {"QOSMaxCpuMinutesPerJob", "QOSMaxCpuMinutesPerJobLimit"},
    {"QOSMaxNodePerJob", "QOSMaxNodePerJobLimit"},
    {"QOSMaxCpuPerUser", "QOSMaxCpuPerUserLimit"},
    {"QOSMaxNodePerUser", "QOSMaxNodePerUserLimit"},
    {"QOSMinCpu", "QOSMinCpuNotSatisfied"},
    {"AssocGrpCpu", "AssocGrpCpuLimit"},
    {"AssocGrpCpuMinutes", "AssocGrpCPUMinutesLimit"},
    {"AssocGrpCpuRunMinutes", "AssocGrpCPURunMinutesLimit"},
    {"AssocGrpMem", "AssocGrpMemLimit"},
    {"AssocGrpNode", "AssocGrpNodeLimit"},
    {"AssocMaxCpuPerJob", "AssocMaxCpuPerJobLimit"},
    {"AssocMaxCpuMinutesPerJob", "AssocMaxCpuMinutesPerJobLimit"},
    {"AssocMaxNodePerJob", "AssocMaxNodePerJobLimit"},
    {"AssocMaxJobsPerUserLimit", "AssocMaxJobsLimit"},
    {"AssocMaxSubmitJobPerUserLimit", "AssocMaxSubmitJobLimit"},
};

/* A newer controller may send kinds that the table lacks. */
static const struct wording *wording_of(Limit__Kind kind)
{
    return &wordings[(size_t)kind < ARRAY_LEN(wordings) ? kind : LIMIT__KIND__UNKNOWN];
}

const char *limit_name(Limit__Kind kind, bool of_qos)
{
    if (!of_qos && kind == LIMIT__KIND__MAX_JOBS_PER_USER)
        return "MaxJobs";
    if (!of_qos && kind == LIMIT__KIND__MAX_JOBS_ACCRUE_PER_USER)
        return "MaxJobsAccrue";
    if (!of_qos && kind == LIMIT__KIND__MAX_SUBMIT_JOBS_PER_USER)
        return "MaxSubmitJobs";
    return wording_of(kind)->name;
}

/* 4, 0.5, 16G, 01:00:00. Minutes are rounded up. */
static void format_amount(struct buf *out, Limit__Kind kind, const char *tres, uint64_t amount)
{
    enum unit unit = wording_of(kind)->unit;
    if (unit == DURATION)
        duration_format(out, (seconds)MIN(amount, (uint64_t)FOREVER));
    else if (unit == TRES && text_equal(tres, "mem"))
        size_format_mib(out, DIV_CEIL(amount, MILLI));
    else if (unit == TRES)
        count_format_milli(out, amount);
    else
        buf_put_number(out, (int64_t)(unit == MINUTES ? DIV_CEIL(amount, MILLI) : amount), 0);
}

uint64_t limit_milli(Limit__Kind kind, uint64_t amount)
{
    enum unit unit = wording_of(kind)->unit;
    if (unit == TRES || unit == MINUTES)
        return amount;
    return MIN(amount, UINT64_MAX / MILLI) * MILLI / (unit == DURATION ? MINUTE : 1);
}

static const char *family_of(const Breach *breach)
{
    const char *const families[][2] = {
        {"cpu", "Cpu"},    {"mem", *breach->qos ? "Memory" : "Mem"},
        {"node", "Node"},  {"billing", "Billing"},
        {"gres/", "GRES"}, {"license/", "License"},
    };
    for (size_t i = 0; i < ARRAY_LEN(families); i++)
        if (text_starts_with(breach->tres, families[i][0]))
            return families[i][1];
    return *breach->tres ? "Unknown" : "";
}

void breach_put_reason(struct buf *out, const Breach *breach)
{
    if (breach->kind == LIMIT__KIND__UNKNOWN) {
        buf_puts(out, *breach->qos ? "InvalidQOS" : "InvalidAccount");
        return;
    }
    const struct wording *wording = wording_of(breach->kind);
    struct buf regular = {0};
    if (!wording->lacks_owner)
        buf_puts(&regular, *breach->qos ? "QOS" : "Assoc");
    buf_printf(&regular, "%s%s%s", wording->stem, family_of(breach), wording->ending);
    const char *word = buf_text(&regular);
    for (size_t i = 0; i < ARRAY_LEN(irregulars); i++)
        if (text_equal(word, irregulars[i][0]))
            word = irregulars[i][1];
    buf_puts(out, word);
    buf_free(&regular);
}

static void put_holder(struct buf *out, const Breach *breach)
{
    if (*breach->qos)
        buf_printf(out, "QOS %s", breach->qos);
    else if (*breach->user)
        buf_printf(out, "user %s in account %s", breach->user, breach->account);
    else
        buf_printf(out, "account %s", breach->account);
    if (*breach->partition)
        buf_printf(out, " of partition %s", breach->partition);
}

void breach_describe(struct buf *out, const Breach *breach)
{
    put_holder(out, breach);
    if (breach->kind == LIMIT__KIND__UNKNOWN) {
        buf_puts(out, " does not exist");
        return;
    }
    buf_printf(out, " has %s=%s%s", limit_name(breach->kind, *breach->qos), breach->tres,
               *breach->tres ? "=" : "");
    format_amount(out, breach->kind, breach->tres, breach->limit);
    if (*breach->qos && *breach->user)
        buf_printf(out, " for user %s", breach->user);
    else if (*breach->qos && *breach->account)
        buf_printf(out, " for account %s", breach->account);

    if (wording_of(breach->kind)->is_shared) {
        buf_puts(out, ", with ");
        format_amount(out, breach->kind, breach->tres, breach->in_use);
        buf_puts(out, " in use");
    }
    if (breach->wanted >= BREACH_ENDLESS) {
        buf_puts(out, ", and the job has no time limit");
    } else if (breach->wanted) {
        buf_puts(out, breach->kind == LIMIT__KIND__MIN_TRES_PER_JOB ? ", and the job asks for "
                                                                    : ", and the job needs ");
        format_amount(out, breach->kind, breach->tres, breach->wanted);
    }
}
