#include "core/base64.h"

#include "core/number.h"
#include "core/text.h"

static const char base64_digits[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static int base64_worth(char digit) {
    if (digit >= 'A' && digit <= 'Z') return digit - 'A';
    if (digit >= 'a' && digit <= 'z') return digit - 'a' + 26;
    if (fr_is_digit(digit)) return digit - '0' + 52;
    return digit == '+' || digit == '-' ? 62 : digit == '/' || digit == '_' ? 63 : -1;
}

bool fr_base64_decode(fr_bytes text, fr_buffer *out) {
    for (int padding = 0; padding < 2 && text.size > 0 && text.data[text.size - 1] == '=';
         padding++)
        text.size--;
    uint32_t bits = 0;
    int held = 0;
    for (size_t at = 0; at < text.size; at++) {
        int worth = base64_worth(text.data[at]);
        if (worth < 0) return false;
        bits = bits << 6 | (uint32_t)worth;
        held += 6;
        if (held >= 8) fr_buffer_char(out, (char)(bits >> (held -= 8)));
    }
    return held < 6;
}

void fr_base64_encode(fr_bytes bytes, fr_buffer *out) {
    for (size_t at = 0; at < bytes.size; at += 3) {
        size_t size = FR_MIN(bytes.size - at, 3);
        uint32_t bits = 0;
        for (size_t i = 0; i < size; i++)
            bits |= (uint32_t)(uint8_t)bytes.data[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            fr_buffer_char(out, (char)(i <= size ? base64_digits[bits >> (18 - 6 * i) & 63] : '='));
    }
}
