/* Java's date patterns, such as yyyy-MM-dd HH:mm, in English and with weeks as in the US. Results
 * are parts of a rule's template, and a letter that has no equal here is refused by name. */
#ifndef FR_BINDER_DIALECT_JAVA_TIME_H
#define FR_BINDER_DIALECT_JAVA_TIME_H

#include "binder/dialect/rule.h"

typedef enum fr_java_patterns {
    FR_DATE_TIME_FORMATTER, /* S is a digit of the fraction, u the year, [ ] an optional part */
    FR_SIMPLE_DATE_FORMAT,  /* S counts milliseconds, and u is the day of the week */
} fr_java_patterns;

/* Sets call->sql to a template that writes `value`, a template of a TIMESTAMP such as "$1", as
 * the pattern in that operand says. The session's zone is what Z and X show. */
FR_NODISCARD fr_code fr_java_time_format(fr_rule_call *call, size_t pattern_operand,
                                         fr_java_patterns kind, const char *value);
/* Gives the SQL for the second argument of strptime(): a list of formats. For call->values. */
FR_NODISCARD fr_code fr_java_time_parse_formats(fr_rule_call *call, size_t pattern_operand,
                                                fr_java_patterns kind, const char **out);

#endif
