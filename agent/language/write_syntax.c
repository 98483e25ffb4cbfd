#include "language/write_syntax.h"

#include "core/text.h"
#include "language/hints.h"

static void refuse_returning(fr_parser *parser) {
    fr_refuse(parser, "RETURNING", "RETURNING", "Read the rows with a SELECT afterwards.");
}

/* An alias needs no AS, unless it is one of `followers` or a slip for one. */
static const char *read_alias(fr_parser *parser, const char *followers, const char *otherwise) {
    if (fr_accept(parser, "AS")) return fr_parse_name(parser, "an alias");
    if (!fr_token_is_name(parser->at) || fr_peek(parser, followers)) return otherwise;
    fr_parser ahead = *parser;
    ahead.at++;
    bool fits = ahead.at == ahead.end || fr_peek(&ahead, followers) || fr_peek(&ahead, "(");
    return fits ? fr_parse_name(parser, "an alias") : otherwise;
}

static void read_target(fr_parser *parser, fr_write_syntax *write, const char *followers) {
    write->table = fr_parse_qualified(parser, "a table's name");
    write->alias = read_alias(parser, followers, write->table.name);
}

static fr_fragment read_value(fr_parser *parser, const char *stops) {
    fr_fragment value = fr_parse_until(parser, stops, "an expression");
    if (fr_name_equal(value.text, "DEFAULT")) value.text = NULL;
    return value;
}

static fr_fragments read_row(fr_parser *parser) {
    fr_fragments row = {0};
    fr_expect(parser, "(");
    do FR_PUSH(parser->arena, row, read_value(parser, ","));
    while (fr_accept(parser, ",") && !fr_peek(parser, ")"));
    fr_expect(parser, ")");
    return row;
}

/* `columns` may be empty, and then the assignments have none. */
static void pair_with_row(fr_parser *parser, fr_fragments columns, fr_assignments *out) {
    int32_t pos = parser->at->pos;
    fr_fragments values = read_row(parser);
    if (columns.count > 0 && columns.count != values.count)
        fr_parse_fail(parser, FR_E_INVALID, pos, "Give one value for each column.",
                      "there are %zu values for %zu columns", values.count, columns.count);
    for (size_t i = 0; i < values.count && !parser->failed; i++) {
        fr_fragment column = columns.count ? columns.items[i] : (fr_fragment){0};
        FR_PUSH(parser->arena, *out, {column, values.items[i]});
    }
}

static void read_assignments(fr_parser *parser, const fr_write_syntax *write,
                             fr_write_action *action) {
    action->kind = FR_DO_UPDATE;
    do {
        if (fr_peek(parser, "(")) {
            fr_fragments columns = fr_parse_names(parser);
            fr_expect(parser, "=");
            fr_refuse(parser, "( SELECT", "setting several columns from one subquery",
                      "Use UPDATE … FROM.");
            pair_with_row(parser, columns, &action->assignments);
            continue;
        }
        fr_qualified column = fr_parse_qualified(parser, "a column's name");
        if (column.schema && !fr_name_equal(column.schema, write->alias))
            fr_parse_fail(parser, FR_E_INVALID, column.pos,
                          "Set a whole column of the table that is being written.",
                          "%s.%s is not a column of %s", column.schema, column.name, write->alias);
        fr_expect(parser, "=");
        fr_fragment value = read_value(parser, ",|FROM|WHERE|WHEN|RETURNING");
        FR_PUSH(parser->arena, action->assignments, {{column.name, column.pos}, value});
    } while (fr_accept(parser, ","));
}

static void finish_action(fr_parser *parser, fr_write_syntax *write, fr_write_action action) {
    if (fr_accept(parser, "WHERE"))
        action.condition = fr_parse_until(parser, "RETURNING", "a condition");
    FR_PUSH(parser->arena, write->actions, action);
    refuse_returning(parser);
}

