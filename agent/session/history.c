/* DESC HISTORY and RESTORE. */
#include "session/handlers.h"
#include "session/listing.h"
#include "session/row_writer.h"
#include "store/watermark.h"

fr_code fr_describe_history(fr_run *run) {
    fr_parser *parser = &run->parser;
    const fr_object *table = NULL;
    (void)fr_accept(parser, "TABLE|DYNAMIC TABLE");
    fr_qualified name = fr_parse_qualified(parser, "a table's name");
    if (parser->failed) return run->err->code;
    FR_TRY(fr_run_find(run, FR_OBJECT_TABLE, name, FR_FIND_ANY_RELATION, &table));
    if (!table->table)
        return fr_fail_at(run->err, FR_E_INVALID, name.pos, "Ask about the tables that it reads.",
                          "%s is a view, and has no history", fr_run_label(run, table));
    fr_sql history = fr_sql_start(run->arena);
    fr_table_sql_history(&history, table->table);
    return fr_show_relation(run, &history, "version DESC");
}

typedef struct moment {
    bool by_time;
    int64_t value; /* a version, or an instant */
    int32_t pos;
} moment;

static fr_code find_version(const fr_row_writer *writer, int64_t now, int64_t *version) {
    fr_run *run = writer->run;
    const moment *to = writer->context;
    const fr_table *table = writer->table->table;
    *version = to->value;
    if (to->by_time && to->value > fr_now())
        return fr_fail_at(run->err, FR_E_INVALID, to->pos,
                          "DESC HISTORY lists the versions' times.", "that time is in the future");
    if (to->by_time && fr_table_version_at(run->conn, table, to->value, version, run->err) != FR_OK)
        return fr_run_blame(run, to->pos);
    int64_t oldest = fr_table_oldest_version(table);
    if (*version >= oldest && *version <= now) return FR_OK;
    return fr_fail_at(run->err, *version > now ? FR_E_INVALID : FR_E_GAP, to->pos,
                      "DESC HISTORY lists them; 'time-travel' says how long they are kept.",
                      "%s has no version %lld: it holds %lld to %lld",
                      fr_run_label(run, writer->table), (long long)*version, (long long)oldest,
                      (long long)now);
}

/* The way back is written as one more version, so readers follow it incrementally, and it can be
 * taken back in turn. */
static fr_code restore(fr_row_writer *writer) {
    fr_run *run = writer->run;
    fr_table *table = writer->table->table;
    int64_t now = fr_table_point(table).version, version = 0, removed = 0, added = 0;
    if (run->rehearsal) return FR_OK;
    FR_TRY(find_version(writer, now, &version));
    fr_sql *lost = FR_SQL_NEW(run->arena, "(FROM ");
    fr_table_sql_removed(lost, NULL, table, version, now);
    FR_SQL(lost, " ORDER BY " FR_ROW_ID ")");
    const fr_sql *newer = FR_SQL_NEW(run->arena, FR_TARGET "." FR_ROW_VERSION " > %D", version);
    fr_sql *back = FR_SQL_NEW(run->arena, "");
    fr_table_sql_values(back, table, lost);
    FR_TRY(fr_table_remove(run->conn, table, newer, FR_CAUSE_CHANGE, &removed, run->err));
    bool stamped = fr_object_keeps_stamps(writer->table);
    FR_TRY(fr_put_rows(writer, stamped ? fr_rows_with_stamps(run->arena, lost) : back, stamped,
                       &added));
    run->result.changed = removed + added;
    fr_run_notice(run, "%s is as it was at version %lld: rows removed: %lld; put back: %lld",
                  fr_run_label(run, writer->table), (long long)version, (long long)removed,
                  (long long)added);
    if (fr_object_is_raw(writer->table))
        fr_run_notice(run,
                      "its source has not moved back: ALTER TABLE … SEEK reads messages again");
    return FR_OK;
}

fr_code fr_restore(fr_run *run) {
    fr_parser *parser = &run->parser;
    fr_qualified name = fr_parse_qualified(parser, "a table's name");
    (void)fr_accept(parser, "TO");
    moment to = {.by_time = fr_accept(parser, "TIMESTAMP AS OF")};
    if (!to.by_time) fr_expect(parser, "VERSION AS OF");
    to.pos = parser->at->pos;
    fr_fragment time = to.by_time ? fr_parse_until(parser, "", "a time") : (fr_fragment){0};
    if (!to.by_time) to.value = fr_parse_count(parser, "a version's number");
    FR_TRY(fr_parse_end(parser));
    fr_row_writer writer = {.run = run, .context = &to, .write = restore};
    FR_TRY(fr_find_target(run, name, &writer.table));
    if (to.by_time) FR_TRY(fr_run_instant(run, time, &to.value));
    return fr_write_rows(&writer);
}
