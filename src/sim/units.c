#include "sim/units.h"

#include <ctype.h>

#include "base/text.h"
#include "base/times.h"

/* As in Slurm, a G of memory is 1024 M however it is spelled. */
static const struct unit {
    enum cell_kind kind;
    const char *names;
    double worth;
} units[] = {
    {CELL_COUNT, "count,cpu,cpus,core,cores,gpu,gpus,node,nodes", 1},
    {CELL_COUNT, "k", 1 << 10}, /* as sacct shortens large counts */
    {CELL_COUNT, "milli,millicores", 0.001},
    {CELL_MEMORY, "b,bytes", 1.0 / (1 << 20)},
    {CELL_MEMORY, "k,kb,ki,kib", 1.0 / (1 << 10)},
    {CELL_MEMORY, "m,mb,mi,mib", 1},
    {CELL_MEMORY, "g,gb,gi,gib", 1 << 10},
    {CELL_MEMORY, "t,tb,ti,tib", 1 << 20},
    {CELL_DURATION, "ms,millis,milliseconds", 0.001},
    {CELL_DURATION, "s,sec,secs,second,seconds,utc,unix,epoch", 1},
    {CELL_DURATION, "m,min,mins,minute,minutes", MINUTE},
    {CELL_DURATION, "h,hr,hrs,hour,hours", HOUR},
    {CELL_DURATION, "d,day,days", DAY},
};

double unit_worth(const char *name, enum cell_kind kind)
{
    char lower[16] = {0};
    if (strlen(name) >= sizeof lower)
        return 0;
    for (size_t i = 0; name[i]; i++)
        lower[i] = (char)tolower((unsigned char)name[i]);
    for (size_t i = 0; i < ARRAY_LEN(units); i++)
        if (units[i].kind == (kind == CELL_MOMENT ? CELL_DURATION : kind) &&
            text_list_has(units[i].names, lower))
            return units[i].worth;
    return 0;
}
