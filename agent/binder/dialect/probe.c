/* The types of expressions. Literals, columns and casts tell theirs; of the rest the engine is
 * asked, with a typed NULL standing in for each name that they use. */
#include "binder/dialect/translator.h"
#include "binder/passage.h"
#include "binder/typing.h"
#include "core/text.h"

#include <string.h>

enum { MOST_PROBES_KEPT = 512, WIDEST_DECIMAL = 38 };

#define PROBE FR_HIDDEN_PREFIX "probe"

/* A probe holds the user's SQL, so it is vetted like any other. */
static fr_code describe(const fr_translator *t, const char *text, fr_fields *out) {
    fr_bind_context context = *t->context;
    context.moment = NULL;
    fr_vetted vetted = {0};
    fr_vetter vetter = {.context = &context, .out = &vetted, .err = t->err};
    fr_passage passage = {.vetter = &vetter, .text = text, .schema = context.schema};
    fr_query *tree;
    FR_TRY(fr_walk_passage(&passage, &tree));
    fr_splice sql = fr_splice_start(t->arena, text, NULL);
    const char *rows = context.row_source;
    if (rows) FR_SQL(fr_splice_insert(&sql, 0), "SELECT " PROBE ".* %V, (", rows);
    fr_passage_render(&passage, (fr_text_range){0, (int32_t)strlen(text)}, &sql);
    if (rows) FR_SQL(fr_splice_insert(&sql, 0), ") AS " PROBE);
    if (fr_conn_describe(context.conn, &sql.text, t->arena, out, t->err) == FR_OK) return FR_OK;
    vetted.sql = fr_sql_str(&sql.text);
    vetted.map = sql.map;
    for (const fr_visible *each = t->visible; each; each = each->next) { /* for a suggestion */
        fr_object *table = FR_ARENA_NEW(t->arena, fr_object);
        table->columns = each->columns;
        FR_PUSH(t->arena, vetted.tables, table);
    }
    return fr_vetted_explain(&vetted, 0, t->err);
}

static fr_fields ask(fr_translator *t, const fr_splice *probe) {
    const char *text = fr_sql_str(&probe->text);
    FR_EACH (earlier, t->probes)
        if (strcmp(earlier->sql, text) == 0) return earlier->fields;
    fr_fields fields = {0};
    if (t->failed) return fields;
    if (describe(t, text, &fields) != FR_OK) {
        t->err->sql_pos = fr_position_in_source(&probe->map, FR_MAX(t->err->sql_pos, 0));
        t->failed = true;
        if (t->in_macro && fr_text_starts(t->err->message, "column "))
            fr_error_hint(t->err,
                          "If it is a parameter, give it a type, as in f(a BIGINT): in the %s "
                          "dialect the meaning depends on it.",
                          t->dialect->name);
        return (fr_fields){0};
    }
    if (t->probes.count < MOST_PROBES_KEPT) FR_PUSH(t->arena, t->probes, {text, fields});
    return fields;
}

static bool has_name(const fr_strings *names, const char *name) {
    FR_EACH (item, *names)
        if (fr_name_equal(*item, name)) return true;
    return false;
}

/* Whether the text has `name` on its own or, with a `table`, as table.name. */
static bool mentions(const fr_tokens *tokens, const char *table, const char *name) {
    FR_EACH (token, *tokens) {
        if (!fr_token_is_name(token)) continue;
        bool qualified = token > tokens->items && fr_token_is(token - 1, ".");
        if (!table && !qualified && fr_name_equal(token->text, name)) return true;
        if (table && fr_name_equal(token->text, table) && fr_token_is(token + 1, ".") &&
            (fr_name_equal(token[2].text, name) || fr_token_is(token + 2, "*")))
            return true;
    }
    return false;
}

typedef struct stand_ins {
    fr_tokens tokens; /* of the text that needs them */
    fr_sql with, from, keys;
    fr_strings ctes, tables, bare; /* the names taken so far */
} stand_ins;

static void print_null(fr_sql *select, const fr_column *column) {
    FR_SQL(select, "%VCAST(NULL AS %V) AS %I", select->size ? ", " : "", column->type,
           column->name);
}

