#include "mysql/statement.h"

#include "core/text.h"
#include "mysql/alter.h"

typedef struct following {
    fr_cdc *cdc;
    const fr_mysql_traits *traits;
    const fr_mysql_statement *statement;
    fr_mysql_tokens rest;
    fr_cdc_shards shards; /* those that it comes in time for */
    fr_buffer *arrivals;
} following;

static bool is_same(const following *f, const char *a, const char *b) {
    return a && b && (f->traits->folds_names ? fr_name_equal : fr_text_equal)(a, b);
}

static fr_cdc_name take_table(following *f) {
    fr_cdc_name id = {f->statement->database, fr_mysql_take_name(&f->rest)};
    if (!fr_mysql_take(&f->rest, ".")) return id;
    return (fr_cdc_name){id.name ? id.name : id.schema, fr_mysql_take_name(&f->rest)};
}

static fr_cdc_shards shards_of(const following *f, fr_cdc_name id) {
    fr_cdc_shards found = {0};
    FR_EACH (shard, f->shards) {
        if (is_same(f, (*shard)->id.schema, id.schema) && is_same(f, (*shard)->id.name, id.name))
            FR_PUSH(f->rest.arena, found, *shard);
    }
    return found;
}

static fr_code stop_if_ours(const following *f, fr_cdc_name id, const char *what, fr_error *err) {
    fr_cdc_shards shards = shards_of(f, id);
    return shards.count > 0 ? fr_cdc_cannot_follow(shards.items[0], err, "%s", what) : FR_OK;
}

static const char *as_stored(const following *f, const char *name) {
    char *stored = fr_arena_strdup(f->rest.arena, name);
    for (char *at = stored; f->traits->folds_names && *at; at++)
        if (*at >= 'A' && *at <= 'Z') *at += 'a' - 'A';
    return stored;
}

static void arrive(const following *f, fr_cdc_name id) {
    if (!id.name) return;
    bool is_wanted = fr_cdc_notice_table(f->cdc, id);
    is_wanted |=
        fr_cdc_notice_table(f->cdc, (fr_cdc_name){as_stored(f, id.schema), as_stored(f, id.name)});
    if (!is_wanted) return;
    fr_mysql_sql_table(f->arrivals, id.schema, id.name);
    fr_buffer_char(f->arrivals, '\0');
}

static void skip_wait(following *f) {
    if (fr_mysql_take(&f->rest, "WAIT")) fr_mysql_skip(&f->rest);
    fr_mysql_take(&f->rest, "NOWAIT");
}

static fr_code alter_shard(const following *f, fr_cdc_shard *shard, fr_mysql_tokens clauses,
                           bool adds_unique, fr_error *err) {
    const fr_mysql_config *config = shard->definition->config;
    if (!f->traits->logs_cascades && !config->ignores_cascades &&
        fr_mysql_has(clauses, FR_MYSQL_CASCADES)) {
        return fr_cdc_cannot_follow(shard, err, "got a foreign key whose changes are not logged");
    }
    fr_mysql_layout before;
    if (fr_mysql_layout_load(shard->shape, clauses.arena, &before, err) != FR_OK)
        return fr_cdc_blame(shard, err);
    fr_mysql_alteration after = fr_mysql_alter(&before, clauses, &shard->definition->schema);
    if (after.objection) return fr_cdc_cannot_follow(shard, err, "%s", after.objection);
    after.layout.may_hash |= f->traits->is_mariadb && (adds_unique || after.retypes);
    fr_cdc_reshape(shard, fr_mysql_layout_save(&after.layout), f->statement->mark);
    /* Chunks that were read after the change were taken to have the old type. */
    if (after.retypes && !fr_cdc_has_every_row(shard)) fr_cdc_read_again(shard);
    return FR_OK;
}

static fr_code alter_shards(const following *f, fr_cdc_name id, fr_mysql_tokens clauses,
                            fr_error *err) {
    bool adds_unique = fr_mysql_has(f->statement->tokens, "UNIQUE");
    fr_cdc_shards shards = shards_of(f, id);
    FR_EACH (shard, shards) FR_TRY(alter_shard(f, *shard, clauses, adds_unique, err));
    return FR_OK;
}

static fr_code alter_table(following *f, bool ignores, fr_error *err) {
    fr_mysql_take(&f->rest, "IF EXISTS");
    fr_cdc_name id = take_table(f);
    if (ignores) FR_TRY(stop_if_ours(f, id, "was altered with IGNORE, which may drop rows", err));
    if (f->statement->has_failed) FR_TRY(stop_if_ours(f, id, "was left half altered", err));
    skip_wait(f);
    fr_mysql_tokens clauses = f->rest, list = f->rest;
    while (fr_mysql_take_item(&list, &f->rest)) {
        if (fr_mysql_sees(f->rest, "EXCHANGE|CONVERT") && fr_mysql_find(&f->rest, "TABLE")) {
            fr_cdc_name other = take_table(f);
            FR_TRY(stop_if_ours(f, other, "changed places with a partition", err));
            arrive(f, other);
        } else if (fr_mysql_take(&f->rest, "RENAME") &&
                   !fr_mysql_sees(f->rest, "COLUMN|INDEX|KEY")) {
            fr_mysql_take(&f->rest, "TO|AS|=");
            arrive(f, take_table(f));
        }
    }
    return alter_shards(f, id, clauses, err);
}

