#include "mysql/alter.h"

#include <string.h>

#include "core/text.h"

#define NOT_COLUMNS                                                                                \
    "INDEX|KEY|UNIQUE|PRIMARY|FOREIGN|CONSTRAINT|CHECK|FULLTEXT|SPATIAL|VECTOR INDEX|VECTOR KEY|"  \
    "PERIOD FOR|PERIOD IF"
/* Each is the statement's last clause, and may hold commas. */
#define KEEP_ROWS_TO_THE_END                                                                       \
    "ADD PARTITION|REORGANIZE PARTITION|COALESCE PARTITION|ANALYZE PARTITION|CHECK PARTITION|"     \
    "OPTIMIZE PARTITION|REBUILD PARTITION|ORDER BY"
#define OPTIONS                                                                                    \
    "ALTER|ALGORITHM|LOCK|FORCE|ENGINE|AUTO_INCREMENT|COMMENT|DEFAULT|CHARACTER|CHAR|CHARSET|"     \
    "COLLATE|ROW_FORMAT|KEY_BLOCK_SIZE|STATS_AUTO_RECALC|STATS_PERSISTENT|STATS_SAMPLE_PAGES|"     \
    "ENCRYPTION|ENCRYPTED|ENCRYPTION_KEY_ID|COMPRESSION|PAGE_COMPRESSED|PAGE_COMPRESSION_LEVEL|"   \
    "TABLESPACE|AUTOEXTEND_SIZE|AVG_ROW_LENGTH|CHECKSUM|MAX_ROWS|MIN_ROWS|PACK_KEYS|"              \
    "DELAY_KEY_WRITE|ENGINE_ATTRIBUTE|SECONDARY_ENGINE|SECONDARY_LOAD|SECONDARY_UNLOAD|"           \
    "DISABLE KEYS|ENABLE KEYS|WITH VALIDATION|WITHOUT VALIDATION"

/* Clauses name columns as they were before the statement, except after AFTER. */
typedef struct slot {
    fr_mysql_column column;
    const fr_mysql_column *origin; /* NULL for a new one */
    bool is_dropped, is_redefined;
} slot;

typedef struct move {
    slot *slot;
    fr_mysql_tokens place; /* FIRST, AFTER a column, or nothing */
    bool is_optional;      /* IF NOT EXISTS */
} move;

typedef struct altering {
    fr_arena *arena;
    fr_mysql_alteration out;
    FR_LIST(slot *) slots;
    FR_LIST(move) moves;
    const char *recoding; /* CONVERT TO's character set */
} altering;

static void object(altering *a, const char *why) {
    if (!a->out.objection) a->out.objection = why;
}

static void object_to_unknown(altering *a, const char *column) {
    object(a, fr_arena_printf(a->arena, "was altered, and its column %s is not as freshet knew it",
                              column ? column : "list"));
}

static slot *find_old(altering *a, const char *name, bool is_optional) {
    FR_EACH (each, a->slots)
        if (name && fr_name_equal((*each)->origin->name, name)) return *each;
    if (!is_optional) object_to_unknown(a, name);
    return NULL;
}

static void add_column(altering *a, fr_mysql_tokens clause, bool is_optional) {
    slot *added = FR_ARENA_NEW(a->arena, slot);
    if (fr_mysql_column_parse(&clause, &added->column))
        FR_PUSH(a->arena, a->moves, (move){added, clause, is_optional});
    else
        object_to_unknown(a, NULL);
}

static void add(altering *a, fr_mysql_tokens clause) {
    /* Its columns become NOT NULL. */
    if (!(clause.sql_mode & FR_MYSQL_STRICT) && fr_mysql_has(clause, "PRIMARY KEY"))
        object(a, "got a new primary key");
    if (fr_mysql_sees(clause, NOT_COLUMNS)) return;
    fr_mysql_take(&clause, "COLUMN");
    bool is_optional = fr_mysql_take(&clause, "IF NOT EXISTS");
    if (!fr_mysql_sees(clause, "(")) {
        add_column(a, clause, is_optional);
        return;
    }
    fr_mysql_tokens list = fr_mysql_take_brackets(&clause), item;
    while (fr_mysql_take_item(&list, &item))
        if (!fr_mysql_sees(item, NOT_COLUMNS)) add_column(a, item, is_optional);
}