static void add_cte(fr_translator *t, stand_ins *all, fr_visible *cte) {
    if (has_name(&all->ctes, cte->name) || !mentions(&all->tokens, NULL, cte->name)) return;
    FR_PUSH(t->arena, all->ctes, cte->name);
    fr_sql select = fr_sql_start(t->arena);
    FR_EACH (column, *fr_columns_of(t, cte)) print_null(&select, column);
    FR_SQL(&all->with, "%V %I AS (SELECT %S) ", all->with.size ? "," : "WITH", cte->name, &select);
}

/* A bare name goes to the nearest table that has it; USING keeps it from being ambiguous. */
static void add_table(fr_translator *t, stand_ins *all, fr_visible *table) {
    bool is_table = table->kind == FR_VISIBLE_TABLE;
    if (!is_table &&
        (has_name(&all->bare, table->name) || !mentions(&all->tokens, NULL, table->name)))
        return;
    bool named = is_table && table->name && !has_name(&all->tables, table->name);
    const char *name =
        named ? table->name : fr_arena_printf(t->arena, "stand_in_%zu", all->tables.count);
    FR_PUSH(t->arena, all->tables, name);
    const fr_columns *columns = fr_columns_of(t, table);
    bool whole_row = named && mentions(&all->tokens, NULL, name);
    fr_sql select = fr_sql_start(t->arena);
    fr_strings shared = {0}, added = {0};
    FR_EACH (column, *columns) {
        bool bare = mentions(&all->tokens, NULL, column->name);
        bool taken = bare && has_name(&all->bare, column->name);
        bool wanted = (bare && !taken) || (whole_row && !taken) ||
                      (named && mentions(&all->tokens, name, column->name));
        if (!wanted || !column->type || has_name(&added, column->name)) continue;
        print_null(&select, column);
        FR_SQL(&all->keys, "%V %I.%I", all->keys.size ? "," : " GROUP BY", name, column->name);
        FR_PUSH(t->arena, added, column->name);
        if (taken) FR_PUSH(t->arena, shared, column->name);
        if (bare) FR_PUSH(t->arena, all->bare, column->name);
    }
    if (select.size == 0) return;
    FR_SQL(&all->from, " %V (SELECT %S) AS %I",
           !all->from.size ? "FROM" : (shared.count ? "JOIN" : "CROSS JOIN"), &select, name);
    if (shared.count == 0) return;
    FR_SQL(&all->from, " USING (");
    fr_sql_names(&all->from, &shared);
    FR_SQL(&all->from, ")");
}

static stand_ins stand_ins_for(fr_translator *t, const fr_splice *text, bool with_tables) {
    fr_sql empty = fr_sql_start(t->arena);
    stand_ins all = {.with = empty, .from = empty, .keys = empty};
    if (fr_lex(fr_sql_str(&text->text), t->arena, &all.tokens, &(fr_error){0}) != FR_OK) return all;
    for (fr_visible *each = t->visible; each; each = each->next) {
        if (each->kind == FR_VISIBLE_CTE)
            add_cte(t, &all, each);
        else if (with_tables && each->kind != FR_VISIBLE_ALIAS)
            add_table(t, &all, each);
    }
    for (fr_visible *each = t->visible; each && with_tables; each = each->next)
        if (each->kind == FR_VISIBLE_ALIAS) add_table(t, &all, each);
    return all;
}

/* The window that OVER names does not bear on the type. */
static void print_windows(fr_sql *sql, const fr_tokens *tokens) {
    fr_strings names = {0};
    FR_EACH (token, *tokens) {
        if (!fr_token_is(token, "OVER")) continue;
        const fr_token *name = token + 1 + fr_token_is(token + 1, "(");
        if (!fr_token_is_name(name) || fr_token_in(name, "PARTITION ORDER ROWS RANGE GROUPS") ||
            has_name(&names, name->text))
            continue;
        FR_SQL(sql, "%V %I AS ()", names.count ? "," : " WINDOW", name->text);
        FR_PUSH(sql->arena, names, name->text);
    }
}

static const char *first_type(fr_fields fields) {
    return fields.count > 0 ? fields.items[0].type : "";
}

static const char *probe_expression(fr_translator *t, fr_span span) {
    fr_splice text = fr_splice_start(t->arena, t->text, NULL), probe = text;
    fr_span_render(t, span, &text);
    stand_ins all = stand_ins_for(t, &text, true);
    FR_SQL(fr_splice_insert(&probe, span.from->pos), "%SSELECT (", &all.with);
    fr_splice_append(&probe, &text);
    FR_SQL(fr_splice_insert(&probe, span.from->pos), ")%S%S", &all.from, &all.keys);
    print_windows(&probe.text, &all.tokens);
    return first_type(ask(t, &probe));
}

