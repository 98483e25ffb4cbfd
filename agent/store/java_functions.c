#include "store/java_functions.h"

#include "store/engine.h"
#include "store/java_row.h"

#include <openssl/bn.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

enum { WIDEST_DECIMAL = 38 };

static fr_wide power_of_ten(fr_wide exponent) {
    fr_wide power = 1;
    while (exponent-- > 0) power *= 10;
    return power;
}

static fr_wide magnitude(fr_wide number) {
    return number < 0 ? -number : number;
}

static BIGNUM *big(fr_wide number) {
    BIGNUM *made = BN_lebin2bn((const unsigned char *)&number, sizeof number, NULL);
    if (!made) abort(); /* out of memory, as in fr_alloc */
    return made;
}

/* a × b × 10^up / (c × 10^down), where the products do not fit in 128 bits. -1 if it does not. */
static fr_wide big_quotient(fr_wide a, fr_wide b, fr_wide up, fr_wide c, fr_wide down) {
    BN_CTX *context = BN_CTX_new();
    BIGNUM *top = big(a), *factor = big(b), *bottom = big(c);
    bool worked = context && BN_mul(top, top, factor, context);
    for (; up > 0; up--) worked &= BN_mul_word(top, 10);
    for (; down > 0; down--) worked &= BN_mul_word(bottom, 10);
    if (!worked || !BN_rshift1(factor, bottom) || !BN_add(top, top, factor) ||
        !BN_div(factor, NULL, top, bottom, context))
        abort();
    fr_wide quotient = -1;
    if (BN_num_bits(factor) < 128) BN_bn2lebinpad(factor, (void *)&quotient, sizeof quotient);
    BN_free(bottom);
    BN_free(factor);
    BN_free(top);
    BN_CTX_free(context);
    return quotient;
}

static bool round_quotient(fr_java_row *r, fr_wide a, fr_wide b, fr_wide up, fr_wide c,
                           fr_wide down) {
    static const fr_wide limit = (fr_wide)10000000000000000000U * 10000000000000000000U;
    bool negative = ((a < 0) != (b < 0)) != (c < 0);
    fr_wide top, bottom, quotient;
    a = magnitude(a), b = magnitude(b), c = magnitude(c);
    if (up > WIDEST_DECIMAL || down > WIDEST_DECIMAL || __builtin_mul_overflow(a, b, &top) ||
        __builtin_mul_overflow(top, power_of_ten(up), &top) ||
        __builtin_mul_overflow(c, power_of_ten(down), &bottom) ||
        __builtin_add_overflow(top, bottom / 2, &top))
        quotient = big_quotient(a, b, up, c, down);
    else
        quotient = top / bottom;
    r->result.number = negative ? -quotient : quotient;
    return quotient >= 0 && quotient < limit;
}

static bool divide(fr_java_row *r) {
    const fr_java_value *given = r->arguments;
    if (given[1].number == 0) r->error = "Division by zero";
    return !r->error && round_quotient(r, given[0].number, 1, given[2].number, given[1].number,
                                       -given[2].number);
}

static bool divide_or_fail(fr_java_row *r) {
    if (!divide(r) && !r->error)
        r->error = "a quotient needs more than 38 digits, its decimals included: cast to DOUBLE";
    return !r->error;
}

static bool multiply(fr_java_row *r) {
    const fr_java_value *given = r->arguments;
    return round_quotient(r, given[0].number, given[1].number, 0, 1, given[2].number);
}