/* As the ALTER TABLE that does the same to what we keep. */
static fr_code change_index(following *f, bool drops, fr_error *err) {
    fr_mysql_take(&f->rest, "IF EXISTS|IF NOT EXISTS");
    const fr_mysql_token words[] = {
        {FR_MYSQL_WORD, "DROP"}, {FR_MYSQL_WORD, "INDEX"}, *f->rest.at, {FR_MYSQL_SIGN, ""}};
    fr_mysql_tokens clauses = f->rest;
    clauses.at = words;
    clauses.end = drops ? words + FR_COUNT(words) - 1 : words;
    return fr_mysql_find(&f->rest, "ON") ? alter_shards(f, take_table(f), clauses, err) : FR_OK;
}

static fr_code drop_database(following *f, fr_error *err) {
    fr_mysql_take(&f->rest, "IF EXISTS");
    FR_EACH (shard, f->shards) {
        if (is_same(f, (*shard)->id.schema, f->rest.at->text))
            return fr_cdc_cannot_follow(*shard, err, "was dropped with its database");
    }
    return FR_OK;
}

static fr_code create(following *f, fr_error *err) {
    bool replaces = fr_mysql_take(&f->rest, "OR REPLACE");
    if (fr_mysql_take(&f->rest, "INDEX|UNIQUE INDEX")) return change_index(f, replaces, err);
    if (replaces && fr_mysql_take(&f->rest, "DATABASE|SCHEMA")) return drop_database(f, err);
    if (!fr_mysql_take(&f->rest, "TABLE")) return FR_OK;
    fr_mysql_take(&f->rest, "IF NOT EXISTS");
    fr_cdc_name id = take_table(f);
    arrive(f, id);
    return replaces ? stop_if_ours(f, id, "was replaced", err) : FR_OK;
}

static fr_code drop(following *f, fr_error *err) {
    if (fr_mysql_take(&f->rest, "INDEX")) return change_index(f, true, err);
    if (fr_mysql_take(&f->rest, "DATABASE|SCHEMA")) return drop_database(f, err);
    if (!fr_mysql_take(&f->rest, "TABLE|TABLES")) return FR_OK;
    fr_mysql_take(&f->rest, "IF EXISTS");
    do FR_TRY(stop_if_ours(f, take_table(f), "was dropped", err));
    while (fr_mysql_take(&f->rest, ","));
    return FR_OK;
}

static fr_code rename_tables(following *f, fr_error *err) {
    fr_mysql_take(&f->rest, "IF EXISTS");
    do {
        FR_TRY(stop_if_ours(f, take_table(f), "was renamed", err));
        if (fr_mysql_find(&f->rest, "TO")) arrive(f, take_table(f));
    } while (fr_mysql_take(&f->rest, ","));
    return FR_OK;
}

#define UNLOGGED_ROWS "was changed by a session whose binlog_format is not ROW"

static fr_code stop_if_named(following *f, fr_error *err) {
    while (f->rest.at < f->rest.end) {
        if (f->rest.at->kind == FR_MYSQL_STRING || f->rest.at->kind == FR_MYSQL_SIGN)
            f->rest.at++;
        else
            FR_TRY(stop_if_ours(f, take_table(f), UNLOGGED_ROWS, err));
    }
    return FR_OK;
}

static fr_code follow(following *f, fr_error *err) {
    fr_mysql_tokens *rest = &f->rest;
    if (fr_mysql_take(rest, "SET STATEMENT")) fr_mysql_find(rest, "FOR");
    if (fr_mysql_take(rest, "ALTER")) {
        fr_mysql_take(rest, "ONLINE");
        bool ignores = fr_mysql_take(rest, "IGNORE ONLINE|IGNORE");
        return fr_mysql_take(rest, "TABLE") ? alter_table(f, ignores, err) : FR_OK;
    }
    if (fr_mysql_take(rest, "CREATE")) return create(f, err);
    if (fr_mysql_take(rest, "DROP")) return drop(f, err);
    if (fr_mysql_take(rest, "RENAME TABLE|RENAME TABLES")) return rename_tables(f, err);
    if (fr_mysql_take(rest, "TRUNCATE TABLE|TRUNCATE")) {
        fr_cdc_shards shards = shards_of(f, take_table(f));
        FR_EACH (shard, shards) fr_cdc_truncate(*shard);
        return FR_OK;
    }
    if (fr_mysql_take(rest, "INSERT|REPLACE") ||
        (fr_mysql_take(rest, "LOAD") && fr_mysql_find(rest, "INTO TABLE"))) {
        while (fr_mysql_take(rest, "LOW_PRIORITY|DELAYED|HIGH_PRIORITY|IGNORE|INTO")) continue;
        return stop_if_ours(f, take_table(f), UNLOGGED_ROWS, err);
    }
    return fr_mysql_take(rest, "UPDATE|DELETE|WITH|ANALYZE UPDATE|ANALYZE DELETE")
               ? stop_if_named(f, err)
               : FR_OK;
}

fr_code fr_mysql_follow_statement(fr_cdc *cdc, const fr_mysql_traits *traits,
                                  const fr_mysql_statement *statement, fr_buffer *arrivals,
                                  fr_error *err) {
    following f = {cdc, traits, statement, statement->tokens, .arrivals = arrivals};
    fr_cdc_shards all = fr_cdc_all_shards(cdc, f.rest.arena);
    FR_EACH (shard, all)
        if ((*shard)->since < statement->mark) FR_PUSH(f.rest.arena, f.shards, *shard);
    return follow(&f, err);
}
