/* simdjson finds the structure, checks UTF-8 and undoes escapes with the best instructions that the
 * processor has, chosen at run time, so this file needs no -march flag. */
#include "format/json_tape.h"

extern "C" {
#include "core/error.h"
}

/* simdjson's own assertions run for every token. Debug and sanitized builds keep them. */
#if defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__) && !defined(FRESHET_FUZZING) &&        \
    !defined(NDEBUG)
#define NDEBUG
#endif

#include <cstring>
#include <simdjson.h>
#include <string>
#include <vector>

namespace ondemand = simdjson::ondemand;
using simdjson::error_code;

struct fr_json_tape {
    ondemand::parser parser;
    std::vector<char> padded;
    std::vector<fr_json_token> tokens;
    size_t count = 0;
    bool has_escapes = false;
};

namespace {

bool is_digit(char byte) {
    return static_cast<unsigned char>(byte - '0') < 10;
}

bool skip_digits(const char *&at) {
    const char *first = at;
    while (is_digit(*at)) at++;
    return at > first;
}

/* Returns where the number ends, or null. The bracket after the text keeps this in bounds. */
const char *skip_number(const char *at) {
    if (*at == '-') at++;
    if (*at == '0')
        at++;
    else if (!skip_digits(at))
        return nullptr;
    if (*at == '.' && !skip_digits(++at)) return nullptr;
    if (*at != 'e' && *at != 'E') return at;
    at += at[1] == '+' || at[1] == '-' ? 2 : 1;
    return skip_digits(at) ? at : nullptr;
}

inline void push(fr_json_tape &tape, fr_json_kind kind, std::string_view text) {
    if (tape.count == tape.tokens.size()) tape.tokens.resize(tape.count * 2 + 64);
    tape.tokens[tape.count++] = {{text.data(), text.size()}, 1, kind};
}

/* On-Demand checks only what it converts, and we keep numbers as text. */
simdjson_really_inline error_code add_bare_word(fr_json_tape &tape, std::string_view word) {
    while (
        word.size() > 1 && static_cast<unsigned char>(word.back()) <= ' ' &&
        (word.back() == ' ' || word.back() == '\n' || word.back() == '\r' || word.back() == '\t'))
        word.remove_suffix(1);
    if (skip_number(word.data()) == word.data() + word.size())
        push(tape, FR_JSON_NUMBER, word);
    else if (word == "null")
        push(tape, FR_JSON_NULL, word);
    else if (word == "true" || word == "false")
        push(tape, FR_JSON_BOOLEAN, word);
    else
        return simdjson::NUMBER_ERROR;
    return simdjson::SUCCESS;
}

/* A string with no escapes needs no copy: it ends at the last quote before the next token. */
inline std::string_view plain_string(ondemand::raw_json_string raw, const char *next_token) {
    const char *end = next_token - 1;
    while (*end != '"') end--;
    return {raw.raw(), static_cast<size_t>(end - raw.raw())};
}

error_code add_container(fr_json_tape &tape, ondemand::value &value, bool is_object, int depth);

simdjson_really_inline error_code add_value(fr_json_tape &tape, ondemand::value &value, int depth) {
    if (tape.count >= FR_MOST_JSON_TOKENS) return simdjson::CAPACITY;
    std::string_view text = value.raw_json_token();
    char first = *text.data();
    if (first == '{' || first == '[') return add_container(tape, value, first == '{', depth + 1);
    if (first != '"') return add_bare_word(tape, text);
    if (tape.has_escapes) {
        SIMDJSON_TRY(value.get_string().get(text));
    } else {
        ondemand::raw_json_string raw;
        SIMDJSON_TRY(value.get_raw_json_string().get(raw));
        text = plain_string(raw, text.data() + text.size());
    }
    push(tape, FR_JSON_STRING, text);
    return simdjson::SUCCESS;
}

error_code add_container(fr_json_tape &tape, ondemand::value &value, bool is_object, int depth) {
    if (depth > FR_MOST_DEPTH) return simdjson::DEPTH_ERROR;
    size_t first = tape.count;
    push(tape, is_object ? FR_JSON_OBJECT : FR_JSON_ARRAY, {});
    if (is_object) {
        ondemand::object object;
        SIMDJSON_TRY(value.get_object().get(object));
        for (auto member : object) {
            SIMDJSON_TRY(member.error());
            ondemand::field &field = member.value_unsafe();
            std::string_view key;
            if (tape.has_escapes) {
                SIMDJSON_TRY(field.unescaped_key().get(key));
            } else {
                key = plain_string(field.key(), field.value().raw_json_token().data());
            }
            push(tape, FR_JSON_STRING, key);
            SIMDJSON_TRY(add_value(tape, field.value(), depth));
        }
    } else {
        ondemand::array array;
        SIMDJSON_TRY(value.get_array().get(array));
        for (auto item : array) {
            SIMDJSON_TRY(item.error());
            SIMDJSON_TRY(add_value(tape, item.value_unsafe(), depth));
        }
    }
    tape.tokens[first].span = static_cast<uint32_t>(tape.count - first);
    return simdjson::SUCCESS;
}

error_code add_document(fr_json_tape &tape, ondemand::document &document) {
    ondemand::array wrapper;
    SIMDJSON_TRY(document.get_array().get(wrapper));
    for (auto item : wrapper) {
        if (tape.count > 0) return simdjson::TRAILING_CONTENT;
        SIMDJSON_TRY(item.error());
        SIMDJSON_TRY(add_value(tape, item.value_unsafe(), 0));
    }
    if (tape.count == 0 && document.current_location().error()) return simdjson::EMPTY;
    return document.current_location().error() ? simdjson::SUCCESS : simdjson::TRAILING_CONTENT;
}

const char *explain(error_code error) {
    switch (error) {
    case simdjson::EMPTY: return "it is empty";
    case simdjson::UTF8_ERROR: return "it is not UTF-8";
    case simdjson::UNCLOSED_STRING: return "a string is not closed";
    case simdjson::UNESCAPED_CHARS: return "a string holds a raw control character";
    case simdjson::STRING_ERROR: return "a string has a bad escape";
    case simdjson::NUMBER_ERROR: return "a value is missing or misspelt";
    case simdjson::TRAILING_CONTENT: return "more follows the first value";
    default: return "a comma, colon, quote or bracket is missing or out of place";
    }
}

fr_code refuse(error_code error, size_t position, fr_error *err) {
    if (error == simdjson::DEPTH_ERROR)
        return fr_fail(err, FR_E_LIMIT, nullptr, "the JSON is nested more than %d deep",
                       FR_MOST_DEPTH);
    if (error == simdjson::CAPACITY)
        return fr_fail(err, FR_E_LIMIT, nullptr, "the JSON has more than %d keys and values",
                       FR_MOST_JSON_TOKENS);
    if (error == simdjson::MEMALLOC)
        return fr_fail(err, FR_E_BUSY, nullptr, "there is no memory to parse the JSON");
    if (position == 0)
        return fr_fail(err, FR_E_DATA, nullptr, "not valid JSON: %s", explain(error));
    return fr_fail(err, FR_E_DATA, nullptr, "not valid JSON near byte %zu: %s", position,
                   explain(error));
}

} // namespace

