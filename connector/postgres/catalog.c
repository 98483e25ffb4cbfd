/* Finding tables, and noticing the DDL that the log does not show. */
#include "postgres/session.h"

#include "core/text.h"

enum { NUMBER, TYPE, VERSION }; /* of a column in a shape */

/* Any change to a row of the catalog gives it a new xmin. */
#define DIGEST(rows) "(SELECT count(*) || ':' || sum(xmin::text::int8) FROM " rows ")"
/* clang-format off */
static const char digest_query[] = "SELECT md5(concat("
    DIGEST("pg_class WHERE relkind IN ('r', 'p') AND relpersistence <> 't'") ", "
    DIGEST("pg_attribute WHERE attrelid = ANY ($1)") ", "
    DIGEST("pg_namespace") ", "
    DIGEST("pg_publication") ", "
    DIGEST("pg_publication_rel") ", "
    DIGEST("pg_depend WHERE classid = to_regclass('pg_catalog.pg_publication_namespace')") "))";
/* clang-format on */

fr_code fr_pg_list(void *opened, fr_arena *arena, fr_cdc_names *out, fr_error *err) {
    fr_pg_link *link = &((fr_pg_session *)opened)->control;
    FR_TRY(fr_pg_run(link,
                     "SELECT nspname, relname FROM pg_class c JOIN pg_namespace n "
                     "ON n.oid = relnamespace WHERE relkind IN ('r', 'p') AND NOT relispartition "
                     "AND relpersistence <> 't' AND nspname NOT IN ('pg_catalog', "
                     "'information_schema') ORDER BY 1, 2",
                     err));
    for (int row = 0; row < fr_pg_row_count(link); row++) {
        FR_PUSH(arena, *out,
                {fr_arena_strdup(arena, fr_pg_text(link, row, 0)),
                 fr_arena_strdup(arena, fr_pg_text(link, row, 1))});
    }
    return FR_OK;
}

/* pgoutput reads the publication as it was at each change, so that must come before the slot. */
fr_code fr_pg_describe(void *session, fr_cdc_shard *shard, int64_t *rows, fr_error *err) {
    FR_TRY(fr_pg_read_shape(session, shard, &shard->shape, rows, err));
    FR_TRY(fr_pg_check_reading(session, shard, shard->shape, err));
    FR_TRY(fr_pg_publish(session, shard, shard->shape, err));
    FR_TRY(fr_pg_ready_slot(session, err));
    return fr_pg_find_end(session, true, &shard->since, err);
}

static bool differ(const json_t *before, const json_t *now, const char *key) {
    return !json_equal(json_object_get(before, key), json_object_get(now, key));
}

static bool has_new_file(json_t *before, const json_t *now) {
    const char *oid = NULL;
    json_t *file = NULL;
    json_object_foreach (json_object_get(before, "parts"), oid, file) {
        const json_t *present = json_object_get(json_object_get(now, "parts"), oid);
        if (present && !json_equal(file, present)) return true;
    }
    return false;
}

static bool column_differs(const json_t *before, const json_t *now, const char *name, size_t fact) {
    const json_t *old = json_object_get(json_object_get(before, "columns"), name);
    const json_t *present = json_object_get(json_object_get(now, "columns"), name);
    return old && !json_equal(json_array_get(old, fact), json_array_get(present, fact));
}

/* ALTER COLUMN TYPE … USING can change every value, and logs none. It shows as a new definition of
 * the column together with a new file. */
static fr_code compare_columns(fr_pg_session *session, const fr_cdc_shard *shard, json_t *now,
                               fr_error *err) {
    const fr_schema *schema = &shard->definition->schema;
    bool is_rewritten = has_new_file(shard->shape, now), has_new_type = false;
    for (size_t i = 0; i < schema->count; i++) {
        const char *name = fr_pg_column_name(now, schema->columns[i].name);
        if (column_differs(shard->shape, now, name, NUMBER))
            return fr_cdc_cannot_follow(shard, err, "has another column in the place of %s", name);
        if (is_rewritten && column_differs(shard->shape, now, name, VERSION)) {
            return fr_cdc_cannot_follow(
                shard, err, "was rewritten for a change to column %s, which the log does not show",
                name);
        }
        has_new_type |= column_differs(shard->shape, now, name, TYPE);
    }
    if (!has_new_type || fr_pg_check_reading(session, shard, now, err) == FR_OK) return FR_OK;
    return fr_cdc_blame(shard, err);
}

