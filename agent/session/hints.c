#include "session/hints.h"

#include <inttypes.h>
#include <string.h>

#include "connect/sink_plan.h"
#include "core/text.h"
#include "ingest/validate.h"
#include "language/hints.h"
#include "session/store_options.h"
#include "session/table_definition.h"

static bool changes_nothing(const fr_object *table, const fr_option_syntax *option) {
    if (fr_text_equal(fr_settings_get(&table->options, option->key), option->value)) return true;
    if (!fr_object_has_connector(table)) return fr_is_storage_tuning(option->key);
    return fr_text_equal(option->key, "scan.parallelism") ||
           fr_text_equal(option->key, "sink.parallelism");
}

static fr_code keep_those_that_matter(fr_run *run, const fr_object *table,
                                      const fr_with_options *given, fr_with_options *out) {
    FR_EACH (option, *given) {
        if (!fr_object_has_connector(table))
            FR_TRY(fr_refuse_store_option(run, &(fr_setting){option->key, option->value},
                                          option->pos));
        if (changes_nothing(table, option)) continue;
        if (!fr_object_has_connector(table))
            return fr_fail_at(run->err, FR_E_UNSUPPORTED, option->pos,
                              "Leave it out, or change the table with ALTER TABLE … SET.",
                              "a hint cannot give '%s' to %s, which has no connector", option->key,
                              fr_run_label(run, table));
        FR_PUSH(run->arena, *out, *option);
    }
    return FR_OK;
}

fr_code fr_read_target_hint(fr_run *run, const fr_object *target, const fr_write_syntax *syntax,
                            fr_settings *out) {
    fr_with_options options = {0};
    FR_TRY(keep_those_that_matter(run, target, &syntax->hint, &options));
    if (options.count == 0) return FR_OK;
    bool is_owner = run->session->trust == FR_TRUST_OWNER, has_secret = false;
    FR_EACH (option, target->options)
        has_secret |= fr_option_is_secret(&target->options, option->key);
    fr_object *hinted = fr_table_in_clear(run, target);
    FR_EACH (option, options) {
        /* A caller who does not know a secret could have it sent to a server of their choice. */
        if (fr_option_is_secret(&target->options, option->key) || (has_secret && !is_owner) ||
            fr_text_equal(option->key, "connector"))
            return fr_fail_at(run->err, FR_E_UNSUPPORTED, option->pos,
                              "Make another sink with CREATE TABLE … WITH (…) LIKE.",
                              "a hint cannot change '%s' of %s", option->key,
                              fr_run_label(run, target));
        fr_settings_set(run->arena, out, option->key, option->value);
        fr_settings_set(run->arena, &hinted->options, option->key, option->value);
    }
    fr_validation validation = {.untrusted = !is_owner,
                                .allow_paths = run->agent->config.allow_paths,
                                .previous = &target->options};
    if (fr_sink_plan_make(hinted, run->arena, &(fr_sink_plan){0}, &validation, run->err) == FR_OK)
        return FR_OK;
    return fr_run_blame(run, options.items[0].pos);
}

/* The same options give the same name, so that statements which agree share the table. */
static const char *variant_name(const fr_run *run, const fr_object *table,
                                const fr_with_options *options) {
    const char *definition = fr_settings_get(&table->properties, FR_PROPERTY_APPLIED_TOKENS);
    uint64_t hash = definition ? fr_hash(FR_HASH_START, definition, strlen(definition)) : 0;
    FR_EACH (option, *options) {
        const char *value = fr_option_is_secret(&table->options, option->key) ? "" : option->value;
        hash ^= fr_hash(fr_hash(FR_HASH_START, option->key, strlen(option->key) + 1), value,
                        strlen(value));
    }
    return fr_arena_printf(run->arena, "%s_hint_%012" PRIx64, table->name, hash >> 16);
}

static fr_code make_variant(fr_run *run, const fr_object *table, const char *name,
                            const fr_with_options *options) {
    fr_sql *text =
        FR_SQL_NEW(run->arena, "CREATE TEMPORARY TABLE %I.%I WITH (", table->schema, name);
    FR_EACH (option, *options) FR_SQL(text, "%L = %L, ", option->key, option->value);
    FR_SQL(text, "%V) LIKE %I.%I",
           fr_settings_get(&table->options, "role") ? "'role' = 'source'" : "", table->schema,
           table->name);
    fr_script script = {.name = run->statement->script->name, .text = fr_sql_str(text)};
    fr_statement statement = {&script, .end = (int32_t)text->size, .text = script.text};
    fr_run inner = {.session = run->session,
                    .statement = &statement,
                    .statements = &(fr_statements){&statement, 1},
                    .out = run->arena,
                    .deployment = run->deployment};
    bool is_there = fr_catalog_find(run->catalog, FR_OBJECT_TABLE, table->schema, name) != NULL;
    if (is_there && !run->deployment) return FR_OK;
    if (fr_run_statement(&inner, run->err) != FR_OK) {
        run->err->sql_pos = options->items[0].pos;
        return run->err->code;
    }
    if (!is_there)
        fr_run_notice(run, "with this hint %s is read apart, as the temporary table %s",
                      fr_run_label(run, table), name);
    return FR_OK;
}

