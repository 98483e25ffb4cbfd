/* Vets calls. Where a past moment is asked for, it writes out the macros that read a table or the
 * clock, since the engine would run them against the present. */
#include "binder/functions.h"
#include "binder/passage.h"
#include "core/text.h"

#include <string.h>

static const char select_word[] = "SELECT ";

static bool has_name(const fr_strings *names, const char *name) {
    FR_EACH (item, *names)
        if (fr_name_equal(*item, name)) return true;
    return false;
}

static size_t replacements(const fr_vetter *vetter) {
    return vetter->tables_replaced + vetter->clocks_replaced;
}

/* The SQL of each argument, as `call` numbers them, and whether it reads a column. */
typedef struct written_call {
    fr_expr call;
    fr_strings texts;
    FR_LIST(bool) reads_columns;
    fr_text_range range;
} written_call;

static fr_code read_arguments(fr_passage *passage, const fr_syntax *call, const fr_callee *callee,
                              written_call *out) {
    fr_arena *arena = passage->vetter->context->arena;
    const fr_token *at = fr_passage_token(passage, out->range.from);
    bool after_dot = at > passage->tokens.items && fr_token_is(at - 1, ".");
    while (at->pos < out->range.to && !fr_token_is(at, "(")) at++;
    if (callee->receiver.count > 0 && !after_dot)
        FR_PUSH(arena, out->texts,
                fr_passage_text(passage, (fr_text_range){out->range.from, at[-2].pos}));
    while (at->pos < out->range.to && fr_token_in(at, "( ,") && !fr_token_is(at + 1, ")")) {
        at++;
        if (fr_token_is_name(at) && fr_token_in(at + 1, ":= =>")) at += 2;
        int32_t from = at->pos;
        at = fr_token_item_end(at);
        FR_PUSH(arena, out->texts, fr_passage_text(passage, (fr_text_range){from, at[-1].end}));
    }
    if (out->range.from >= 0 && !after_dot && out->texts.count == out->call.args.count &&
        !call->expr.window)
        return FR_OK;
    return fr_fail_at(passage->vetter->err, FR_E_UNSUPPORTED, call->expr.pos,
                      "Write the call plainly, as name(arguments).",
                      "%s cannot be called this way here", call->expr.text);
}

/* A subquery in the body could capture an argument's column names, which DuckDB lets only a table
 * macro do. With `beside`, such arguments are worked out in a FROM clause of their own. */
static fr_code give_arguments(const fr_passage *passage, const written_call *written,
                              fr_passage *body, fr_sql *beside) {
    const fr_macro *macro = body->macro;
    fr_arena *arena = passage->vetter->context->arena;
    for (size_t i = 0; i < macro->parameters.count; i++) {
        const fr_macro_parameter *parameter = &macro->parameters.items[i];
        size_t given = (size_t)fr_macro_argument(macro, i, &written->call);
        bool is_given = written->texts.items && given < written->texts.count &&
                        given < written->reads_columns.count;
        if (!is_given && parameter->fallback.to == 0)
            return fr_fail_at(passage->vetter->err, FR_E_INVALID, written->range.from,
                              "Give it a value.", "%s needs its argument %s", written->call.text,
                              parameter->name);
        const char *text = !is_given ? fr_macro_text(macro, parameter->fallback, arena)
                                     : written->texts.items[given];
        fr_sql *value = parameter->type ? FR_SQL_NEW(arena, "CAST(%V AS %V)", text, parameter->type)
                                        : FR_SQL_NEW(arena, "(%V)", text);
        if (beside && is_given && written->reads_columns.items[given]) {
            const char *name = fr_arena_printf(arena, FR_HIDDEN_PREFIX "argument_%zu_%zu",
                                               passage->vetter->passages, i);
            FR_SQL(beside, "%V%S AS %I", beside->size ? ", " : "", value, name);
            value = FR_SQL_NEW(arena, "%I", name);
        }
        FR_PUSH(arena, body->arguments, fr_sql_str(value));
    }
    return FR_OK;
}

static fr_code walk_body(fr_passage *passage, int32_t pos, const fr_callee *callee,
                         fr_passage *body, const char **sql) {
    fr_arena *arena = passage->vetter->context->arena;
    const fr_macro *macro = body->macro;
    body->schema = callee->macro ? callee->macro->search_schema : NULL;
    body->text = fr_arena_printf(arena, macro->is_table ? "%.0s%s" : "%s(%s)", select_word,
                                 fr_macro_text(macro, macro->body, arena));
    fr_code rc = fr_walk_inner(passage, pos, body, sql);
    if (rc != FR_OK && rc != FR_E_LIMIT && callee->macro)
        fr_error_context(passage->vetter->err, "in the macro %s", callee->macro->name);
    if (rc == FR_OK && !macro->is_table) *sql += strlen(select_word);
    return rc;
}

