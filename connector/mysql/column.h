/* A column of a MySQL table, as its definition gives it. */
#ifndef FR_MYSQL_COLUMN_H
#define FR_MYSQL_COLUMN_H

#include <jansson.h>

#include "mysql/tokens.h"

/* Positions store these numbers: new ones go last. */
typedef enum fr_mysql_kind {
    FR_MYSQL_UNKNOWN,
    FR_MYSQL_INTEGER,
    FR_MYSQL_DECIMAL,
    FR_MYSQL_FLOAT,
    FR_MYSQL_DOUBLE,
    FR_MYSQL_BIT,
    FR_MYSQL_YEAR,
    FR_MYSQL_DATE,
    FR_MYSQL_TIME,
    FR_MYSQL_DATETIME,
    FR_MYSQL_TIMESTAMP,
    FR_MYSQL_TEXT,
    FR_MYSQL_BYTES,
    FR_MYSQL_ENUM,
    FR_MYSQL_SET,
    FR_MYSQL_JSON,
    FR_MYSQL_GEOMETRY,
    FR_MYSQL_VECTOR,
    FR_MYSQL_UUID,
    FR_MYSQL_INET,
    FR_MYSQL_KIND_COUNT
} fr_mysql_kind;

enum {
    FR_MYSQL_UNSIGNED = 1 << 0,
    FR_MYSQL_PADDED = 1 << 1, /* CHAR or BINARY */
    FR_MYSQL_NOT_NULL = 1 << 2,
    FR_MYSQL_GENERATED = 1 << 3,
    FR_MYSQL_COUNTS = 1 << 4,        /* AUTO_INCREMENT */
    FR_MYSQL_UNSURE_LABELS = 1 << 5, /* the server shows ? for a character past U+FFFF */
};

typedef struct fr_mysql_column {
    const char *name;
    const char *type; /* its first word, for messages */
    fr_mysql_kind kind;
    unsigned flags;
    int64_t size;        /* an integer's or an address's bytes; else digits, bits or length */
    int64_t scale;       /* digits after the point */
    const char *charset; /* of text, ENUM and SET; NULL until the table's is known */
    fr_strings labels;   /* of an ENUM or a SET, in UTF-8 */
} fr_mysql_column;

/* Reads a whole definition, but for a FIRST or an AFTER at its end. False if there is none. */
bool fr_mysql_column_parse(fr_mysql_tokens *tokens, fr_mysql_column *out);
/* Reads a CHARACTER SET or a COLLATE clause, if one comes next. */
bool fr_mysql_take_charset(fr_mysql_tokens *tokens, const char **charset);
bool fr_mysql_column_has_charset(const fr_mysql_column *column);
/* Gives it the table's character set, unless it has its own. */
void fr_mysql_column_settle(fr_mysql_column *column, const char *charset);

/* Whether changing the definition leaves every value as it was. A `strict` statement fails where
 * it would have to make up a value. */
bool fr_mysql_column_keeps_values(const fr_mysql_column *before, const fr_mysql_column *after,
                                  bool strict);

json_t *fr_mysql_column_save(const fr_mysql_column *column);
bool fr_mysql_column_load(json_t *saved, fr_arena *arena, fr_mysql_column *out);

#endif
