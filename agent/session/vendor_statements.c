#include "session/vendor_statements.h"

#include "core/text.h"
#include "language/write_syntax.h"
#include "session/handlers.h"

#include <string.h>
#include <strings.h>

typedef struct refusal {
    const char *words, *what, *hint;
} refusal;

static const char stream_hint[] =
    "A dynamic table, a job or a pipe reads only the new rows of the table itself, and "
    "table_changes() lists its changes.";
static const char files_hint[] =
    "Read files with a table that has the filesystem connector, or with `freshet load`.";
static const char partition_hint[] =
    "A partition is only its rows: use INSERT OVERWRITE, DELETE or SELECT DISTINCT.";

static const refusal creations[] = {
    {"STAGE|VOLUME|EXTERNAL VOLUME|FILE FORMAT", "a stage, a volume or a file format", files_hint},
    {"SECURE", "a SECURE object", "Leave SECURE out: whoever has the agent's token reads all."},
    {"PROCEDURE", "CREATE PROCEDURE", "A task runs a statement, and a macro names an expression."},
    {"EXTERNAL FUNCTION", "an external function", "Define it in SQL with CREATE FUNCTION."},
    {"SHARE|MASKING POLICY|ROW ACCESS POLICY|TAG", "sharing and governance",
     "Whoever has the agent's token may run any statement."},
    {0},
};

static const refusal statements[] = {
    {"SHOW TABLE STREAMS|SHOW STREAMS|DROP STREAM|ALTER STREAM", "a table stream", stream_hint},
    {"SHOW PARTITIONS|MSCK", "managing partitions", partition_hint},
    {"INSERT ALL|INSERT FIRST", "an INSERT into several tables", "Write one INSERT for each."},
    {"PUT|GET|LIST|LOAD DATA", "moving files", files_hint},
    {"SHOW TBLPROPERTIES|SHOW PROPERTIES", "SHOW PROPERTIES", "SHOW CREATE TABLE has them."},
    {"SET HIVEVAR :|SET HIVECONF :", "a variable that SET gives",
     "Write ${NAME} in the script, and give it with --set NAME=value."},
    {"OPTIMIZE", "OPTIMIZE", "Leave it out: freshet compacts its storage by itself."},
    {0},
};

static const refusal alterations[] = {
    {"SWAP WITH", "SWAP WITH", "CREATE OR REPLACE keeps a table's readers; or RENAME TO each."},
    {"ADD PARTITION (|ADD IF NOT EXISTS PARTITION|DROP PARTITION (|DROP IF EXISTS PARTITION",
     "managing partitions", partition_hint},
    {"CLUSTER BY|DROP CLUSTERING KEY|SUSPEND RECLUSTER|RESUME RECLUSTER", "changing the clustering",
     "Leave it out: rows are stored in the order of their arrival."},
    {"UNSET COMMENT", "UNSET COMMENT", "Write COMMENT ON TABLE name IS NULL."},
    {0},
};

static void refuse_any(fr_parser *parser, const refusal *each) {
    for (; each->words; each++) fr_refuse(parser, each->words, each->what, each->hint);
}

void fr_refuse_vendor_statement(fr_parser *parser, bool after_create) {
    const fr_token *kind = parser->at + fr_token_in(parser->at, "DROP DESC DESCRIBE");
    /* A table may itself be called stream. */
    if (fr_token_is(kind, "TABLE") && fr_token_is(kind + 1, "STREAM") &&
        fr_token_is_name(kind + 2) && !fr_token_in(kind + 2, "AS WITH LIKE CASCADE RESTRICT"))
        fr_parse_fail(parser, FR_E_UNSUPPORTED, kind->pos, stream_hint,
                      "a table stream is not supported");
    for (const fr_token *at = kind; fr_token_is(kind, "FROM") && at < parser->end; at++)
        if (fr_token_is(at, "INSERT") && fr_token_in(at + 1, "INTO OVERWRITE"))
            fr_parse_fail(parser, FR_E_UNSUPPORTED, at->pos,
                          "Write one INSERT … SELECT … FROM for each table.",
                          "an INSERT after FROM is not supported");
    refuse_any(parser, after_create ? creations : statements);
}

void fr_refuse_vendor_alteration(fr_parser *parser) {
    refuse_any(parser, alterations);
}

