/* One text being translated. Private to this folder.
 *
 * DuckDB's tree cannot serve here: it gives no exact place for an operator, merges equal GROUP BY
 * keys, and does not parse FLOOR(t TO DAY). So a scanner of our own finds each call and operator,
 * innermost first. It passes over what it does not know, and leaves syntax errors to DuckDB. */
#ifndef FR_BINDER_DIALECT_TRANSLATOR_H
#define FR_BINDER_DIALECT_TRANSLATOR_H

#include "binder/binder.h"
#include "binder/dialect/rule.h"
#include "language/lexer.h"

typedef struct fr_span {
    const fr_token *from, *to; /* `to` is not part of it */
} fr_span;
typedef FR_LIST(fr_span) fr_spans;

/* New text for the tokens from the one that it is filed under. */
typedef struct fr_replacement {
    const fr_token *to;
    fr_splice text;
    const char *type;                   /* or NULL */
    const struct fr_replacement *inner; /* an earlier, shorter one from the same token */
} fr_replacement;

/* A name that the scanner can see. Each was itself written where those after it were visible. */
typedef struct fr_visible {
    struct fr_visible *next;
    enum {
        FR_VISIBLE_TABLE,     /* `text` is an item of a FROM clause */
        FR_VISIBLE_CTE,       /* `text` is its query, and `header` its name and column list */
        FR_VISIBLE_ALIAS,     /* `text` is the expression */
        FR_VISIBLE_PARAMETER, /* of a lambda, over the list or map in `text`; see `position` */
    } kind;
    const char *name; /* NULL for a table without one */
    fr_span text, header;
    size_t position;
    bool described;
    fr_columns columns; /* an alias or a parameter is its one column */
} fr_visible;

/* An item of a select list, as ORDER BY may refer to it. */
typedef struct fr_selected {
    int64_t place; /* from 1; -1 after a star */
    const char *alias;
    fr_span value;
    const fr_replacement *unnamed; /* what was filed under its first token before it got a name */
} fr_selected;

typedef struct fr_selection {
    FR_LIST(fr_selected) items;
    const fr_token *first, *order; /* where it starts; its ORDER, or else its end */
    fr_visible *outer;             /* what was visible before its FROM */
} fr_selection;

typedef struct fr_translator {
    const fr_bind_context *context;
    fr_arena *arena;
    const fr_dialect_traits *dialect;
    const char *text;
    fr_tokens tokens;
    const fr_replacement **replacements; /* for each token */
    size_t replaced;
    fr_visible *visible;
    fr_selection *selection; /* of the innermost SELECT, or NULL */
    fr_span first_operand;   /* of the innermost call */
    bool in_macro;
    int depth;
    FR_LIST(struct fr_probe {
        const char *sql;
        fr_fields fields;
    }) probes;
    fr_strings clashes; /* what the default dialect would have read another way */
    fr_error *err;
    bool failed; /* from then on nothing is done, and scanning runs out */
} fr_translator;

/* A call, an operator or a cast, whose operands have been scanned. */
typedef struct fr_site {
    fr_rule_call call; /* first, so that a rule's `prepare` can ask about operands */
    fr_translator *translator;
    enum { FR_SITE_CALL, FR_SITE_WORD, FR_SITE_OPERATOR, FR_SITE_CAST } form;
    fr_span whole;
    fr_span inside; /* a call's, without DISTINCT or ORDER BY */
    fr_spans operands;
    bool distinct, negated;
    fr_span order, tail; /* the rest of what is inside its brackets; FILTER and OVER */
} fr_site;

/* translate.c */
void fr_span_render(const fr_translator *t, fr_span span, fr_splice *out);
const char *fr_span_text(const fr_translator *t, fr_span span);
void fr_span_replace(fr_translator *t, fr_span span, const fr_splice *text, const char *type);
/* Adds text after what the span has become. */
void fr_span_append(fr_translator *t, fr_span span, const fr_sql *text);
const fr_replacement *fr_replacement_of(const fr_translator *t, fr_span span); /* or NULL */
fr_visible *fr_make_visible(fr_translator *t, fr_visible entry);
void fr_note_clash(fr_translator *t, const char *what);
/* Notes that t->err has been set, and gives it this position if it has none. */
void fr_translator_fail(fr_translator *t, int32_t pos);
/* Counts a level of recursion, which the caller takes off again. False if there are too many. */
bool fr_translator_enter(fr_translator *t, const fr_token *at);

/* scan_expr.c */
/* The next token that is not inside the brackets or the CASE that starts here. */
const fr_token *fr_token_past(const fr_token *at);
fr_span fr_span_inside(const fr_token *open);
fr_span fr_span_unbracketed(fr_span span);
/* Any run of expressions and keywords. Returns whether it ends in an alias that has no AS. */
bool fr_scan(fr_translator *t, fr_span span);
/* What is inside a pair of brackets, which may be a query. */
void fr_scan_group(fr_translator *t, const fr_token *open);
/* An operand of a comparison. Returns the token after it. */
const fr_token *fr_scan_term(fr_translator *t, const fr_token *start);

/* scan_compare.c */
/* Reads IN (…), BETWEEN or IS JSON after `value`. Returns the token after it, or `value.to`. */
const fr_token *fr_scan_membership(fr_translator *t, fr_span value);
/* Each is for text that has been scanned. */
void fr_apply_case_rules(fr_translator *t, fr_span inside);
void fr_apply_sort_rules(fr_translator *t, const fr_token *by, fr_span key);

/* scan_places.c. Each replaces a place among columns with the name of that column. */
/* Snowflake's $1 or t.$1, if that is what `path` is. */
void fr_name_column_at_place(fr_translator *t, fr_span path);
/* A number in the query's ORDER BY, if its column is a VARIANT. Returns whether it is. */
bool fr_name_variant_at_place(fr_translator *t, fr_span key, int64_t place);

/* scan_query.c */
void fr_scan_query(fr_translator *t, fr_span span);
bool fr_starts_query(const fr_token *at);

/* scan_unnest.c. `name` is the UNNEST of `item`, in a FROM clause, and its list has been scanned.
 */
void fr_spread_unnest(fr_translator *t, const fr_token *name, fr_span item);

/* probe.c. A type that cannot be told is "", and fails the translation. */
const char *fr_type_of(fr_translator *t, fr_span expression);
const char *fr_declared_type_of(fr_translator *t, fr_span expression); /* or NULL */
const char *fr_type_named(fr_translator *t, fr_span type);
const fr_columns *fr_columns_of(fr_translator *t, fr_visible *entry);
const fr_column *fr_find_column(fr_translator *t, fr_span path); /* or NULL */

/* match.c. Replaces the site, if a row fits it. */
void fr_apply_rules(fr_site *site);

/* expand.c. Replaces it by `site->call.sql`. */
void fr_expand(fr_site *site, const fr_rule *rule);

/* mark.c. Wraps what a row has made of the site, if mark.h says so. */
void fr_mark_call(fr_site *site, const fr_rule *rule, fr_splice *sql);

/* tables.c */
typedef struct fr_named_rule {
    const char *name;
    const fr_rule *rule;
    unsigned family;
    size_t order;
} fr_named_rule;
typedef FR_LIST(fr_named_rule) fr_named_rules;
/* Every row with this name, in either case, in the order of the tables. */
fr_named_rules fr_rules_named(const char *name);
/* For a function that means one thing wherever it exists: the dialect whose rows serve those that
 * have none. Otherwise 0. */
fr_dialect fr_lender_of(const char *name);
/* Whether DuckDB has a function or a form of this name. */
bool fr_engine_has(const char *name);

#endif
