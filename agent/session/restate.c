#include "session/restate.h"

#include "core/text.h"

fr_splice fr_restatement(const fr_run *run) {
    return fr_splice_start(run->arena, run->statement->text, NULL);
}

fr_code fr_run_restated(fr_run *run, const fr_splice *text) {
    fr_statement statement = *run->statement;
    statement.text = fr_sql_str(&text->text);
    statement.map = text->map;
    statement.map.earlier = &run->statement->map;
    fr_run part = {.session = run->session,
                   .statement = &statement,
                   .out = run->out,
                   .deployment = run->deployment,
                   .rehearsal = run->rehearsal};
    fr_code rc = fr_run_statement(&part, run->err);
    if (rc != FR_OK) run->err->sql_pos = fr_position_in_source(&text->map, run->err->sql_pos);
    fr_run_notices(run, &part.result.notices);
    fr_run_reload_catalog(run);
    return rc;
}

static const struct {
    const char *name, *definition;
} message_columns[] = {
    {"topic", "STRING METADATA VIRTUAL"},
    {"partition", "INT METADATA VIRTUAL"},
    {"offset", "BIGINT METADATA VIRTUAL"},
    {"timestamp", "TIMESTAMP_LTZ METADATA VIRTUAL"},
    {"timestamp_type", "STRING METADATA FROM 'timestamp-type' VIRTUAL"},
    {"headers", "MAP<STRING, BYTES> METADATA VIRTUAL"},
    {"key", "BYTES"},
    {"value", "BYTES"},
};

static fr_code add_column(fr_run *run, fr_fragment name, fr_splice *text) {
    for (size_t i = 0; i < FR_COUNT(message_columns); i++) {
        if (!fr_name_equal(name.text, message_columns[i].name)) continue;
        FR_SQL(fr_splice_insert(text, name.pos), "%I %V, ", message_columns[i].name,
               message_columns[i].definition);
        return FR_OK;
    }
    return fr_fail_at(run->err, FR_E_INVALID, name.pos,
                      "It has topic, partition, offset, timestamp, timestamp_type, headers, key "
                      "and value.",
                      "a table of Kafka's messages has no column %s", name.text);
}

fr_code fr_restate_messages(fr_run *run, const fr_table_syntax *table, fr_splice *text) {
    bool all = table->columns.count == 0, has_key = all, has_value = all;
    FR_SQL(fr_splice_insert(text, 0), " (");
    for (size_t i = 0; all && i < FR_COUNT(message_columns); i++)
        FR_TRY(add_column(run, (fr_fragment){message_columns[i].name, 0}, text));
    FR_EACH (column, table->columns) {
        FR_TRY(add_column(run, column->name, text));
        has_key |= fr_name_equal(column->name.text, "key");
        has_value |= fr_name_equal(column->name.text, "value");
    }
    if (!has_value) FR_TRY(add_column(run, (fr_fragment){"value", 0}, text));
    FR_SQL(fr_splice_insert(text, 0), ")");
    if (table->comment) FR_SQL(&text->text, " COMMENT %L", table->comment);
    FR_SQL(&text->text, " WITH ('connector' = 'kafka', 'role' = 'source', 'value.format' = 'raw'");
    if (has_key)
        FR_SQL(&text->text, ", 'key.format' = 'raw', 'key.fields' = 'key', "
                            "'value.fields-include' = 'EXCEPT_KEY'");
    FR_EACH (option, table->options) {
        FR_SQL(fr_splice_insert(text, option->pos), ", %L = ", option->key);
        /* Copied, so that a secret is still known as the reference that the script has. */
        if (option->value_token)
            fr_splice_copy(text, option->value_token->pos, option->value_end[-1].end);
        else
            FR_SQL(&text->text, "%L", option->value);
    }
    FR_SQL(fr_splice_insert(text, 0), ")");
    return FR_OK;
}
