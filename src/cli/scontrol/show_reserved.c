/* scontrol show reservations, and licences: what is set aside or counted across the cluster. */

#include "base/text.h"
#include "cli/scontrol/record.h"
#include "cli/view/reservation_fields.h"
#include "view/site.h"

int show_reservations(struct scontrol *scontrol, struct words words, struct error *err)
{
    struct records records = {scontrol, .json.key = "reservations"};
    const Reply *site = scontrol_ask(scontrol, REQUEST__BODY_LIST_NODES, err);
    if (!site)
        return -1;
    for (size_t i = 0; i < site->n_reservations; i++)
        if (!words.count || text_equal(words.at[0], site->reservations[i]->name))
            record_show(&records, &reservation_keys, &reservation_members,
                        &(struct row){&scontrol->display, .reservation = site->reservations[i],
                                      .site = site});
    return records_finish(&records, words, "Reservation", NO_RESERVATIONS);
}

static int64_t free_licenses(const struct row *row)
{
    return row->license->total - MIN(row->license->total, row->license->used);
}

static const struct column license_keys[] = {
    {"LicenseName", AT(license, name)},
    {"Total", AT(license, total), .traits = NEW_LINE},
    {"Used", AT(license, used)},
    {"Free", NUMBER(free_licenses)},
    {"Reserved", ZERO},
    {"Remote", FIXED("no")},
};

static const struct column license_members[] = {
    {"LicenseName", AT(license, name)},
    {"Total", AT(license, total)},
    {"Used", AT(license, used)},
    {"Free", NUMBER(free_licenses)},
    {"Reserved", ZERO},
    {"Remote", ZERO, .style = AS_YES_NO},
};

int show_licenses(struct scontrol *scontrol, struct words words, struct error *err)
{
    static const struct columns keys = COLUMNS(license_keys), members = COLUMNS(license_members);
    struct records records = {scontrol, .json.key = "licenses"};
    const Reply *reply = scontrol_ask(scontrol, REQUEST__BODY_READ_STATISTICS, err);
    if (!reply)
        return -1;
    for (size_t i = 0; i < reply->n_licenses; i++)
        if (!words.count || text_equal(words.at[0], reply->licenses[i]->name))
            record_show(&records, &keys, &members,
                        &(struct row){&scontrol->display, .license = reply->licenses[i]});
    return records_finish(&records, words, "License", "No licenses configured in Slurm.");
}