/* DuckDB fails on a column given to a table macro that has typed parameters, so we write it out. */
static bool is_typed_lateral(const fr_macro *macro, const written_call *written) {
    bool typed = false, lateral = false;
    FR_EACH (parameter, macro->parameters) typed |= parameter->type != NULL;
    FR_EACH (reads, written->reads_columns) lateral |= *reads;
    return macro->is_table && typed && lateral;
}

static fr_code vet_macro(fr_passage *passage, const fr_syntax *call, const fr_callee *callee,
                         written_call *written, const fr_from *from) {
    fr_vetter *vetter = passage->vetter;
    fr_arena *arena = vetter->context->arena;
    int32_t pos = from ? from->pos : call->expr.pos;
    fr_macro macro;
    FR_TRY(fr_macro_read(callee->definition, arena, &macro, vetter->err));
    if (macro.is_table != (from != NULL))
        return fr_fail_at(vetter->err, FR_E_INVALID, pos,
                          from ? "Call it in the select list." : "Call it in the FROM clause.",
                          "%s gives %s", call->expr.text,
                          from ? "a value, not a table" : "a table, not a value");
    fr_vetter before = *vetter;
    const char *sql;
    FR_TRY(walk_body(passage, pos, callee, &(fr_passage){.macro = &macro}, &sql));
    if (replacements(vetter) == replacements(&before) && !is_typed_lateral(&macro, written))
        return FR_OK;

    if (call->form == FR_FORM_CALL) FR_TRY(read_arguments(passage, call, callee, written));
    fr_passage body = {.macro = &macro};
    fr_sql beside = fr_sql_start(arena);
    bool may_capture = !from && vetter->tables_replaced > before.tables_replaced &&
                       vetter->aggregates == before.aggregates;
    FR_TRY(give_arguments(passage, written, &body, may_capture ? &beside : NULL));
    FR_TRY(walk_body(passage, pos, callee, &body, &sql));
    if (from) return fr_passage_replace_table(passage, from, FR_SQL_NEW(arena, "(%V)", sql));
    fr_passage_edit(passage, written->range,
                    beside.size ? FR_SQL_NEW(arena, "(SELECT %V FROM (SELECT %S))", sql, &beside)
                                : FR_SQL_NEW(arena, "%V", sql));
    return FR_OK;
}

static fr_code walk_arguments(fr_passage *passage, const fr_syntax *call, const fr_callee *callee,
                              written_call *written) {
    fr_vetter *vetter = passage->vetter;
    fr_arena *arena = vetter->context->arena;
    written->call.text = call->expr.text;
    if (callee->receiver.count > 0) {
        fr_syntax receiver = {.expr.pos = call->expr.pos, .path = callee->receiver};
        receiver.end = fr_passage_token(passage, call->expr.pos)->end;
        FR_TRY(fr_vet_name(passage, &receiver));
        FR_PUSH(arena, written->call.args, NULL);
        FR_PUSH(arena, written->call.arg_names, NULL);
        FR_PUSH(arena, written->reads_columns, true);
    }
    fr_expr_slots parts = fr_expr_parts(arena, &call->expr);
    for (size_t i = 0; i < parts.count; i++) {
        size_t names = vetter->names, aggregates = vetter->aggregates;
        FR_TRY(fr_walk_expr(passage, *parts.items[i]));
        if (i >= call->expr.args.count) continue;
        FR_PUSH(arena, written->call.args, NULL);
        FR_PUSH(arena, written->call.arg_names,
                call->expr.arg_names.count ? call->expr.arg_names.items[i] : NULL);
        FR_PUSH(arena, written->reads_columns,
                vetter->names > names && vetter->aggregates == aggregates);
    }
    return FR_OK;
}

static fr_code check_built_in(const fr_passage *passage, const char *name, const fr_from *from,
                              int32_t pos) {
    fr_vetter *vetter = passage->vetter;
    fr_arena *arena = vetter->context->arena;
    fr_function_class class = from ? fr_table_function_classify(name) : fr_function_classify(name);
    if (class == FR_FUNCTION_REFUSED)
        return fr_fail_at(vetter->err, FR_E_DENIED, pos,
                          "Queries read only freshet's tables. To bring in a file, create a table "
                          "with the filesystem connector.",
                          "%s() is not allowed: it reaches files, settings or the engine itself",
                          name);
    if (class == FR_FUNCTION_UNKNOWN) {
        const char *near =
            fr_lookup_nearest(vetter->context->catalog, FR_OBJECT_MACRO, name, arena);
        if (!near && !from) near = fr_function_nearest(name, arena);
        const char *hint =
            near   ? fr_arena_printf(arena, "Did you mean %s?", near)
            : from ? "FROM takes range, generate_series, unnest, json_each, json_tree, "
                     "table_changes and table macros."
                   : "Functions have DuckDB's names. CREATE MACRO defines one of your own.";
        return fr_fail_at(vetter->err, FR_E_NOT_FOUND, pos, hint, "there is no %sfunction %s",
                          from ? "table " : "", name);
    }
    vetter->has_windows |= fr_text_equal(name, FR_WINDOW_HAS_ONE);
    vetter->has_proctime |= fr_text_equal(name, "proctime");
    vetter->has_markers |=
        fr_text_equal(name, FR_WINDOW_GROUP) || fr_text_equal(name, FR_WINDOW_AS_OF) ||
        fr_text_equal(name, FR_WINDOW_ARRIVAL) || fr_text_equal(name, "current_watermark");
    vetter->out->facts |= fr_function_facts(name) & FR_FACT_VOLATILE;
    if (fr_function_facts(name) & FR_FACT_ORDER) vetter->depends_on_order = true;
    if (!from && (class != FR_FUNCTION_SCALAR || fr_function_is_unnest(name))) vetter->aggregates++;
    return FR_OK;
}

