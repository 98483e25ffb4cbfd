/* Other systems' functions, operators and casts, as rows of data. The first row that fits a call
 * replaces it with DuckDB's SQL; the session's own family of tables is searched before the others.
 * A call that no row fits keeps DuckDB's meaning, if it has one. A user's macro beats any row. */
#ifndef FR_BINDER_DIALECT_RULE_H
#define FR_BINDER_DIALECT_RULE_H

#include "core/error.h"
#include "language/dialect.h"
#include "store/sql.h"

typedef struct fr_rule_call fr_rule_call;

typedef struct fr_rule {
    /* In lower case; several are separated by spaces. Besides functions: a binary or prefix
     * operator such as / or ||; like, ilike and similar_to (with the ESCAPE third); [] for a
     * subscript; cast (also for ::) and try_cast, whose second operand is the type; [in] and
     * [between], with the value first; [subject], which replaces that of a simple CASE or of IN
     * with a subquery, and also sees what it is compared with; [order], for a sort key;
     * [symmetric], for BETWEEN SYMMETRIC; and [is_json], [is_json_array] and so on. */
    const char *names;
    unsigned dialects; /* FR_EVERY_DIALECT for what clashes with nothing */
    /* What is between the brackets, such as "text, int" or "DOW FROM time"; NULL for a bare word.
     * A word in capitals stands for itself, and a word in lower case for an operand:
     *   any                          costs nothing, whereas a type is asked of the engine
     *   int decimal float number text binary bool date clock (TIME) timestamp instant (with a zone)
     *   time (any of the last four) interval json list map struct null
     *   tinyint smallint integer bigint real double
     *   literal (a string), whole (an integer, perhaps negative), 'day' (that string, in any
     *   case), word (any bare word)
     * Choices are joined by |. A bare NULL fits every type. A ? after an operand makes it and the
     * rest optional, and ... after the last lets it repeat. "..." alone fits any call. */
    const char *operands;
    /* DuckDB's SQL, which no row rewrites again; FR_AS_WRITTEN; or NULL to refuse the call.
     *   $1 to $9         an operand, or NULL if it was left out. One that is named twice is still
     *                    evaluated once where that matters
     *   $t1              its type
     *   $*  $2*          all operands, or those from the second on, with commas between
     *   ${2| OR |f($_)}  the last part for each operand from the second on, with the middle part
     *                    between. With $+, the operand after $_, they go in pairs
     *   $a to $f         what `prepare` has worked out
     *   sum@($1)         an aggregate, which takes the call's DISTINCT, ORDER BY, FILTER and OVER
     *   $$  $@           a dollar sign; an at sign */
    const char *sql;
    /* May fill in `values`, choose other `sql`, or fail. */
    fr_code (*prepare)(fr_rule_call *call);
    const char *hint; /* for a refusal: the nearest thing that works */
    bool same_value;  /* it differs from DuckDB only in type or at the edges: not worth a notice */
} fr_rule;

#define FR_AS_WRITTEN ""

struct fr_rule_call {
    const char *name;
    fr_dialect dialect;
    size_t count;          /* of operands */
    const char *sql;       /* the row's, at first. NULL passes the call on to the next row */
    const char *values[6]; /* SQL */
    const char *type;      /* of the result; setting it saves asking the engine */
    fr_arena *arena;
    fr_error *err; /* a failure without a position gets the call's */
};

/* Operands count from 1, as in a template. */

/* As DuckDB writes it. If it cannot be told it is "", and the statement fails. */
const char *fr_operand_type(fr_rule_call *call, size_t operand);
/* As its column, cast or literal declares it, such as TIMESTAMP(3); or NULL. */
const char *fr_operand_declared_type(fr_rule_call *call, size_t operand);
/* Whether it is one of `choices`, such as "int|decimal". */
bool fr_operand_is(fr_rule_call *call, size_t operand, const char *choices);
/* The value of a string literal, or else NULL. */
const char *fr_operand_string(const fr_rule_call *call, size_t operand);
bool fr_operand_whole(const fr_rule_call *call, size_t operand, int64_t *out);
const char *fr_operand_sql(const fr_rule_call *call, size_t operand);
/* Whether it was written as a call of one of `names`, which are separated by spaces. */
bool fr_operand_calls(const fr_rule_call *call, size_t operand, const char *names);
bool fr_call_has_window(const fr_rule_call *call);
/* Whether it has DISTINCT, or an ORDER BY inside its brackets. */
bool fr_call_arranges_rows(const fr_rule_call *call);

/* Whether a type is of one of the `wanted` classes, such as "int|decimal". */
bool fr_type_is(const char *type, const char *wanted);
/* SQL as a part of a template, which leaves it as it is. */
const char *fr_template_verbatim(fr_arena *arena, const char *sql);
/* `text` with `by` in place of each `mark`. */
const char *fr_template_fill(fr_arena *arena, const char *text, char mark, const char *by);

#endif
