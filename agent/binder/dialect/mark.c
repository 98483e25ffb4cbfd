#include "binder/dialect/mark.h"

#include "binder/dialect/translator.h"
#include "binder/functions.h"

#include <string.h>

/* tests/oracle/translation has a case for each. */
static const char marked[] =
    "ascii btrim chr convert_tz date_format from_unixtime hash_code initcap is_alpha is_decimal "
    "is_digit locate lpad parse_url regexp regexp_extract regexp_replace replace reverse round "
    "rpad sha2 split split_index substr substring to_base64 to_date to_timestamp to_timestamp_ltz "
    "translate truncate unix_timestamp upper url_decode url_encode ";

static bool is_marked(fr_site *site, const fr_rule *rule) {
    static const char plain[] = "number|text|bool|date";
    fr_rule_call *call = &site->call;
    if (!site->translator->context->marks_calls || !(rule->dialects & FR_DIALECT_FLINK) ||
        site->operands.count == 0)
        return false;
    if (site->form == FR_SITE_CAST)
        return call->dialect == FR_DIALECT_FLINK && fr_operand_is(call, 1, plain) &&
               fr_operand_is(call, 2, plain);
    return site->form == FR_SITE_CALL && fr_function_is_among(call->name, marked) &&
           !strstr(rule->operands, "FROM");
}

void fr_mark_call(fr_site *site, const fr_rule *rule, fr_splice *sql) {
    if (!is_marked(site, rule)) return;
    fr_translator *t = site->translator;
    int32_t pos = site->whole.from->pos;
    fr_splice out = fr_splice_start(t->arena, t->text, NULL);
    FR_SQL(fr_splice_insert(&out, pos), "(CASE WHEN row(" FR_CALL_MARK ", %L", site->call.name);
    for (size_t i = 0; i < (site->form == FR_SITE_CAST ? 1 : site->operands.count); i++) {
        FR_SQL(fr_splice_insert(&out, pos), ", (");
        fr_span_render(t, site->operands.items[i], &out);
        FR_SQL(fr_splice_insert(&out, pos), ")");
    }
    FR_SQL(fr_splice_insert(&out, pos), ") IS NOT NULL THEN ");
    fr_splice_append(&out, sql);
    FR_SQL(fr_splice_insert(&out, pos), " END)");
    *sql = out;
}
