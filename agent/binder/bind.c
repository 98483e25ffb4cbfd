/* Binds a dynamic table's query, and falls back on opaque nodes where the resolver gives up. */
#include "binder/functions.h"
#include "binder/passage.h"
#include "binder/print_query.h"
#include "binder/timing.h"
#include "core/text.h"
#include "language/window_syntax.h"

#include <string.h>

int32_t fr_env_pos(const fr_env *env, int32_t pos) {
    return env->map ? fr_position_in_source(env->map, pos) : env->pos;
}

fr_expr *fr_give_up(fr_resolver *r, int32_t pos, const char *construct) {
    if (!r->gave_up) {
        r->gave_up = construct;
        r->gave_up_pos = pos;
    }
    return fr_expr_constant(r->algebra, "NULL");
}

fr_expr *fr_refuse_query(fr_resolver *r, int32_t pos, const char *message, const char *hint) {
    if (r->failure.code == FR_OK && !r->gave_up)
        fr_error_set(&r->failure, FR_E_INVALID, pos, hint, "%s", message);
    return fr_give_up(r, pos, message);
}

static void note_refusal(fr_resolver *r, const fr_error *err, int32_t pos) {
    bool about_the_sql = err->code == FR_E_SYNTAX || err->code == FR_E_INVALID ||
                         err->code == FR_E_UNSUPPORTED || err->code == FR_E_DATA;
    if (!about_the_sql) {
        r->failure = *err;
        r->failure.sql_pos = -1;
    }
    fr_give_up(
        r, pos,
        fr_arena_printf(r->arena, "an expression that cannot be typed alone (%s)", err->message));
}

fr_rel *fr_one_row(fr_resolver *r) {
    fr_rel *values = fr_rel_new(r->algebra, FR_REL_VALUES, NULL, NULL);
    FR_PUSH(r->arena, values->rows, {0});
    return values;
}

fr_rel *fr_resolve_scan(fr_resolver *r, const fr_object *table, int32_t pos) {
    fr_rel *scan = fr_rel_new(r->algebra, FR_REL_SCAN, NULL, NULL);
    scan->pos = pos;
    scan->object_id = table->id;
    scan->table = table->table;
    scan->time = fr_scan_time_of(r->arena, table);
    scan->label = fr_arena_strdup(r->arena, fr_object_label(r->arena, table));
    FR_EACH (column, table->columns)
        FR_PUSH(r->arena, scan->columns,
                fr_col_new(r->algebra, fr_arena_strdup(r->arena, column->name),
                           fr_arena_strdup(r->arena, column->type)));
    return scan;
}

void fr_resolve_types(fr_resolver *r, const fr_exprs *exprs, int32_t pos) {
    fr_error err;
    if (!r->gave_up && fr_type_exprs(r->context->conn, r->arena, exprs, &err) != FR_OK)
        note_refusal(r, &err, pos);
    FR_EACH (expr, *exprs)
        if (!(*expr)->type) (*expr)->type = "\"NULL\"";
}

void fr_resolve_def_types(fr_resolver *r, fr_rel *rel) {
    fr_exprs exprs = {0};
    FR_EACH (key, rel->keys) FR_PUSH(r->arena, exprs, key->expr);
    FR_EACH (def, rel->defs) {
        FR_PUSH(r->arena, exprs, def->expr);
        if (def->expr->kind != FR_EXPR_AGGREGATE) continue;
        FR_EACH (arg, def->expr->args) FR_PUSH(r->arena, exprs, *arg);
    }
    fr_resolve_types(r, &exprs, rel->pos);
    FR_EACH (key, rel->keys) key->col->type = key->expr->type;
    FR_EACH (def, rel->defs) def->col->type = def->expr->type;
}

fr_fields fr_resolve_describe(fr_resolver *r, const fr_sql *select, int32_t pos) {
    fr_fields fields = {0};
    fr_error err;
    if (r->gave_up || fr_conn_describe(r->context->conn, select, r->arena, &fields, &err) == FR_OK)
        return fields;
    note_refusal(r, &err, pos);
    return (fr_fields){0};
}

const fr_query *fr_resolve_parse(fr_resolver *r, const char *text, int32_t pos) {
    fr_query *query;
    fr_error err;
    if (r->gave_up) return NULL;
    if (fr_syntax_parse(r->context->conn, text, r->arena, &query, &err) == FR_OK) return query;
    note_refusal(r, &err, pos);
    return NULL;
}

