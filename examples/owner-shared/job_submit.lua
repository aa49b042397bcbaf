-- Lets an owner's job run in the shared partition too, when its own is full or at its limit. It can
-- be preempted there, so a job that must not be opts out with --comment=owned-only.

local SHARED = "shared"

local function has(list, name)
    return list ~= nil and ("," .. list .. ","):find("," .. name .. ",", 1, true) ~= nil
end

-- An outsider who names an owner's partition should be refused, and not quietly sent elsewhere.
local function is_owner(job_desc, part_list)
    local partition = part_list[job_desc.partition]
    local account = job_desc.account or job_desc.default_account
    return partition and account and has(partition.allow_accounts, account:lower())
end

function slurm_job_submit(job_desc, part_list, submit_uid)
    local shared = part_list[SHARED]
    if not shared or not is_owner(job_desc, part_list) or job_desc.comment == "owned-only" then
        return slurm.SUCCESS
    end
    if job_desc.time_limit ~= slurm.NO_VAL and job_desc.time_limit > shared.max_time then
        slurm.log_user("this job is too long for %s, and will wait for %s", SHARED, job_desc.partition)
        return slurm.SUCCESS
    end
    job_desc.partition = job_desc.partition .. "," .. SHARED
    return slurm.SUCCESS
end

function slurm_job_modify(job_desc, job_rec, part_list, modify_uid)
    return slurm.SUCCESS
end