/* Stored SQL must find the same macro under any USE. */
static void qualify_macro(fr_passage *passage, const fr_syntax *call, const fr_callee *callee,
                          int32_t pos) {
    const fr_object *macro = callee->macro;
    const fr_bind_context *context = passage->vetter->context;
    if ((!context->stored && call->path.count == 1) || callee->receiver.count > 0 || pos < 0)
        return;
    const fr_token *first = fr_passage_token(passage, pos);
    first += fr_token_is(first, "LATERAL");
    const fr_token *name = first;
    for (size_t i = 1; i < call->path.count && fr_token_is(name + 1, "."); i++) name += 2;
    if (!fr_name_equal(name->text, macro->name) ||
        (first > passage->tokens.items && fr_token_is(first - 1, ".")))
        return;
    fr_passage_edit(passage, (fr_text_range){first->pos, name->end},
                    FR_SQL_NEW(context->arena, "%I.%I", macro->schema, macro->name));
}

fr_code fr_vet_call(fr_passage *passage, const fr_syntax *call, const fr_from *from) {
    fr_callee callee = fr_lookup_callee(passage->vetter->context->catalog, passage->schema, call);
    written_call written = {.range = {call->expr.pos, call->end}};
    if (from) FR_TRY(fr_passage_table_range(passage, from, &written.range));
    FR_TRY(walk_arguments(passage, call, &callee, &written));
    if (from && strcmp(call->expr.text, "table_changes") == 0)
        return fr_vet_table_changes(passage, from);
    if (callee.macro) {
        fr_vetter_note_read(passage, callee.macro);
        qualify_macro(passage, call, &callee, written.range.from);
    } else {
        FR_TRY(check_built_in(passage, call->expr.text, from, written.range.from));
    }
    return callee.definition ? vet_macro(passage, call, &callee, &written, from) : FR_OK;
}

static void vet_clock(fr_passage *passage, fr_text_range range) {
    fr_vetter *vetter = passage->vetter;
    const fr_moment *moment = vetter->context->moment;
    fr_arena *arena = vetter->context->arena;
    vetter->out->facts |= FR_FACT_CLOCK;
    if (!vetter->with_holes && !(moment && moment->clock)) return;
    vetter->clocks_replaced++;
    fr_passage_edit(passage, range,
                    vetter->with_holes ? FR_SQL_NEW(arena, FR_CLOCK_NAME)
                                       : FR_SQL_NEW(arena, "%T", moment->clock));
}

fr_code fr_vet_name(fr_passage *passage, const fr_syntax *name) {
    fr_arena *arena = passage->vetter->context->arena;
    const char *first = name->path.items[0];
    const fr_token *token = fr_passage_token(passage, name->expr.pos);
    fr_text_range range = {token->pos, token->end};
    passage->vetter->names++;
    if (name->expr.pos < 0 || has_name(&passage->lambda_parameters, first)) return FR_OK;
    for (size_t i = 0; passage->macro && i < passage->macro->parameters.count; i++) {
        if (!fr_name_equal(passage->macro->parameters.items[i].name, first)) continue;
        if (passage->arguments.count > 0)
            fr_passage_edit(passage, range, FR_SQL_NEW(arena, "(%V)", passage->arguments.items[i]));
        return FR_OK;
    }
    if (name->path.count > 2 && fr_name_equal(token->text, first)) {
        FR_EACH (table, passage->renamed)
            if (fr_name_equal((*table)->schema, first) &&
                fr_name_equal((*table)->name, name->path.items[1]))
                fr_passage_edit(passage, (fr_text_range){token->pos, token[2].pos},
                                FR_SQL_NEW(arena, ""));
    }
    if (name->path.count > 1) return FR_OK;
    if (strcmp(first, FR_CLOCK_NAME) == 0) vet_clock(passage, range);
    const char *function = fr_function_of_keyword(first);
    fr_callee callee = {.definition = function ? fr_function_definition(function, 0) : NULL};
    if (!callee.definition || has_name(&passage->shadows, first)) return FR_OK;
    return vet_macro(passage, name, &callee, &(written_call){.range = range}, NULL);
}