void fr_parse_update(fr_parser *parser, fr_write_syntax *write) {
    fr_write_action action = {0};
    read_target(parser, write, "SET");
    fr_expect(parser, "SET");
    read_assignments(parser, write, &action);
    if (fr_accept(parser, "FROM"))
        write->source = fr_parse_until(parser, "WHERE|RETURNING", "a table");
    finish_action(parser, write, action);
}

void fr_parse_delete(fr_parser *parser, fr_write_syntax *write) {
    write->table = fr_parse_qualified(parser, "a table's name");
    write->alias = write->table.name;
    /* A last bare word is more likely a slip than an alias, and taking it for one empties the
     * table. */
    if (parser->at != parser->end && parser->at + 1 != parser->end)
        write->alias = read_alias(parser, "USING|WHERE|RETURNING", write->alias);
    if (fr_accept(parser, "USING"))
        write->source = fr_parse_until(parser, "WHERE|RETURNING", "a table");
    finish_action(parser, write, (fr_write_action){.kind = FR_DO_DELETE});
}

static void read_partition(fr_parser *parser, fr_write_syntax *write) {
    fr_expect(parser, "(");
    do {
        fr_fragment column = {.pos = parser->at->pos};
        column.text = fr_parse_name(parser, "a column's name");
        if (fr_accept(parser, "="))
            FR_PUSH(parser->arena, write->partition, {column, read_value(parser, ",")});
        else
            FR_PUSH(parser->arena, write->open_partition, column);
    } while (fr_accept(parser, ","));
    fr_expect(parser, ")");
}

/* Whether the VALUES at `at` is the whole query, and each of its rows is in brackets. */
static bool is_only_values(const fr_token *at, const fr_token *end) {
    if (!fr_token_is(at, "VALUES")) return false;
    while (at < end && fr_token_is(at + 1, "(")) {
        at = fr_token_closer(at + 1) + 1;
        if (at >= end || !fr_token_is(at, ",")) break;
    }
    return at == end;
}

static void read_insert_query(fr_parser *parser, fr_write_syntax *write) {
    const fr_token *first = parser->at;
    if (!fr_accept(parser, "VALUES|SELECT|WITH|FROM|TABLE|PIVOT|UNPIVOT|("))
        fr_parse_unexpected(parser, NULL);
    if (parser->failed) return;
    parser->at = first;
    write->query = fr_parse_until(parser, "ON CONFLICT|ON DUPLICATE|RETURNING", "a query");
    if (parser->failed || !is_only_values(first, parser->at)) return;
    parser->at = first + 1;
    do FR_PUSH(parser->arena, write->rows, read_row(parser));
    while (fr_accept(parser, ","));
}

static void read_on_conflict(fr_parser *parser, fr_write_syntax *write) {
    fr_write_action action = {.pos = parser->at->pos};
    if (write->overwrite || write->needs_key)
        fr_parse_fail(parser, FR_E_INVALID, action.pos, "Leave one of them out.",
                      "ON CONFLICT does not go with OVERWRITE, OR REPLACE or OR IGNORE");
    write->needs_key = true;
    if (fr_peek(parser, "(")) write->conflict_key = fr_parse_names(parser);
    if (fr_accept(parser, "DO NOTHING")) {
        FR_PUSH(parser->arena, write->actions, action);
        return;
    }
    fr_expect(parser, "DO UPDATE SET");
    read_assignments(parser, write, &action);
    finish_action(parser, write, action);
}