static fr_columns probe_table(fr_translator *t, const fr_visible *entry) {
    int32_t pos = entry->text.from->pos;
    fr_splice text = fr_splice_start(t->arena, t->text, NULL), probe = text;
    FR_SQL(fr_splice_insert(&text, pos), "SELECT * FROM ");
    if (entry->kind == FR_VISIBLE_CTE) FR_SQL(&text.text, "(");
    fr_span_render(t, entry->text, &text);
    if (entry->kind == FR_VISIBLE_CTE)
        FR_SQL(fr_splice_insert(&text, pos), ") AS %V",
               entry->header.from ? fr_span_text(t, entry->header) : "unnamed");
    bool may_be_lateral = false;
    for (const fr_token *at = entry->text.from; at < entry->text.to; at++)
        may_be_lateral |= fr_token_is(at, "(");
    stand_ins all = stand_ins_for(t, &text, may_be_lateral || entry->kind == FR_VISIBLE_CTE);
    FR_SQL(fr_splice_insert(&probe, pos), "%SSELECT probe.*%S%V (", &all.with, &all.from,
           all.from.size ? "," : " FROM");
    fr_splice_append(&probe, &text);
    FR_SQL(fr_splice_insert(&probe, pos), ") AS probe");
    fr_fields fields = ask(t, &probe);
    fr_columns columns = {0};
    FR_EACH (field, fields) FR_PUSH(t->arena, columns, {field->name, field->type});
    return columns;
}

/* The table in the catalog that an item of FROM plainly names, or NULL. */
static const fr_object *stored_table(const fr_translator *t, fr_span item) {
    fr_strings path = {0};
    const fr_token *at = item.from;
    for (; at < item.to && fr_token_is_name(at); at += 2) {
        FR_PUSH(t->arena, path, at->text);
        if (!fr_token_is(at + 1, ".")) break;
    }
    for (; at < item.to; at++)
        if (!fr_token_is_name(at)) return NULL;
    for (const fr_visible *each = t->visible; each && path.count == 1; each = each->next)
        if (each->kind == FR_VISIBLE_CTE && fr_name_equal(each->name, path.items[0])) return NULL;
    const fr_object *found =
        fr_lookup_object(t->context->catalog, FR_OBJECT_TABLE, t->context->schema, &path);
    return found && found->table ? found : NULL;
}

static const char *parameter_type(fr_translator *t, const fr_visible *parameter) {
    const fr_span *list = &parameter->text;
    if (!list->from || fr_token_is(list->from, "LAMBDA")) return NULL;
    const char *element = fr_type_element(t->arena, fr_type_of(t, *list));
    bool reduces = strcasestr(list->from[-2].text, "reduce") != NULL;
    return parameter->position == 0 || (reduces && parameter->position == 1) ? element : "BIGINT";
}

const fr_columns *fr_columns_of(fr_translator *t, fr_visible *entry) {
    if (entry->described || t->failed) return &entry->columns;
    entry->described = true;
    fr_visible *here = t->visible;
    t->visible = entry->next;
    const fr_object *table = entry->kind == FR_VISIBLE_TABLE ? stored_table(t, entry->text) : NULL;
    if (table)
        entry->columns = table->columns;
    else if (entry->kind == FR_VISIBLE_ALIAS)
        FR_PUSH(t->arena, entry->columns,
                {entry->name, fr_type_of(t, entry->text), fr_declared_type_of(t, entry->text)});
    else if (entry->kind == FR_VISIBLE_PARAMETER)
        FR_PUSH(t->arena, entry->columns, {entry->name, parameter_type(t, entry)});
    else
        entry->columns = probe_table(t, entry);
    t->visible = here;
    return &entry->columns;
}

