#include "compiler/render.h"

#include "binder/print.h"
#include "compiler/in_memory.h"
#include "store/replace.h"

typedef struct scene {
    const fr_stand_ins *stand_ins;
    fr_micros clock;
} scene;

static bool print_stand_in(void *context, const fr_rel *rel, fr_sql *sql) {
    const scene *at = context;
    FR_EACH (stand_in, *at->stand_ins) {
        if (stand_in->rel != rel) continue;
        FR_SQL(sql, "%S", stand_in->relation);
        return true;
    }
    const fr_sql *held = fr_rel_in_memory(sql->arena, rel, at->stand_ins);
    if (held) FR_SQL(sql, "%S", held);
    return held != NULL;
}

static bool print_clock(void *context, const fr_expr *expr, fr_sql *sql) {
    const scene *at = context;
    if (expr->kind != FR_EXPR_CLOCK) return false;
    FR_SQL(sql, "%T", at->clock);
    return true;
}

const fr_sql *fr_render_rel(fr_arena *arena, const fr_rel *rel, const fr_stand_ins *stand_ins,
                            fr_micros clock) {
    const fr_sql *held = fr_rel_in_memory(arena, rel, stand_ins);
    if (held) return held;
    scene at = {stand_ins, clock};
    fr_sql *sql = FR_SQL_NEW(arena, "");
    FR_EACH (stand_in, *stand_ins)
        if (stand_in->rel == rel) return FR_SQL_NEW(arena, "%S", stand_in->relation);
    FR_SQL(sql, "(");
    fr_print_rel(
        sql, rel,
        &(fr_print_hooks){.context = &at, .relation = print_stand_in, .expr = print_clock});
    FR_SQL(sql, ")");
    return sql;
}

const fr_sql *fr_render_over(fr_arena *arena, const fr_rel *rel, const fr_rel *part,
                             const fr_sql *relation, fr_micros clock) {
    fr_stand_in only = {part, relation};
    return fr_render_rel(arena, rel, &(fr_stand_ins){.items = &only, .count = 1}, clock);
}

const char *fr_render_expr(fr_arena *arena, const fr_expr *expr, fr_micros clock) {
    scene at = {.clock = clock};
    fr_sql sql = fr_sql_start(arena);
    fr_print_expr(&sql, expr, &(fr_print_hooks){.context = &at, .expr = print_clock});
    return fr_sql_str(&sql);
}

const char *fr_render_guarded(fr_arena *arena, const fr_expr *expr, fr_micros clock) {
    const char *text = fr_render_expr(arena, expr, clock);
    if (!(fr_expr_facts(expr) & FR_FACT_THROWS)) return text;
    return fr_sql_str(FR_SQL_NEW(arena, "TRY(%V)", text));
}

typedef struct naming {
    fr_cols columns; /* a lambda's parameters are not among them */
    bool quoted;
} naming;

static bool print_name(void *context, const fr_expr *expr, fr_sql *sql) {
    const naming *names = context;
    if (expr->kind != FR_EXPR_COLUMN || !fr_cols_has(&names->columns, expr->col)) return false;
    const char *name = expr->col->name && *expr->col->name ? expr->col->name : "(unnamed)";
    if (names->quoted)
        FR_SQL(sql, "%I", name);
    else
        FR_SQL(sql, "%V", name);
    return true;
}

const char *fr_render_named(fr_arena *arena, const fr_expr *expr, bool quoted) {
    naming names = {.quoted = quoted};
    fr_expr_columns(arena, expr, &names.columns);
    fr_sql sql = fr_sql_start(arena);
    fr_print_expr(&sql, expr, &(fr_print_hooks){.context = &names, .expr = print_name});
    if (quoted) return fr_sql_str(&sql);
    /* The printer quotes the names of functions too. */
    char *bare = fr_arena_strdup(arena, fr_sql_str(&sql));
    char *end = bare;
    for (const char *at = bare; *at; at++)
        if (*at != '"') *end++ = *at;
    *end = '\0';
    return bare;
}

const char *fr_render_col(fr_arena *arena, const fr_col *col) {
    fr_sql sql = fr_sql_start(arena);
    fr_print_col(&sql, col);
    return fr_sql_str(&sql);
}

const fr_sql *fr_render_leading(fr_arena *arena, const fr_cols *columns) {
    fr_sql *sql = FR_SQL_NEW(arena, "");
    fr_print_cols(sql, columns);
    fr_sql_comma(sql, columns->count);
    return sql;
}

const fr_sql *fr_render_list(fr_arena *arena, const fr_cols *columns) {
    if (columns->count == 0) return FR_SQL_NEW(arena, "true AS __fr_filler");
    fr_sql *sql = FR_SQL_NEW(arena, "");
    fr_print_cols(sql, columns);
    return sql;
}

const fr_sql *fr_render_group_by(fr_arena *arena, const fr_cols *columns, bool exactly) {
    if (columns->count == 0) return FR_SQL_NEW(arena, "");
    fr_sql *sql = FR_SQL_NEW(arena, " GROUP BY %S", fr_render_list(arena, columns));
    if (!exactly) return sql;
    FR_EACH (col, *columns) {
        const char *looks = fr_representation_sql(arena, fr_render_col(arena, *col), (*col)->type);
        if (looks) FR_SQL(sql, ", %V", looks);
    }
    return sql;
}

const fr_sql *fr_render_same_values(fr_arena *arena, const fr_cols *columns) {
    fr_sql *sql = FR_SQL_NEW(arena, "true");
    FR_EACH (col, *columns)
        FR_SQL(sql, " AND one.%V " FR_SAME_KEY " other.%V", fr_render_col(arena, *col),
               fr_render_col(arena, *col));
    return sql;
}

const fr_sql *fr_render_scan_list(fr_arena *arena, const fr_rel *scan) {
    fr_sql *sql = FR_SQL_NEW(arena, "%V", scan->columns.count ? "" : "true AS __fr_filler");
    FR_EACH (col, scan->columns) {
        fr_sql_comma(sql, sql->size);
        FR_SQL(sql, "%I AS %V", (*col)->name, fr_render_col(arena, *col));
    }
    return sql;
}

const fr_sql *fr_render_scan(fr_arena *arena, const fr_rel *scan, const fr_sql *rows) {
    fr_strings names = {0}, as = fr_rendered_names(arena, &scan->columns);
    FR_EACH (col, scan->columns) FR_PUSH(arena, names, (*col)->name);
    const fr_sql *held = fr_held_pick(rows, &names, &as);
    return held ? held
                : FR_SQL_NEW(arena, "(SELECT %S FROM %S)", fr_render_scan_list(arena, scan), rows);
}

const fr_sql *fr_render_empty(fr_arena *arena, const fr_cols *columns) {
    fr_sql *sql = FR_SQL_NEW(arena, "(SELECT ");
    FR_EACH (col, *columns)
        FR_SQL(sql, "CAST(NULL AS %V) AS %V, ", (*col)->type, fr_render_col(arena, *col));
    FR_SQL(sql, "true AS __fr_filler WHERE false)");
    return sql;
}

const fr_sql *fr_render_union(fr_arena *arena, const fr_cols *columns, const fr_sql *first,
                              const fr_sql *second) {
    if (!first || !second) return first ? first : second;
    fr_strings names = fr_rendered_names(arena, columns);
    const fr_sql *held = fr_held_union(first, second, &names);
    if (held) return held;
    const fr_sql *list = fr_render_list(arena, columns);
    return FR_SQL_NEW(arena, "(SELECT %S FROM %S UNION ALL SELECT %S FROM %S)", list, first, list,
                      second);
}
