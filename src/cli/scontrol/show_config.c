/* scontrol show config. */

#include "base/text.h"
#include "cli/scontrol/record.h"
#include "view/amounts.h"

enum {
    KEY_WIDTH = 23
};

static void show_setting(struct records *records, const Assignment *setting)
{
    if (records->scontrol->json) {
        record_put_json(records, json_pack("{so so}", "key", json_text(setting->key), "value",
                                           json_text(setting->value)));
        return;
    }
    buf_printf(&records->out, "%-*s = ", KEY_WIDTH, setting->key);
    text_put_printable(&records->out, *setting->value ? setting->value : UNSET);
    buf_putc(&records->out, '\n');
    records->count++;
}

int show_config(struct scontrol *scontrol, struct words words, struct error *err)
{
    struct records records = {scontrol, .json.key = "settings"};
    const Reply *reply = scontrol_ask(scontrol, REQUEST__BODY_LIST_SETTINGS, err);
    if (!reply)
        return -1;
    bool is_whole_page = !words.count && !scontrol->json;
    if (is_whole_page) {
        buf_puts(&records.out, "Configuration data as of ");
        put_moment(&records.out, reply->now, &scontrol->display);
        buf_putc(&records.out, '\n');
    }
    for (size_t i = 0; i < reply->n_settings; i++)
        if (!words.count || text_equal_nocase(words.at[0], reply->settings[i]->key))
            show_setting(&records, reply->settings[i]);
    if (is_whole_page) {
        buf_putc(&records.out, '\n');
        controllers_put_states(&records.out, reply, &scontrol->arena);
    }
    return records_finish(&records, words, "Setting", NULL);
}