static bool is_our_index(const altering *a, const char *name) {
    return name && fr_name_equal(name, a->out.layout.index);
}

static void drop(altering *a, fr_mysql_tokens clause) {
    bool is_index =
        fr_mysql_take(&clause, "INDEX|KEY|CONSTRAINT") || fr_mysql_sees(clause, "PRIMARY");
    if (!is_index && fr_mysql_sees(clause, NOT_COLUMNS)) return;
    fr_mysql_take(&clause, "COLUMN");
    bool is_optional = fr_mysql_take(&clause, "IF EXISTS");
    const char *name = fr_mysql_take_name(&clause);
    if (is_index && is_our_index(a, name)) object(a, "lost the key by which its rows are known");
    slot *dropped = is_index ? NULL : find_old(a, name, is_optional);
    if (dropped) dropped->is_dropped = true;
}

static void redefine(altering *a, fr_mysql_tokens clause, bool has_old_name) {
    fr_mysql_take(&clause, "COLUMN");
    bool is_optional = fr_mysql_take(&clause, "IF EXISTS");
    slot *changed = find_old(a, clause.at->text, is_optional);
    if (!changed) return;
    if (has_old_name) fr_mysql_skip(&clause);
    fr_mysql_column column;
    if (!fr_mysql_column_parse(&clause, &column)) {
        object_to_unknown(a, changed->origin->name);
        return;
    }
    changed->column = column;
    changed->is_redefined = true;
    if (clause.at < clause.end) FR_PUSH(a->arena, a->moves, (move){changed, clause});
}

static void rename_part(altering *a, fr_mysql_tokens clause) {
    bool is_column = fr_mysql_take(&clause, "COLUMN");
    if (!is_column && !fr_mysql_take(&clause, "INDEX|KEY")) object(a, "was renamed");
    bool is_optional = fr_mysql_take(&clause, "IF EXISTS");
    const char *old = fr_mysql_take_name(&clause);
    const char *name = fr_mysql_take(&clause, "TO") ? clause.at->text : "";
    slot *renamed = is_column ? find_old(a, old, is_optional) : NULL;
    if (renamed) renamed->column.name = name;
    if (!is_column && is_our_index(a, old)) a->out.layout.index = name;
}

static void set_options(altering *a, fr_mysql_tokens clause) {
    while (clause.at < clause.end) {
        if (fr_mysql_take_charset(&clause, &a->out.layout.charset)) continue;
        if (fr_mysql_take(&clause, "ENGINE =|ENGINE") &&
            !strcasestr(FR_MYSQL_VERSIONED_ENGINES, clause.at->text))
            object(a, fr_arena_printf(a->arena, "was moved to the engine %s", clause.at->text));
        fr_mysql_skip(&clause);
    }
}

static void take_clause(altering *a, fr_mysql_tokens clause) {
    bool has_old_name = fr_mysql_sees(clause, "CHANGE");
    if (fr_mysql_has(clause, "SYSTEM VERSIONING")) {
        object(a, "became system-versioned");
    } else if (fr_mysql_sees(clause, "DROP PARTITION|TRUNCATE|EXCHANGE|DISCARD|IMPORT|REPAIR|"
                                     "CONVERT PARTITION|CONVERT TABLE")) {
        object(a, "had a partition or a tablespace changed, which logs no rows");
    } else if (fr_mysql_take(&clause, "ADD")) {
        add(a, clause);
    } else if (fr_mysql_take(&clause, "DROP")) {
        drop(a, clause);
    } else if (fr_mysql_take(&clause, "MODIFY|CHANGE")) {
        redefine(a, clause, has_old_name);
    } else if (fr_mysql_take(&clause, "RENAME")) {
        rename_part(a, clause);
    } else if (fr_mysql_take(&clause, "CONVERT TO") &&
               fr_mysql_take_charset(&clause, &a->recoding)) {
        a->out.layout.charset = a->recoding;
    } else if (!fr_mysql_sees(clause, OPTIONS)) {
        object(a, fr_arena_printf(a->arena, "was altered by %s, which freshet does not follow",
                                  clause.at->text));
    } else if (!fr_mysql_sees(clause, "ALTER")) {
        set_options(a, clause);
    }
}

