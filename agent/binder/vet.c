/* The ways into vetting: a query, an expression or a macro. */
#include "binder/dialect/translate.h"
#include "binder/passage.h"

#include <string.h>

static const char select_word[] = "SELECT ";

/* A part of the user's text, made into a query that DuckDB can parse. */
typedef struct vetted_part {
    fr_splice *source;
    fr_passage passage;
    fr_query *tree;
    fr_text_range range; /* what is wanted of the passage */
} vetted_part;

/* Puts the dialect's meanings into `part`, whose AS OF clauses keep their places. */
static fr_code translate_part(vetted_part *part, bool is_query) {
    fr_passage *passage = &part->passage;
    fr_vetter *vetter = passage->vetter;
    const fr_bind_context *context = vetter->context;
    fr_splice *translated;
    FR_TRY(fr_translate(context, part->source, is_query, passage->macro, &translated, vetter->err));
    if (translated == part->source) return FR_OK;
    FR_EACH (as_of, passage->as_ofs) as_of->pos = fr_splice_find(translated, as_of->pos);
    part->source = translated;
    part->range.to = (int32_t)translated->text.size;
    passage->text = fr_sql_str(&translated->text);
    return FR_OK;
}

static fr_code translate_as_of(const fr_vetter *vetter, fr_as_of *as_of) {
    fr_splice source = fr_splice_start(vetter->context->arena, as_of->value, NULL), *translated;
    FR_SQL(fr_splice_insert(&source, 0), "%V%V", select_word, as_of->value);
    fr_code rc = fr_translate(vetter->context, &source, false, NULL, &translated, vetter->err);
    if (rc == FR_OK)
        as_of->value = fr_sql_str(&translated->text) + strlen(select_word);
    else
        vetter->err->sql_pos = as_of->pos;
    return rc;
}

static fr_code translate_and_walk(vetted_part *part, bool is_query) {
    FR_TRY(translate_part(part, is_query));
    FR_EACH (as_of, part->passage.as_ofs) FR_TRY(translate_as_of(part->passage.vetter, as_of));
    return fr_walk_passage(&part->passage, &part->tree);
}

static fr_code vet_part(fr_vetter *vetter, const fr_rewritten *rewritten, fr_text_range range,
                        bool is_query, const fr_macro *macro, vetted_part *out) {
    fr_arena *arena = vetter->context->arena;
    if (range.from == range.to)
        return fr_fail_at(vetter->err, FR_E_SYNTAX, 0, NULL, "expected %s",
                          is_query ? "a query" : "an expression");
    fr_splice *source = FR_ARENA_NEW(arena, fr_splice);
    *source = fr_splice_start(arena, rewritten->text, &rewritten->map);
    if (!is_query) FR_SQL(fr_splice_insert(source, range.from), "%V(", select_word);
    int32_t shift = (int32_t)source->text.size - range.from;
    fr_splice_copy(source, range.from, range.to);
    if (!is_query) FR_SQL(fr_splice_insert(source, range.to), ")");

    *out = (vetted_part){
        .source = source,
        .passage = {.vetter = vetter,
                    .text = fr_sql_str(&source->text),
                    .schema = vetter->context->schema,
                    .is_users = true,
                    .macro = macro},
        .range = {is_query ? 0 : (int32_t)strlen(select_word), (int32_t)source->text.size}};
    FR_EACH (as_of, rewritten->as_ofs)
        if (as_of->pos >= range.from && as_of->pos <= range.to)
            FR_PUSH(arena, out->passage.as_ofs,
                    {as_of->pos + shift, as_of->is_version, as_of->value});
    fr_code rc = translate_and_walk(out, is_query);
    if (rc != FR_OK)
        vetter->err->sql_pos = fr_position_in_source(&out->source->map, vetter->err->sql_pos);
    return rc;
}

static void finish(fr_vetter *vetter, vetted_part *part, const char *header) {
    fr_splice splice =
        fr_splice_start(vetter->context->arena, part->passage.text, &part->source->map);
    if (header) FR_SQL(fr_splice_insert(&splice, 0), "%V", header);
    fr_passage_render(&part->passage, part->range, &splice);
    vetter->out->sql = fr_sql_str(&splice.text);
    vetter->out->map = splice.map;
    vetter->out->has_aggregate = vetter->aggregates > 0;
}