/* The first token of the dotted name that ends before `at`; NULL if there is none. */
static const fr_token *name_before(const fr_run *run, const fr_token *at) {
    const fr_token *first = run->tokens.items;
    if (at - first < 2 || !fr_token_is_name(--at)) return NULL;
    while (at - first > 2 && fr_token_is(at - 1, ".")) at -= 2;
    return fr_token_in(at - 1, "FROM JOIN , TABLE INTO OVERWRITE USING (") ? at : NULL;
}

typedef struct rewriting {
    fr_run *run;
    fr_splice text;
    int32_t copied;
    fr_names variants;
} rewriting;

static fr_code rewrite_hint(rewriting *r, const fr_token *name) {
    fr_run *run = r->run;
    fr_parser parser = run->parser;
    fr_with_options given = {0}, options = {0};
    const fr_object *table = NULL;
    parser.at = name;
    fr_qualified written = fr_parse_qualified(&parser, "a table's name");
    int32_t name_end = parser.at[-1].end;
    fr_expect(&parser, "WITH OPTIONS");
    fr_parse_options(&parser, &given);
    if (parser.failed) return run->err->code;
    FR_TRY(fr_run_find(run, FR_OBJECT_TABLE, written, FR_FIND_ANY_RELATION, &table));
    FR_TRY(keep_those_that_matter(run, table, &given, &options));
    fr_splice_copy(&r->text, r->copied, options.count > 0 ? name->pos : name_end);
    r->copied = parser.at[-1].end;
    if (options.count == 0) return FR_OK;
    fr_name variant = {fr_arena_strdup(run->arena, table->schema),
                       variant_name(run, table, &options)};
    FR_TRY(make_variant(run, table, variant.name, &options));
    fr_run_reload_catalog(run);
    FR_PUSH(run->arena, r->variants, variant);
    fr_sql *sql = fr_splice_insert(&r->text, name->pos);
    FR_SQL(sql, "%I.%I", variant.schema, variant.name);
    if (!fr_token_starts_alias(parser.at) && !fr_token_is(name - 1, "TABLE"))
        FR_SQL(sql, " AS %I", written.name);
    return FR_OK;
}

static bool is_target(const fr_token *name, const fr_token *first) {
    name -= name - first > 1 && fr_token_is(name - 1, "TABLE");
    return fr_token_in(name - 1, "INTO OVERWRITE");
}

static fr_code take_rewritten(rewriting *r) {
    fr_run *run = r->run;
    fr_statement *statement = FR_ARENA_NEW(run->arena, fr_statement);
    *statement = *run->statement;
    fr_splice_copy(&r->text, r->copied, (int32_t)strlen(statement->text));
    statement->text = fr_sql_str(&r->text.text);
    statement->map = r->text.map;
    run->written = run->statement;
    run->statement = statement;
    run->tokens = (fr_tokens){0};
    FR_TRY(fr_lex(statement->text, run->arena, &run->tokens, run->err));
    run->parser = fr_parser_start(statement->text, &run->tokens, run->arena, run->err);
    /* A query would otherwise find its new table empty. */
    FR_EACH (name, r->variants) {
        const fr_object *table =
            fr_catalog_find(run->catalog, FR_OBJECT_TABLE, name->schema, name->name);
        if (table && !run->rehearsal && fr_token_in(run->tokens.items, "SELECT WITH FROM ("))
            FR_TRY(fr_sources_catch_up(run, table, false));
    }
    return FR_OK;
}

fr_code fr_apply_source_hints(fr_run *run) {
    const fr_statement *statement = run->statement;
    rewriting r = {run, fr_splice_start(run->arena, statement->text, &statement->map)};
    bool has_hints = strstr(statement->text, "/*+") != NULL;
    FR_EACH (token, run->tokens) {
        const char *comment = NULL;
        if (has_hints && fr_hint_find(statement->text + token->end, "STATE_TTL", &comment))
            fr_run_notice(run, "the hint STATE_TTL is ignored: state is exact, and shrinks only "
                               "with a table's 'retention'");
        if (!fr_is_options_hint(token)) continue;
        const fr_token *name = name_before(run, token);
        if (!name)
            return fr_fail_at(run->err, FR_E_SYNTAX, token->pos,
                              "Put it straight after the table's name, before any alias.",
                              "an OPTIONS hint cannot stand here");
        if (is_target(name, run->tokens.items)) continue;
        fr_run_reload_catalog(run);
        FR_TRY(rewrite_hint(&r, name));
    }
    return r.copied > 0 ? take_rewritten(&r) : FR_OK;
}
