/* Text in one of MySQL's character sets, as UTF-8. */
#ifndef FR_MYSQL_CHARSET_H
#define FR_MYSQL_CHARSET_H

#include <freshet/batch.h>
#include <iconv.h>

#include "core/buffer.h"

/* All zeros is UTF-8. */
typedef struct fr_mysql_charset {
    const struct fr_mysql_encoding *encoding;
    iconv_t decoder;
} fr_mysql_charset;

/* Whether MySQL has one of this name, which is then safe in a statement. */
bool fr_mysql_charset_exists(const char *name);
bool fr_mysql_charset_open(fr_mysql_charset *charset, const char *name); /* false if we cannot */
void fr_mysql_charset_close(fr_mysql_charset *charset);
/* Leaves *text as it is, or points it into `scratch`. False if it is not valid. */
bool fr_mysql_charset_decode(const fr_mysql_charset *charset, fr_bytes *text, fr_buffer *scratch);

#endif
