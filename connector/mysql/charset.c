#include "mysql/charset.h"

#include <errno.h>
#include <mysql.h>
#include <string.h>

#include "core/text.h"

typedef struct fr_mysql_encoding {
    const char *name, *iconv_name;
    enum { NARROW, WIDE, WITH_CONTROLS } form; /* WIDE: even ASCII takes more than a byte */
    struct {
        const char *stored, *meant;
    } quirks[2]; /* where the server and iconv differ */
} encoding;

static const encoding encodings[] = {
    {"latin1", "CP1252", WITH_CONTROLS},
    {"latin2", "ISO-8859-2"},
    {"latin5", "ISO-8859-9"},
    {"latin7", "ISO-8859-13"},
    {"greek", "ISO-8859-7", NARROW, {{"\xA1", "\u02BD"}, {"\xA2", "\u02BC"}}},
    {"hebrew", "ISO-8859-8", NARROW, {{"\xAF", "\u203E"}}},
    {"cp1250", "CP1250"},
    {"cp1251", "CP1251"},
    {"cp1256", "CP1256"},
    {"cp1257", "CP1257"},
    {"cp850", "CP850"},
    {"cp852", "CP852"},
    {"cp866", "CP866", NARROW, {{"\xFC", "\u207F"}, {"\xFD", "\u00B2"}}},
    {"koi8r", "KOI8-R"},
    {"koi8u", "KOI8-U", NARROW, {{"\x95", "\u2022"}}},
    {"tis620", "TIS-620", WITH_CONTROLS},
    {"gb2312", "EUC-CN"},
    {"gbk", "GBK"},
    {"gb18030", "GB18030"},
    {"euckr", "CP949"},
    {"sjis", "SJIS", NARROW, {{"\x81\x5F", "\\"}}},
    {"cp932", "CP932"},
    {"ujis", "EUC-JP", NARROW, {{"\xA1\xC0", "\\"}}},
    {"eucjpms", "EUC-JP-MS"},
    {"ucs2", "UCS-2BE", WIDE},
    {"utf16", "UTF-16BE", WIDE},
    {"utf16le", "UTF-16LE", WIDE},
    {"utf32", "UTF-32BE", WIDE},
};

enum { LONGEST_CHARACTER = 4, MOST_GROWTH = 4 };

static bool is_utf8(const char *name) {
    return fr_text_starts(name, "utf8") || fr_text_equal(name, "ascii") ||
           fr_text_equal(name, "binary");
}

bool fr_mysql_charset_exists(const char *name) {
    return fr_text_equal(name, "utf8mb3") || mariadb_get_charset_by_name(name);
}

bool fr_mysql_charset_open(fr_mysql_charset *charset, const char *name) {
    *charset = (fr_mysql_charset){0};
    for (size_t i = 0; i < FR_COUNT(encodings); i++) {
        if (!fr_text_equal(encodings[i].name, name)) continue;
        iconv_t decoder = iconv_open("UTF-8", encodings[i].iconv_name);
        if ((intptr_t)decoder == -1) return false;
        *charset = (fr_mysql_charset){&encodings[i], decoder};
        return true;
    }
    return name && is_utf8(name);
}

void fr_mysql_charset_close(fr_mysql_charset *charset) {
    if (charset->encoding) iconv_close(charset->decoder);
    charset->encoding = NULL;
}

static bool convert(iconv_t decoder, const char *bytes, size_t size, fr_buffer *out) {
    size_t room = size * MOST_GROWTH;
    char *from = (char *)bytes, *to = fr_buffer_reserve(out, room);
    if (iconv(decoder, &from, &size, &to, &room) == (size_t)-1) return false;
    out->size = (size_t)(to - out->data);
    return true;
}

/* Returns how many bytes it had, or 0. */
static size_t convert_character(const fr_mysql_charset *charset, const char *at, size_t left,
                                fr_buffer *out) {
    const encoding *known = charset->encoding;
    for (size_t i = 0; i < FR_COUNT(known->quirks) && known->quirks[i].stored; i++) {
        size_t size = strlen(known->quirks[i].stored);
        if (size > left || memcmp(at, known->quirks[i].stored, size) != 0) continue;
        fr_buffer_text(out, known->quirks[i].meant);
        return size;
    }
    for (size_t size = 1; size <= FR_MIN(left, LONGEST_CHARACTER); size++) {
        if (convert(charset->decoder, at, size, out)) return size;
        if (errno != EINVAL) break;
    }
    /* The server has control characters for the bytes that the standard leaves out. */
    if (known->form != WITH_CONTROLS || (uint8_t)*at >= 0xA0) return 0;
    fr_buffer_add(out, (char[]){'\xC2', *at}, 2);
    return 1;
}

static size_t count_ascii(const char *text, size_t size) {
    size_t count = 0;
    while (count < size && (uint8_t)text[count] < 0x80) count++;
    return count;
}

/* ASCII goes round iconv, which is slow, and would turn a Japanese \ into a yen sign. */
static bool convert_narrow(const fr_mysql_charset *charset, fr_bytes text, fr_buffer *out) {
    for (size_t at = 0, size = 0; at < text.size; at += size) {
        size = count_ascii(text.data + at, text.size - at);
        fr_buffer_add(out, text.data + at, size);
        if (size == 0) size = convert_character(charset, text.data + at, text.size - at, out);
        if (size == 0) return false;
    }
    return true;
}

bool fr_mysql_charset_decode(const fr_mysql_charset *charset, fr_bytes *text, fr_buffer *scratch) {
    if (!charset->encoding) return fr_utf8_valid(text->data, text->size);
    bool is_wide = charset->encoding->form == WIDE;
    if (text->size == (is_wide ? 0 : count_ascii(text->data, text->size))) return true;
    fr_buffer_clear(scratch);
    if (is_wide ? !convert(charset->decoder, text->data, text->size, scratch)
                : !convert_narrow(charset, *text, scratch))
        return false;
    *text = (fr_bytes){scratch->data, scratch->size};
    return true;
}