/* The engine finds the shortest digits. Java has an exponent outside 0.001 to 10,000,000. */
static bool float_text(fr_java_row *r) {
    char text[40] = "", digits[sizeof text];
    memcpy(text, r->arguments[0].text, FR_MIN(r->arguments[0].size, sizeof text - 1));
    const char *sign = *text == '-' ? "-" : "", *at = text + strlen(sign);
    if (*at == 'n' || *at == 'i') {
        fr_buffer_printf(&r->buffer, "%s%s", *at == 'i' ? sign : "",
                         *at == 'i' ? "Infinity" : "NaN");
        return true;
    }
    long exponent = (long)strcspn(at, ".e") - 1;
    int count = 0;
    for (; *at && *at != 'e'; at++) {
        exponent -= *at == '0' && count == 0;
        if (*at != '.' && (*at != '0' || count > 0)) digits[count++] = *at;
    }
    if (*at) exponent += strtol(at + 1, NULL, 10);
    while (count > 1 && digits[count - 1] == '0') count--;
    if (count == 0 || (exponent >= -3 && exponent < 7))
        fr_buffer_text(&r->buffer, text);
    else
        fr_buffer_printf(&r->buffer, "%s%c.%.*sE%ld", sign, digits[0], FR_MAX(count - 1, 1),
                         count > 1 ? digits + 1 : "0", exponent);
    return true;
}

/* An empty separator stands for any one blank. */
static const char *find_separator(const char *at, const char *end, const fr_java_value *separator) {
    if (separator->size == 1) return memchr(at, *separator->text, (size_t)(end - at));
    if (separator->size > 1)
        return memmem(at, (size_t)(end - at), separator->text, separator->size);
    while (at < end && *at != ' ' && (*at < '\t' || *at > '\r')) at++;
    return at < end ? at : NULL;
}

static bool split_index(fr_java_row *r) {
    const fr_java_value *separator = &r->arguments[1];
    const char *at = r->arguments[0].text, *end = at + r->arguments[0].size;
    if (at == end || r->arguments[2].number < 0) return false;
    const char *next = find_separator(at, end, separator);
    for (fr_wide skip = r->arguments[2].number; skip > 0; skip--) {
        if (!next) return false;
        at = next + FR_MAX(separator->size, 1);
        next = find_separator(at, end, separator);
    }
    r->result = (fr_java_value){at, (size_t)((next ? next : end) - at)};
    return true;
}

/* Only ASCII letters and digits make words. */
static bool initcap(fr_java_row *r) {
    bool in_word = false;
    for (size_t i = 0; i < r->arguments[0].size; i++) {
        char c = r->arguments[0].text[i], lower = (char)(c | ('a' - 'A'));
        bool is_letter = lower >= 'a' && lower <= 'z';
        fr_buffer_char(&r->buffer, (char)(!is_letter ? c : in_word ? lower : lower - 'a' + 'A'));
        in_word = is_letter || (c >= '0' && c <= '9');
    }
    return true;
}

static bool reverse(fr_java_row *r) {
    const char *text = r->arguments[0].text;
    for (size_t end = r->arguments[0].size, start = end; start-- > 0;) {
        if (fr_continues_character(text[start])) continue;
        fr_buffer_add(&r->buffer, text + start, end - start);
        end = start;
    }
    return true;
}

/* String.hashCode, which is over UTF-16. */
static bool hash_code(fr_java_row *r) {
    const char *at = r->arguments[0].text, *end = at + r->arguments[0].size;
    uint32_t hash = 0;
    while (at < end) {
        uint32_t code = (unsigned char)*at++;
        if (code >= 0x80) code &= code >= 0xF0 ? 0x07 : code >= 0xE0 ? 0x0F : 0x1F;
        for (; at < end && fr_continues_character(*at); at++) code = code << 6 | (*at & 0x3F);
        if (code >= 0x10000) {
            hash = hash * 31 + 0xD800 + ((code - 0x10000) >> 10);
            code = 0xDC00 + (code & 0x3FF);
        }
        hash = hash * 31 + code;
    }
    r->result.number = (int32_t)hash;
    return true;
}

static bool sha2(fr_java_row *r) {
    fr_wide bits = r->arguments[1].number;
    const EVP_MD *kind = bits == 224   ? EVP_sha224()
                         : bits == 256 ? EVP_sha256()
                         : bits == 384 ? EVP_sha384()
                         : bits == 512 ? EVP_sha512()
                                       : NULL;
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    if (!kind || !EVP_Digest(r->arguments[0].text, r->arguments[0].size, digest, &size, kind, NULL))
        r->error = "SHA2 takes 224, 256, 384 or 512 bits";
    for (unsigned i = 0; i < size; i++) {
        fr_buffer_char(&r->buffer, "0123456789abcdef"[digest[i] >> 4]);
        fr_buffer_char(&r->buffer, "0123456789abcdef"[digest[i] & 15]);
    }
    return !r->error;
}