fr_opaque *fr_opaque_new(fr_arena *arena, const char *sql) {
    fr_opaque *opaque = FR_ARENA_NEW(arena, fr_opaque);
    fr_splice text = fr_splice_start(arena, sql, NULL);
    int32_t pos = 0, done = 0;
    fr_token token;
    fr_error ignored; /* the text has been lexed before */
    while (fr_lex_next(sql, &pos, arena, &token, &ignored) == FR_OK && token.kind != FR_TOKEN_END) {
        int64_t input = -1;
        bool is_input = token.kind == FR_TOKEN_WORD && fr_text_starts(token.text, FR_INPUT_NAME) &&
                        fr_parse_int(token.text + strlen(FR_INPUT_NAME), &input);
        if (!is_input && !fr_token_is(&token, FR_CLOCK_NAME)) continue;
        fr_splice_copy(&text, done, token.pos);
        done = token.end;
        FR_PUSH(arena, opaque->holes, {text.text.size, (int)input});
    }
    fr_splice_copy(&text, done, (int32_t)strlen(sql));
    opaque->sql = fr_sql_str(&text.text);
    return opaque;
}

bool fr_closes_windows(const fr_bind_context *context, const char *dialect, const char *text) {
    return (fr_dialect_named(dialect) == FR_DIALECT_FLINK && !context->in_batch) ||
           fr_find_emit_clause(text, context->arena) >= 0;
}

bool fr_needs_resolving(const fr_vetter *vetter) {
    return vetter->has_markers || (vetter->has_windows && vetter->may_close);
}

static fr_code make_opaque(fr_resolver *r, const char *text, const char *schema, fr_result *out,
                           fr_error *err) {
    fr_vetted vetted = {0};
    fr_vetter vetter = {.context = r->context, .out = &vetted, .err = err, .with_holes = true};
    vetter.may_close = r->closes;
    const char *sql;
    FR_TRY(fr_walk_inner(&(fr_passage){.vetter = &vetter}, -1,
                         &(fr_passage){.text = text, .schema = schema}, &sql));
    if (fr_needs_resolving(&vetter))
        return fr_fail(err, FR_E_UNSUPPORTED,
                       "Give the part that follows time a dynamic table of its own, and read that.",
                       "windows, watermarks and FOR SYSTEM_TIME cannot be combined with %s",
                       r->gave_up);
    fr_fields fields;
    FR_TRY(fr_conn_describe(r->context->conn, FR_SQL_NEW(r->arena, "%V", text), r->arena, &fields,
                            err));
    fr_rel *rel = fr_rel_new(r->algebra, FR_REL_OPAQUE, NULL, NULL);
    rel->pos = r->gave_up_pos;
    rel->opaque = fr_opaque_new(r->arena, sql);
    rel->opaque->construct = r->gave_up;
    rel->opaque->hint = "Say it another way, or give that part a small dynamic table of its own.";
    rel->opaque->facts = (vetted.facts & ~(unsigned)FR_FACT_SUBQUERY) | FR_FACT_ZONE |
                         FR_FACT_THROWS | (vetter.depends_on_order ? FR_FACT_ORDER : 0);
    FR_EACH (table, vetted.tables)
        FR_PUSH(r->arena, rel->inputs, fr_resolve_scan(r, *table, rel->pos));
    *out = (fr_result){.rel = rel, .ordered = vetter.has_order_by};
    FR_EACH (field, fields) {
        FR_PUSH(r->arena, rel->columns, fr_col_new(r->algebra, field->name, field->type));
        FR_PUSH(r->arena, out->names, field->name);
    }
    r->gave_up = NULL;
    return FR_OK;
}

bool fr_resolve_as_opaque(fr_resolver *r, const char *text, const char *schema, fr_result *out) {
    fr_error ignored;
    return make_opaque(r, text, schema, out, &ignored) == FR_OK;
}

/* The engine's own view of the query is a check on ours. */
static void check_columns(fr_resolver *r, const fr_rel *root, const fr_fields *fields) {
    fr_cols columns = fr_rel_columns(r->arena, root);
    bool same = columns.count == fields->count;
    for (size_t i = 0; same && i < columns.count; i++)
        same = fr_text_equal(columns.items[i]->type, fields->items[i].type);
    if (!same) fr_give_up(r, -1, "a select list whose types depend on its exact wording");
}

