/* What the failure of some domains would do. */
#include "view/drill.h"
#include "base/text.h"
#include "web/routes.h"

int run_drill(struct exchange *exchange, struct error *err)
{
    const char *failures = exchange_parameter(exchange, "fail");
    if (!failures)
        return fail(err, ERR_INVALID, "say what fails, as in ?fail=zone:a,host:n1");
    string_vec words = {0};
    text_split(&exchange->arena, failures, ",", &words);
    Drill asked = DRILL__INIT;
    asked.failures = words.at;
    asked.n_failures = words.count;
    const Reply *reply = exchange_ask(exchange, REQUEST__BODY_DRILL, &asked, err);
    int result = !reply         ? -1
                 : reply->drill ? exchange_answer(exchange, drill_to_json(&asked, reply->drill))
                                : fail(err, ERR_SYSTEM, "the controller did not run the drill");
    vec_free(&words);
    return result;
}