/* Rows come with ATTACH PARTITION, and go with DETACH and DROP, all unlogged. */
static fr_code compare_parts(fr_pg_session *session, fr_cdc_shard *shard, json_t *now,
                             fr_error *err) {
    json_t *before = json_object_get(shard->shape, "parts"), *after = json_object_get(now, "parts");
    const char *oid = NULL;
    json_t *file = NULL;
    bool rows_moved = false;
    json_object_foreach (before, oid, file) rows_moved |= !json_object_get(after, oid);
    json_object_foreach (after, oid, file) {
        if (rows_moved || json_object_get(before, oid)) continue;
        FR_TRY(FR_PG_RUN(&session->control, err, "SELECT pg_relation_size($1::oid) > 0", oid));
        rows_moved = fr_pg_flag(&session->control, 0, 0);
    }
    if (rows_moved) fr_cdc_read_again(shard);
    return FR_OK;
}

/* NULL if its name still stands for it. `rc` and `now` are from reading its shape. */
static const char *how_it_went(const fr_cdc_shard *shard, fr_code rc, const json_t *now) {
    if (!now) return rc == FR_E_NOT_FOUND ? "was dropped or renamed" : NULL;
    return differ(shard->shape, now, "oid") ? "was replaced by another table of that name" : NULL;
}

/* A table that was dropped just after its shape was read has left the publication too. */
static fr_code fail_unpublished(fr_pg_session *session, fr_cdc_shard *shard, fr_error *err) {
    json_t *now = NULL;
    int64_t rows = 0;
    fr_code rc = fr_pg_read_shape(session, shard, &now, &rows, err);
    const char *went = how_it_went(shard, rc, now);
    json_decref(now);
    if (went) return fr_cdc_cannot_follow(shard, err, "%s", went);
    return fr_cdc_cannot_follow(
        shard, err, "may have changes that were not sent, since publication %s was altered",
        fr_pg_publication(session->config));
}

static fr_code compare(fr_pg_session *session, fr_cdc_shard *shard, json_t **now, fr_error *err) {
    int64_t rows = 0;
    fr_code rc = fr_pg_read_shape(session, shard, now, &rows, err);
    const char *went = how_it_went(shard, rc, *now);
    if (went) return fr_cdc_cannot_follow(shard, err, "%s", went);
    if (rc == FR_OK) rc = fr_pg_read_membership(session, *now, err);
    if (rc != FR_OK && err->retryable) return rc;
    if (rc != FR_OK) return fr_cdc_cannot_follow(shard, err, "has changed: %s", err->message);
    if (differ(shard->shape, *now, "published")) return fail_unpublished(session, shard, err);
    /* A snapshot's place is a value of the old key. */
    if (!shard->is_read && differ(shard->shape, *now, "key")) fr_cdc_read_again(shard);
    FR_TRY(compare_columns(session, shard, *now, err));
    return compare_parts(session, shard, *now, err);
}

static fr_code audit_shard(fr_pg_session *session, fr_cdc_shard *shard, fr_error *err) {
    json_t *now = NULL;
    fr_code rc = compare(session, shard, &now, err);
    if (rc == FR_OK && !json_equal(shard->shape, now))
        fr_cdc_reshape(shard, json_incref(now), shard->since);
    json_decref(now);
    return rc;
}

void fr_pg_add_relations(const fr_pg_session *session, fr_buffer *out) {
    fr_arena *arena = fr_arena_new();
    fr_cdc_shards shards = fr_cdc_all_shards(session->cdc, arena);
    fr_buffer_text(out, "{0");
    FR_EACH (shard, shards) {
        fr_buffer_printf(out, ",%s", json_string_value(json_object_get((*shard)->shape, "oid")));
        const char *oid = NULL;
        json_t *file = NULL;
        json_object_foreach (json_object_get((*shard)->shape, "parts"), oid, file)
            fr_buffer_printf(out, ",%s", oid);
    }
    fr_buffer_char(out, '}');
    fr_arena_free(arena);
}

static fr_code audit_each(fr_pg_session *session, fr_arena *arena, fr_error *err) {
    fr_cdc_shards shards = fr_cdc_all_shards(session->cdc, arena);
    FR_EACH (shard, shards) FR_TRY(audit_shard(session, *shard, err));
    fr_cdc_names names = {0};
    FR_TRY(fr_pg_list(session, arena, &names, err));
    FR_EACH (id, names) fr_cdc_notice_table(session->cdc, *id);
    return FR_OK;
}

fr_code fr_pg_audit(fr_pg_session *session, bool *changed, fr_error *err) {
    fr_buffer_clear(&session->sql);
    fr_pg_add_relations(session, &session->sql);
    FR_TRY(FR_PG_RUN(&session->control, err, digest_query, session->sql.data));
    const char *digest = fr_pg_text(&session->control, 0, 0);
    *changed = !fr_text_equal(digest, session->catalog_digest);
    if (!*changed) return FR_OK;
    fr_text_copy(session->catalog_digest, sizeof session->catalog_digest, digest);
    fr_arena *arena = fr_arena_new();
    fr_code rc = audit_each(session, arena, err);
    fr_arena_free(arena);
    return rc;
}