const fr_column *fr_find_column(fr_translator *t, fr_span path) {
    bool qualified = path.to - path.from == 3 && fr_token_is(path.from + 1, ".");
    if ((!qualified && path.to - path.from != 1) || !fr_token_is_name(path.from)) return NULL;
    for (fr_visible *each = t->visible; each; each = each->next) {
        bool may_have = each->kind == FR_VISIBLE_TABLE
                            ? !qualified || fr_name_equal(each->name, path.from->text)
                            : each->kind == FR_VISIBLE_PARAMETER && !qualified &&
                                  fr_name_equal(each->name, path.from->text);
        if (!may_have) continue;
        const fr_columns *columns = fr_columns_of(t, each);
        FR_EACH (column, *columns)
            if (column->type && fr_name_equal(column->name, path.to[-1].text)) return column;
    }
    return NULL;
}

const char *fr_type_named(fr_translator *t, fr_span type) {
    fr_splice probe = fr_splice_start(t->arena, t->text, NULL);
    FR_SQL(fr_splice_insert(&probe, type.from->pos), "SELECT CAST(NULL AS ");
    fr_splice_copy(&probe, type.from->pos, type.to[-1].end);
    FR_SQL(fr_splice_insert(&probe, type.from->pos), ")");
    return first_type(ask(t, &probe));
}

static const char *number_type(fr_arena *arena, const char *digits, bool negative) {
    int64_t value;
    if (strpbrk(digits, "eE")) return "DOUBLE";
    if (fr_parse_int(digits, &value)) return value - negative <= INT32_MAX ? "INTEGER" : "BIGINT";
    const char *point = strchr(digits, '.');
    size_t width = strlen(digits) - 1;
    if (!point || strchr(digits, '_') || width > WIDEST_DECIMAL) return NULL;
    return fr_arena_printf(arena, "DECIMAL(%zu,%zu)", width, strlen(point + 1));
}

/* The type of a whole CAST(x AS type), if that is what the span is. */
static fr_span cast_type(fr_span span) {
    if (!fr_token_in(span.from, "CAST TRY_CAST") || !fr_token_is(span.from + 1, "(") ||
        fr_token_past(span.from + 1) != span.to)
        return (fr_span){0};
    fr_span type = fr_span_inside(span.from + 1);
    while (type.from < type.to && !fr_token_is(type.from, "AS"))
        type.from = fr_token_past(type.from);
    return ++type.from < type.to ? type : (fr_span){0};
}

static const char *evident_type(fr_translator *t, fr_span span) {
    const fr_token *first = span.from, *last = span.to - 1;
    if (last->kind == FR_TOKEN_NUMBER &&
        (first == last || (first + 1 == last && fr_token_is(first, "-"))))
        return number_type(t->arena, last->text, first < last);
    if (first == last && first->kind == FR_TOKEN_STRING) return "VARCHAR";
    if (first == last && fr_token_is(first, "NULL")) return "\"NULL\"";
    if (first == last && fr_token_in(first, "TRUE FALSE")) return "BOOLEAN";
    if (fr_token_is(first, "INTERVAL") && last > first && last <= first + 2 &&
        first[1].kind == FR_TOKEN_STRING)
        return "INTERVAL";
    if (first + 1 == last && last->kind == FR_TOKEN_STRING && fr_token_in(first, "DATE TIMESTAMP"))
        return fr_token_is(first, "DATE") ? "DATE" : "TIMESTAMP";
    fr_span type = cast_type(span);
    if (type.from) return fr_type_named(t, type);
    const fr_column *column = fr_find_column(t, span);
    return column ? column->type : NULL;
}

const char *fr_type_of(fr_translator *t, fr_span expression) {
    if (t->failed) return "";
    fr_span span = fr_span_unbracketed(expression);
    const fr_replacement *replacement = fr_replacement_of(t, span);
    const char *type = replacement ? replacement->type : evident_type(t, span);
    return type ? type : probe_expression(t, span);
}

const char *fr_declared_type_of(fr_translator *t, fr_span expression) {
    fr_span span = fr_span_unbracketed(expression), type = cast_type(span);
    if (type.from) return fr_span_text(t, type);
    if (span.from + 2 == span.to && fr_token_is(span.from, "TIMESTAMP") &&
        span.from[1].kind == FR_TOKEN_STRING) {
        const char *point = strchr(span.from[1].text, '.');
        return fr_arena_printf(t->arena, "TIMESTAMP(%zu)", point ? strlen(point + 1) : 0);
    }
    const fr_column *column = fr_find_column(t, span);
    return column ? column->declared_type : NULL;
}
