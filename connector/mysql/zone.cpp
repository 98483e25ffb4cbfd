#include "mysql/zone.h"

#include <cctz/time_zone.h>

#include <cctype>
#include <cstdio>
#include <cstring>

struct fr_mysql_zone {
    cctz::time_zone rules;
};

static bool read_offset(const char *name, cctz::time_zone *out) {
    if (strncmp(name, "GMT", 3) == 0 || strncmp(name, "UTC", 3) == 0) name += 3;
    char sign[2] = "", hours[3] = "0", minutes[3] = "0";
    int size = 0;
    if (*name && sscanf(name, "%1[+-]%2[0-9]%n:%2[0-9]%n", sign, hours, &size, minutes, &size) < 2)
        return false;
    long hour = strtol(hours, nullptr, 10), minute = strtol(minutes, nullptr, 10);
    if (name[size] || hour > 18 || minute > 59) return false;
    *out = cctz::fixed_time_zone(cctz::seconds((hour * 60 + minute) * (*sign == '-' ? -60 : 60)));
    return true;
}

/* The library would also take the path of any file. */
static bool is_zone_name(const char *name) {
    for (const char *at = name; *at; at++)
        if (!isalnum(static_cast<unsigned char>(*at)) && !strchr("/_+-", *at)) return false;
    return isupper(static_cast<unsigned char>(*name));
}

fr_mysql_zone *fr_mysql_zone_new(const char *name) {
    cctz::time_zone rules;
    bool is_known =
        read_offset(name, &rules) || (is_zone_name(name) && cctz::load_time_zone(name, &rules));
    return *name && is_known ? new fr_mysql_zone{rules} : nullptr;
}

void fr_mysql_zone_free(fr_mysql_zone *zone) {
    delete zone;
}

int fr_mysql_zone_offset(const fr_mysql_zone *zone, int64_t seconds) {
    return zone->rules.lookup(cctz::time_point<cctz::seconds>(cctz::seconds(seconds))).offset;
}