#define TEXT DUCKDB_TYPE_VARCHAR
#define BIGINT DUCKDB_TYPE_BIGINT
#define TEXTS DUCKDB_TYPE_LIST
#define DECIMAL DUCKDB_TYPE_ANY

static const struct function {
    const char *name;
    fr_java_function *run;
    duckdb_type result, arguments[FR_JAVA_MOST_ARGUMENTS];
} functions[] = {
    {FR_JAVA_DIVIDE, divide, DUCKDB_TYPE_HUGEINT, {DECIMAL, DECIMAL, BIGINT}},
    {FR_JAVA_DIVIDE_OR_FAIL, divide_or_fail, DUCKDB_TYPE_HUGEINT, {DECIMAL, DECIMAL, BIGINT}},
    {FR_JAVA_MULTIPLY, multiply, DUCKDB_TYPE_HUGEINT, {DECIMAL, DECIMAL, BIGINT}},
    {FR_JAVA_FLOAT_TEXT, float_text, TEXT, {TEXT}},
    {FR_JAVA_SPLIT_INDEX, split_index, TEXT, {TEXT, TEXT, BIGINT}},
    {FR_JAVA_INITCAP, initcap, TEXT, {TEXT}},
    {FR_JAVA_REVERSE, reverse, TEXT, {TEXT}},
    {FR_JAVA_HASH_CODE, hash_code, BIGINT, {TEXT}},
    {FR_JAVA_FIND, fr_java_find, BIGINT, {TEXT, TEXT}},
    {FR_JAVA_EXTRACT, fr_java_extract, TEXT, {TEXT, TEXT, BIGINT}},
    {FR_JAVA_EXTRACT_ALL, fr_java_extract_all, TEXTS, {TEXT, TEXT, BIGINT}},
    {FR_JAVA_REPLACE, fr_java_replace, TEXT, {TEXT, TEXT, TEXT}},
    {FR_JAVA_SPLIT, fr_java_split, TEXTS, {TEXT, TEXT, BIGINT}},
    {FR_JAVA_SHA2, sha2, TEXT, {DUCKDB_TYPE_BLOB, BIGINT}},
};

static void read_value(duckdb_type type, void *data, idx_t index, fr_java_value *out) {
    if (type == BIGINT) {
        out->number = ((const int64_t *)data)[index];
    } else if (type == DECIMAL) {
        memcpy(&out->number, (const duckdb_hugeint *)data + index, sizeof out->number);
    } else {
        const duckdb_string_t *text = (const duckdb_string_t *)data + index;
        out->size = text->value.inlined.length;
        out->text = out->size <= sizeof text->value.inlined.inlined ? text->value.inlined.inlined
                                                                    : text->value.pointer.ptr;
    }
}

static void write_list(duckdb_vector output, idx_t index, fr_java_row *r) {
    idx_t at = duckdb_list_vector_get_size(output);
    if (duckdb_list_vector_reserve(output, at + r->items.count) != DuckDBSuccess ||
        duckdb_list_vector_set_size(output, at + r->items.count) != DuckDBSuccess) {
        r->error = "there is no room for so many matches";
        return;
    }
    ((duckdb_list_entry *)duckdb_vector_get_data(output))[index] =
        (duckdb_list_entry){at, r->items.count};
    duckdb_vector items = duckdb_list_vector_get_child(output);
    duckdb_vector_ensure_validity_writable(items);
    FR_EACH (item, r->items) {
        duckdb_validity_set_row_validity(duckdb_vector_get_validity(items), at, item->text != NULL);
        if (item->text) duckdb_vector_assign_string_element_len(items, at, item->text, item->size);
        at++;
    }
}