static size_t find_new(const altering *a, const char *name) {
    size_t at = 0;
    while (at < a->slots.count && (a->slots.items[at]->is_dropped ||
                                   !fr_name_equal(a->slots.items[at]->column.name, name)))
        at++;
    return at;
}

static void make_move(altering *a, move made) {
    const char *name = made.slot->column.name;
    slot *moved = fr_arena_copy(a->arena, made.slot, sizeof *moved);
    if (moved->origin) made.slot->is_dropped = true;
    if (!moved->origin && find_new(a, name) < a->slots.count) {
        if (!made.is_optional) object_to_unknown(a, name);
        return;
    }
    size_t at = fr_mysql_take(&made.place, "FIRST")   ? 0
                : fr_mysql_take(&made.place, "AFTER") ? find_new(a, made.place.at->text) + 1
                                                      : a->slots.count;
    if (at > a->slots.count) {
        object_to_unknown(a, made.place.at->text);
        return;
    }
    FR_PUSH(a->arena, a->slots, moved);
    memmove(a->slots.items + at + 1, a->slots.items + at,
            (a->slots.count - 1 - at) * sizeof(slot *));
    a->slots.items[at] = moved;
}

static void check_column(altering *a, const char *name, bool strict) {
    size_t at = find_new(a, name);
    const slot *now = at < a->slots.count ? a->slots.items[at] : NULL;
    if (!now || !now->origin || !fr_name_equal(now->origin->name, name)) {
        object(a, fr_arena_printf(a->arena, "had its column %s dropped or renamed", name));
    } else if (now->is_redefined) {
        a->out.retypes = true;
        if (fr_mysql_column_keeps_values(now->origin, &now->column, strict)) return;
        object(a, fr_arena_printf(a->arena,
                                  "had its column %s redefined in a way that may change its values",
                                  name));
    }
}

fr_mysql_alteration fr_mysql_alter(const fr_mysql_layout *before, fr_mysql_tokens clauses,
                                   const fr_schema *read) {
    altering a = {clauses.arena, {*before}};
    FR_EACH (column, before->columns)
        FR_PUSH(a.arena, a.slots, fr_arena_copy(a.arena, &(slot){*column, column}, sizeof(slot)));
    /* These follow the last clause with no comma, and keep the rows. */
    fr_mysql_tokens clause = clauses;
    if (fr_mysql_find(&clause, "PARTITION BY|REMOVE PARTITIONING")) clauses.end = clause.at - 2;
    while (fr_mysql_take_item(&clauses, &clause) && !fr_mysql_sees(clause, KEEP_ROWS_TO_THE_END))
        take_clause(&a, clause);
    FR_EACH (each, a.moves) make_move(&a, *each);
    memset(&a.out.layout.columns, 0, sizeof a.out.layout.columns);
    FR_EACH (each, a.slots) {
        fr_mysql_column *column = &(*each)->column;
        if (a.recoding && fr_mysql_column_has_charset(column)) {
            column->charset = a.recoding;
            (*each)->is_redefined = true;
        }
        fr_mysql_column_settle(column, a.out.layout.charset);
        if (!(*each)->is_dropped) FR_PUSH(a.arena, a.out.layout.columns, *column);
    }
    for (size_t i = 0; i < read->count; i++)
        check_column(&a, read->columns[i].name, clauses.sql_mode & FR_MYSQL_STRICT);
    return a.out;
}