static fr_code start(fr_vetter *vetter, const char *text, fr_rewritten **out) {
    const fr_bind_context *context = vetter->context;
    *vetter->out = (fr_vetted){0};
    *out = FR_ARENA_NEW(context->arena, fr_rewritten);
    return fr_rewrite(text, fr_dialect_named(context->dialect),
                      context->stored ? &(fr_strings){0} : &context->parameters, context->arena,
                      *out, vetter->err);
}

static fr_code vet_whole(fr_vetter *vetter, const char *text, bool is_query, vetted_part *part) {
    fr_rewritten *rewritten;
    FR_TRY(start(vetter, text, &rewritten));
    fr_text_range range = {0, (int32_t)strlen(rewritten->text)};
    FR_TRY(vet_part(vetter, rewritten, range, is_query, NULL, part));
    finish(vetter, part, NULL);
    return FR_OK;
}

fr_code fr_vetter_query(fr_vetter *vetter, const char *text, fr_query **tree,
                        fr_splice *tree_text) {
    vetted_part part;
    FR_TRY(vet_whole(vetter, text, true, &part));
    *tree = part.tree;
    *tree_text = *part.source;
    return FR_OK;
}

fr_code fr_vet_query(const fr_bind_context *context, const char *text, fr_vetted *out,
                     fr_error *err) {
    fr_vetter vetter = {.context = context, .out = out, .err = err};
    vetted_part part;
    FR_TRY(vet_whole(&vetter, text, true, &part));
    return context->stored ? FR_OK : fr_follow_time(&vetter, text, part.tree, part.source);
}

fr_code fr_vet_expression(const fr_bind_context *context, const char *text, fr_vetted *out,
                          fr_error *err) {
    fr_vetter vetter = {.context = context, .out = out, .err = err};
    vetted_part part;
    FR_TRY(vet_whole(&vetter, text, false, &part));
    vetter.may_close |= fr_closes_windows(context, context->dialect, NULL);
    if (!fr_needs_resolving(&vetter)) return FR_OK;
    return fr_fail_at(err, FR_E_UNSUPPORTED, 0, "Put that part in a dynamic table, and read that.",
                      "windows that close, and what else follows a watermark, need a whole query");
}

fr_code fr_vet_macro(const fr_bind_context *context, const char *text, fr_vetted *out,
                     fr_error *err) {
    fr_vetter vetter = {.context = context, .out = out, .err = err};
    fr_rewritten *rewritten;
    FR_TRY(start(&vetter, text, &rewritten));
    fr_macro macro;
    fr_code rc = fr_macro_read(rewritten->text, context->arena, &macro, err);
    if (rc != FR_OK) {
        err->sql_pos = fr_position_in_source(&rewritten->map, err->sql_pos);
        return rc;
    }
    fr_sql *header = FR_SQL_NEW(context->arena, "(");
    vetted_part part;
    FR_EACH (parameter, macro.parameters) {
        fr_sql_comma(header, (size_t)(parameter - macro.parameters.items));
        FR_SQL(header, "%I", parameter->name);
        if (parameter->type) FR_SQL(header, " %V", parameter->type);
        if (parameter->fallback.to == 0) continue;
        FR_TRY(vet_part(&vetter, rewritten, parameter->fallback, false, NULL, &part));
        if (out->facts || out->reads.count)
            return fr_fail_at(err, FR_E_INVALID,
                              fr_position_in_source(&rewritten->map, parameter->fallback.from),
                              "Use a literal, or NULL with coalesce() in the body.",
                              "the default of %s must be a constant", parameter->name);
        FR_SQL(header, " := %V", fr_passage_text(&part.passage, part.range));
    }
    FR_SQL(header, ") AS %V", macro.is_table ? "TABLE " : "");
    FR_TRY(vet_part(&vetter, rewritten, macro.body, macro.is_table, &macro, &part));
    finish(&vetter, &part, fr_sql_str(header));
    return FR_OK;
}