static fr_code describe(const fr_vetter *vetter, fr_bound_query *out) {
    fr_arena *arena = vetter->context->arena;
    out->algebra = FR_ARENA_NEW(arena, fr_algebra);
    out->algebra->arena = arena;
    if (fr_conn_describe(vetter->context->conn, FR_SQL_NEW(arena, "%V", vetter->out->sql), arena,
                         &out->fields, vetter->err) == FR_OK)
        return FR_OK;
    return fr_vetted_explain(vetter->out, 0, vetter->err);
}

static fr_code resolve(fr_resolver *r, const fr_vetter *vetter, const char *text,
                       const fr_query *tree, const fr_splice *source, fr_bound_query *out) {
    const fr_bind_context *context = vetter->context;
    fr_arena *arena = context->arena;
    fr_error *err = vetter->err;
    FR_TRY(describe(vetter, out));
    int32_t emit_pos = fr_find_emit_clause(text, arena);
    *r = (fr_resolver){.context = context,
                       .algebra = out->algebra,
                       .arena = arena,
                       .ordered = !vetter->for_dynamic_table && tree->order.count ? tree : NULL,
                       .closes = fr_closes_windows(context, context->dialect, text),
                       .must_close = emit_pos >= 0};
    fr_env env = {
        .schema = context->schema, .text = fr_sql_str(&source->text), .map = &source->map};
    fr_result result = fr_resolve_query(r, &env, tree);
    if (!r->gave_up) check_columns(r, result.rel, &out->fields);
    if (r->gave_up && r->failure.code == FR_OK &&
        make_opaque(r, env.text, env.schema, &result, err) != FR_OK) {
        err->sql_pos = -1;
        return err->code;
    }
    /* An alias or a macro's argument may have put one subquery in two places. */
    out->root = fr_rel_copy(out->algebra, result.rel, NULL);
    fr_settle_time(r, out->root);
    if (r->must_close && !r->has_closed)
        fr_refuse_query(r, emit_pos, "nothing in this query waits for a window to close",
                        "Group by both window_start and window_end, or leave the clause out.");
    if (r->failure.code != FR_OK) {
        *err = r->failure;
        return err->code;
    }
    fr_cols columns = fr_rel_columns(arena, out->root);
    for (size_t i = 0; i < columns.count; i++)
        if (!*columns.items[i]->name) columns.items[i]->name = out->fields.items[i].name;
    fr_set_looked_up_apart(r, out->root, vetter->out);
    FR_EACH (notice, r->notices) FR_PUSH(arena, vetter->out->notices, *notice);
    return FR_OK;
}

fr_code fr_bind_query(const fr_bind_context *context, const char *text, fr_bound_query *out,
                      fr_error *err) {
    *out = (fr_bound_query){0};
    fr_vetter vetter = {
        .context = context, .out = &out->vetted, .err = err, .for_dynamic_table = true};
    fr_query *tree;
    fr_splice source;
    FR_TRY(fr_vetter_query(&vetter, text, &tree, &source));
    fr_resolver r;
    return resolve(&r, &vetter, text, tree, &source, out);
}

/* Resolving takes several round trips, which most queries can do without. */
static bool may_follow_time(const fr_vetter *vetter) {
    bool by_arrival = vetter->has_proctime, by_event = false;
    FR_EACH (table, vetter->out->tables) {
        const fr_scan_time *time = fr_scan_time_of(vetter->context->arena, *table);
        by_arrival |= time->arrival_columns.count > 0;
        by_event |= time->event_column != NULL;
    }
    if (vetter->has_over && by_arrival) return true;
    return vetter->may_close && (by_arrival || by_event) && (vetter->has_over || vetter->has_join);
}

fr_code fr_follow_time(fr_vetter *vetter, const char *text, const fr_query *tree,
                       const fr_splice *tree_text) {
    const fr_bind_context *context = vetter->context;
    vetter->may_close |= fr_closes_windows(context, context->dialect, text);
    bool wanted = fr_needs_resolving(vetter) || may_follow_time(vetter) ||
                  fr_find_emit_clause(text, context->arena) >= 0;
    if (!wanted || strncasecmp(vetter->out->sql, "DESCRIBE", strlen("DESCRIBE")) == 0) return FR_OK;
    fr_resolver r;
    fr_bound_query query = {0};
    FR_TRY(resolve(&r, vetter, text, tree, tree_text, &query));
    return r.needs_algebra ? fr_print_query(vetter, &query) : FR_OK;
}