static void write_value(duckdb_type type, duckdb_vector output, idx_t index, fr_java_row *r) {
    if (type == TEXTS)
        write_list(output, index, r);
    else if (type == TEXT && r->result.text)
        duckdb_vector_assign_string_element_len(output, index, r->result.text, r->result.size);
    else if (type == TEXT)
        duckdb_vector_assign_string_element_len(output, index, r->buffer.size ? r->buffer.data : "",
                                                r->buffer.size);
    else if (type == BIGINT)
        ((int64_t *)duckdb_vector_get_data(output))[index] = (int64_t)r->result.number;
    else
        memcpy((duckdb_hugeint *)duckdb_vector_get_data(output) + index, &r->result.number,
               sizeof r->result.number);
}

static void run_on_chunk(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
    const struct function *function = duckdb_scalar_function_get_extra_info(info);
    idx_t rows = duckdb_data_chunk_get_size(input);
    idx_t count = duckdb_data_chunk_get_column_count(input);
    void *data[FR_JAVA_MOST_ARGUMENTS];
    const uint64_t *validity[FR_JAVA_MOST_ARGUMENTS];
    for (idx_t i = 0; i < count; i++) {
        data[i] = duckdb_vector_get_data(duckdb_data_chunk_get_vector(input, i));
        validity[i] = duckdb_vector_get_validity(duckdb_data_chunk_get_vector(input, i));
    }
    duckdb_vector_ensure_validity_writable(output);
    fr_java_row r = {.arena = fr_arena_new()};
    for (idx_t index = 0; index < rows && !r.error; index++) {
        bool valid = true;
        for (idx_t i = 0; i < count && valid; i++) {
            valid = !validity[i] || (validity[i][index / 64] >> index % 64 & 1);
            if (valid) read_value(function->arguments[i], data[i], index, &r.arguments[i]);
        }
        r.result.text = NULL;
        r.buffer.size = r.items.count = 0;
        if (valid && function->run(&r))
            write_value(function->result, output, index, &r);
        else
            duckdb_validity_set_row_invalid(duckdb_vector_get_validity(output), index);
    }
    if (r.error) duckdb_scalar_function_set_error(info, r.error);
    fr_java_regex_free(r.regex);
    fr_buffer_free(&r.buffer);
    fr_arena_free(r.arena);
}

static bool register_function(fr_conn *conn, const struct function *function) {
    duckdb_scalar_function made = duckdb_create_scalar_function();
    duckdb_scalar_function_set_name(made, function->name);
    for (size_t i = 0; i < FR_JAVA_MOST_ARGUMENTS && function->arguments[i]; i++) {
        duckdb_logical_type type = duckdb_create_logical_type(function->arguments[i]);
        duckdb_scalar_function_add_parameter(made, type);
        duckdb_destroy_logical_type(&type);
    }
    duckdb_logical_type text = duckdb_create_logical_type(TEXT);
    duckdb_logical_type result = function->result == TEXTS
                                     ? duckdb_create_list_type(text)
                                     : duckdb_create_logical_type(function->result);
    duckdb_destroy_logical_type(&text);
    duckdb_scalar_function_set_return_type(made, result);
    duckdb_destroy_logical_type(&result);
    duckdb_scalar_function_set_special_handling(made); /* NULL may come of other values */
    duckdb_scalar_function_set_extra_info(made, (void *)function, NULL);
    duckdb_scalar_function_set_function(made, run_on_chunk);
    duckdb_state state = duckdb_register_scalar_function(conn->handle, made);
    duckdb_destroy_scalar_function(&made);
    return state == DuckDBSuccess;
}

fr_code fr_java_functions_register(fr_conn *conn, fr_error *err) {
    for (size_t i = 0; i < FR_COUNT(functions); i++)
        if (!register_function(conn, &functions[i]))
            return fr_fail(err, FR_E_INTERNAL, NULL, "cannot register %s", functions[i].name);
    return FR_OK;
}