/* Each changes what a query means, and a dialect has only the one meaning. */
static const struct {
    const char *key, *only;
} fixed[] = {
    {"cz.sql.arithmetic.mode", "tolerant"},
    {"cz.sql.cast.mode", "tolerant"},
    {"cz.sql.cast.string.to.integer.allow.truncate", "false"},
    {"cz.sql.compatible.target", "none"},
    {"cz.sql.double.quoted.identifiers", "false"},
    {"cz.sql.group.by.having.use.alias.first", "false"},
    {"cz.sql.string.literal.escape.mode", "backslash"},
    {"cz.sql.time.parser.strict.mode", "false"},
    {"cz.sql.translation.mode", "none"},
    {"cz.sql.type.conversion", "none"},
    {"hive.support.quoted.identifiers", "column"},
    {"spark.sql.ansi.enabled", "false"},
    {"table.exec.legacy-cast-behaviour", "disabled"},
    {"table.exec.sink.not-null-enforcer", "error"},
    {"table.exec.sink.type-length-enforcer", "ignore"},
    {"week_of_year_policy", "0"},
    {"week_start", "0"},
    {"timestamp_type_mapping", "timestamp_ntz"},
};

static bool starts_with_any(const char *key, const char *prefixes) {
    for (size_t size; (size = strcspn(prefixes, " ")) > 0; prefixes += size + 1)
        if (strncasecmp(key, prefixes, size) == 0) return true;
    return false;
}

fr_code fr_vendor_setting(fr_run *run, fr_fragment *key, fr_fragment value, bool *done) {
    *done = false;
    if (starts_with_any(key->text,
                        "cz.sql.timezone hive.local.time.zone spark.sql.session.timeZone "))
        key->text = "timezone";
    if (starts_with_any(key->text, "dt.args. "))
        return fr_fail_at(run->err, FR_E_UNSUPPORTED, key->pos,
                          "Take the parameter out of the query: a refresh reads only what has "
                          "changed, in whichever partition.",
                          "parameters of a dynamic table are not supported");
    for (size_t i = 0; i < FR_COUNT(fixed); i++) {
        if (!fr_name_equal(key->text, fixed[i].key)) continue;
        *done = true;
        if (!value.text || fr_name_equal(value.text, fixed[i].only)) return FR_OK;
        return fr_fail_at(
            run->err, FR_E_UNSUPPORTED, value.pos,
            fr_arena_printf(run->arena, "Its dialect always works as with %s.", fixed[i].only),
            "%s = %s is not supported", fixed[i].key, value.text);
    }
    *done = starts_with_any(key->text, "mapred. mapreduce. tez. spark. query_tag "
                                       "schedule_job_queue_priority use_cached_result ");
    if (*done) fr_run_notice(run, "'%s' has no meaning here, and is ignored", key->text);
    return FR_OK;
}

bool fr_is_vendor_storage_option(const char *key) {
    return starts_with_any(key, "change_tracking orc. parquet. transactional auto.purge "
                                "bucketing_version cz.storage. transient_lastDdlTime ");
}

const char *fr_vendor_option_name(const char *key) {
    return fr_text_equal(key, "data_lifecycle")        ? "retention"
           : fr_text_equal(key, "data_retention_days") ? "time-travel"
                                                       : key;
}

void fr_move_with_into_insert(fr_statement *statement, fr_arena *arena) {
    fr_tokens tokens;
    fr_error ignored; /* the statement reports its own mistakes when it runs */
    if (strncasecmp(statement->text, "WITH", strlen("WITH")) != 0 ||
        fr_lex(statement->text, arena, &tokens, &ignored) != FR_OK)
        return;
    fr_parser parser = fr_parser_start(statement->text, &tokens, arena, &ignored);
    const fr_token *insert = tokens.items + 1;
    for (; insert < parser.end && !(fr_token_is(insert, "INSERT") && fr_token_is(insert - 1, ")"));
         insert++)
        if (fr_token_is(insert, "(")) insert = fr_token_closer(insert);
    if (insert >= parser.end) return;
    fr_write_syntax write = {0};
    parser.at = insert + 1;
    fr_parse_insert(&parser, &write);
    if (parser.failed || !write.query.text) return;
    fr_splice text = fr_splice_start(arena, statement->text,
                                     fr_arena_copy(arena, &statement->map, sizeof statement->map));
    fr_splice_copy(&text, insert->pos, write.query.pos);
    FR_SQL(fr_splice_insert(&text, 0), " ");
    fr_splice_copy(&text, 0, insert->pos);
    fr_splice_copy(&text, write.query.pos, parser.end[-1].end);
    statement->text = fr_sql_str(&text.text);
    statement->map = text.map;
}

fr_code fr_analyze_table(fr_run *run) {
    fr_parse_until(&run->parser, "", "a table's name");
    fr_run_notice(run, "ANALYZE TABLE is ignored: statistics are kept as rows are written");
    return fr_parse_end(&run->parser);
}