void fr_parse_insert(fr_parser *parser, fr_write_syntax *write) {
    if (fr_accept(parser, "OR IGNORE|IGNORE")) {
        write->needs_key = true;
        FR_PUSH(parser->arena, write->actions, {.kind = FR_DO_NOTHING});
    } else if (fr_accept(parser, "OR REPLACE")) {
        write->needs_key = true;
    }
    write->overwrite = !write->needs_key && fr_accept(parser, "OVERWRITE INTO|OVERWRITE");
    if (!write->overwrite) fr_expect(parser, "INTO");
    if (fr_peek(parser, "TABLE")) parser->at++;
    write->table = fr_parse_qualified(parser, "a table's name");
    if (fr_is_options_hint(parser->at) && fr_accept(parser, "WITH OPTIONS"))
        fr_parse_options(parser, &write->hint);
    write->alias = fr_accept(parser, "AS") ? fr_parse_name(parser, "an alias") : write->table.name;
    if (fr_accept(parser, "PARTITION")) read_partition(parser, write);
    write->by_name = !fr_accept(parser, "BY POSITION") && fr_accept(parser, "BY NAME");
    if (!write->by_name && fr_peek(parser, "(") &&
        !fr_peek(parser, "( SELECT|( WITH|( VALUES (|( FROM|( ("))
        write->columns = fr_parse_names(parser);
    if (write->columns.count > 0 || !fr_accept(parser, "DEFAULT VALUES"))
        read_insert_query(parser, write);
    fr_refuse(parser, "ON DUPLICATE", "ON DUPLICATE KEY", "Write ON CONFLICT DO UPDATE SET ….");
    if (fr_accept(parser, "ON CONFLICT")) read_on_conflict(parser, write);
    refuse_returning(parser);
}

static void read_merge_source(fr_parser *parser, fr_write_syntax *write) {
    const fr_token *first = parser->at;
    const char *name = "source";
    if (!fr_peek(parser, "(")) name = fr_parse_qualified(parser, "a table or a query").name;
    if (fr_peek(parser, "( )"))
        parser->at += 2;
    else if (fr_peek(parser, "("))
        fr_parse_bracketed(parser, "a query");
    write->source_alias = read_alias(parser, "ON|USING", name);
    if (fr_peek(parser, "(")) fr_parse_names(parser);
    write->source = fr_parsed_since(parser, first);
}

static void read_merge_insert(fr_parser *parser, fr_write_action *action) {
    action->kind = FR_DO_INSERT;
    action->from_source = fr_accept(parser, "*|BY NAME");
    if (action->from_source) return;
    fr_fragments columns = fr_peek(parser, "(") ? fr_parse_names(parser) : (fr_fragments){0};
    fr_expect(parser, "VALUES");
    pair_with_row(parser, columns, &action->assignments);
}

static fr_write_action read_when(fr_parser *parser, const fr_write_syntax *write) {
    fr_write_action action = {.pos = parser->at->pos};
    if (fr_accept(parser, "NOT MATCHED BY SOURCE"))
        action.when = FR_WHEN_NOT_MATCHED_BY_SOURCE;
    else if (fr_accept(parser, "NOT MATCHED BY TARGET|NOT MATCHED"))
        action.when = FR_WHEN_NOT_MATCHED;
    else
        fr_expect(parser, "MATCHED");
    if (fr_accept(parser, "AND")) action.condition = fr_parse_until(parser, "THEN", "a condition");
    fr_expect(parser, "THEN");
    if (fr_accept(parser, "DO NOTHING")) return action;
    if (action.when == FR_WHEN_NOT_MATCHED) {
        fr_expect(parser, "INSERT");
        read_merge_insert(parser, &action);
    } else if (fr_accept(parser, "DELETE")) {
        action.kind = FR_DO_DELETE;
    } else if (action.when == FR_WHEN_MATCHED && fr_accept(parser, "UPDATE SET *|UPDATE BY NAME")) {
        action.kind = FR_DO_UPDATE;
        action.from_source = true;
    } else {
        fr_expect(parser, "UPDATE SET");
        read_assignments(parser, write, &action);
    }
    return action;
}

void fr_parse_merge(fr_parser *parser, fr_write_syntax *write) {
    read_target(parser, write, "USING");
    fr_expect(parser, "USING");
    read_merge_source(parser, write);
    if (fr_accept(parser, "USING")) {
        write->using_columns = fr_parse_names(parser);
    } else {
        fr_expect(parser, "ON");
        write->on = fr_parse_until(parser, "WHEN", "a condition");
    }
    fr_expect(parser, "WHEN");
    do FR_PUSH(parser->arena, write->actions, read_when(parser, write));
    while (fr_accept(parser, "WHEN"));
    refuse_returning(parser);
}