fr_json_tape *fr_json_tape_new(void) {
    return new fr_json_tape();
}

void fr_json_tape_free(fr_json_tape *tape) {
    delete tape;
}

fr_code fr_json_tape_parse(fr_json_tape *tape, fr_bytes text, const fr_json_token **root,
                           fr_error *err) {
    if (text.size > FR_MOST_MESSAGE_BYTES)
        return fr_fail(err, FR_E_LIMIT, nullptr, "the JSON is longer than %zu MB",
                       FR_MOST_MESSAGE_BYTES >> 20);
    /* Inside an array a scalar needs none of the special handling that it has at the root. */
    size_t size = text.size + 2;
    if (tape->padded.size() < size + simdjson::SIMDJSON_PADDING)
        tape->padded.resize(size + size / 4 + simdjson::SIMDJSON_PADDING);
    char *padded = tape->padded.data();
    padded[0] = '[';
    if (text.size > 0) std::memcpy(padded + 1, text.data, text.size);
    padded[size - 1] = ']';
    padded[size] = '\0'; /* read as the next token when brackets are left open */
    tape->count = 0;
    tape->has_escapes = text.size > 0 && std::memchr(text.data, '\\', text.size) != nullptr;

    /* Left to itself the parser would allocate again for each longer message. */
    if (tape->parser.capacity() < size && tape->parser.allocate(tape->padded.size()))
        return refuse(simdjson::MEMALLOC, 0, err);
    ondemand::document document;
    error_code error = tape->parser.iterate(padded, size, tape->padded.size()).get(document);
    if (error) return refuse(error, 0, err);
    error = add_document(*tape, document);
    *root = tape->tokens.data();
    if (!error) return FR_OK;
    const char *at = nullptr;
    bool placed = !document.current_location().get(at) && at > padded && at < padded + size - 1;
    return refuse(error, placed ? static_cast<size_t>(at - padded) : 0, err);
}

const char *fr_json_kernel(void) {
    static const std::string name = simdjson::get_active_implementation()->name();
    return name.c_str();
}
