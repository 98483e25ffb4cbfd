/* Finds the row that fits a call. */
#include "binder/dialect/translator.h"
#include "binder/lookup.h"
#include "core/text.h"

#include <string.h>

/* One part of a row's `operands`. */
typedef struct element {
    char text[160];
    bool is_operand, optional, repeats;
    const char *rest; /* NULL once the pattern has ended */
} element;

static element element_at(const char *pattern) {
    pattern += strspn(pattern, " ");
    element found = {.rest = NULL};
    if (!*pattern) return found;
    size_t size = *pattern == ',' ? 1 : strcspn(pattern, " ,?.");
    fr_text_copy(found.text, FR_MIN(size + 1, sizeof found.text), pattern);
    found.is_operand = strpbrk(found.text, "'abcdefghijklmnopqrstuvwxyz") != NULL;
    found.optional = pattern[size] == '?';
    size += found.optional;
    found.repeats = fr_text_starts(pattern + size, "...");
    found.rest = pattern + size + (found.repeats ? strlen("...") : 0);
    if (!found.is_operand)
        for (char *bar = found.text; (bar = strchr(bar, '|'));) *bar = ' ';
    return found;
}

static element operand_from(element part) {
    while (part.rest && !part.is_operand) part = element_at(part.rest);
    return part;
}

/* Where the operand that starts here ends, or NULL if this is not an operand. */
static const fr_token *operand_end(fr_span rest, const element *next) {
    static const char separators[] = "FROM FOR TO PLACING BOTH LEADING TRAILING := =>";
    const fr_token *at = rest.from;
    for (; at < rest.to && !fr_token_is(at, ","); at = fr_token_past(at)) {
        if (fr_token_is(at, "LAMBDA") && fr_token_is_name(at + 1))
            while (at + 3 < rest.to && fr_token_is(at + 2, ",")) at += 2;
        if (at > rest.from && fr_token_in(at - 1, ". DISTINCT")) continue;
        if (at > rest.from && next->rest && !next->is_operand && fr_token_in(at, next->text)) break;
        if (fr_token_in(at, separators)) return NULL;
    }
    return at > rest.from ? at : NULL;
}

/* Cuts what is inside a call's brackets into operands, as the pattern has them. */
static bool cut_operands(fr_site *site, const char *pattern) {
    fr_span rest = site->inside;
    site->operands.count = 0;
    bool optional = false;
    for (element part = element_at(pattern); part.rest; part = element_at(part.rest)) {
        if (rest.from == rest.to && (optional || operand_from(part).optional))
            return site->operands.count == 0 || !fr_token_is(rest.to - 1, ",");
        if (!part.is_operand) {
            if (rest.from == rest.to || !fr_token_in(rest.from++, part.text)) return false;
            continue;
        }
        optional |= part.optional;
        element next = element_at(part.rest);
        for (bool more = true; more; rest.from += more) {
            const fr_token *end = operand_end(rest, &next);
            if (!end) return false;
            FR_PUSH(site->call.arena, site->operands, {rest.from, end});
            rest.from = end;
            more = part.repeats && end < rest.to;
        }
    }
    return rest.from == rest.to;
}

static bool count_fits(size_t count, const char *pattern) {
    for (element part = operand_from(element_at(pattern)); part.rest;
         part = operand_from(element_at(part.rest))) {
        if (count-- == 0) return part.optional;
        if (part.repeats) return true;
    }
    return count == 0;
}

static bool fits(fr_site *site, const fr_rule *rule) {
    if ((site->form == FR_SITE_WORD) != (rule->operands == NULL)) return false;
    if (!rule->operands) return !fr_find_column(site->translator, site->whole);
    bool any_form = strcmp(rule->operands, "...") == 0;
    if (any_form) return true;
    if (site->form == FR_SITE_CALL ? !cut_operands(site, rule->operands)
                                   : !count_fits(site->operands.count, rule->operands))
        return false;
    site->call.count = site->operands.count;
    element part = operand_from(element_at(rule->operands));
    for (size_t i = 1; i <= site->call.count; i++) {
        if (!fr_operand_is(&site->call, i, part.text)) return false;
        if (!part.repeats) part = operand_from(element_at(part.rest));
    }
    return true;
}

/* As a message names it. */
static const char *label(const fr_site *site) {
    char *name = fr_arena_printf(site->call.arena, "%s%s", site->call.name,
                                 site->form == FR_SITE_CALL ? "()" : "");
    for (char *c = name; *c && site->form != FR_SITE_CALL; c++)
        if (*c >= 'a' && *c <= 'z')
            *c = (char)(*c - 'a' + 'A');
        else if (*c == '_' && site->form == FR_SITE_OPERATOR)
            *c = ' ';
    return name;
}

static void note_clash(const fr_site *site, const fr_rule *rule) {
    fr_translator *t = site->translator;
    if (rule->same_value || (rule->dialects & FR_DIALECT_DEFAULT)) return;
    if (site->form != FR_SITE_CALL || fr_engine_has(site->call.name)) fr_note_clash(t, label(site));
}

static void refuse(fr_site *site, const fr_rule *rule, bool has_other_forms) {
    fr_translator *t = site->translator;
    const char *what = label(site);
    if (site->form == FR_SITE_CAST)
        what = fr_arena_printf(t->arena, "a cast from %s to %s", fr_operand_type(&site->call, 1),
                               fr_operand_type(&site->call, 2));
    else if (has_other_forms)
        what = fr_arena_printf(t->arena, "this form of %s", what);
    fr_error_set(t->err, FR_E_UNSUPPORTED, site->whole.from->pos, rule->hint,
                 "%s is not supported%s%s%s", what,
                 rule->dialects & FR_DIALECT_DEFAULT ? "" : " in the ",
                 rule->dialects & FR_DIALECT_DEFAULT ? "" : t->dialect->name,
                 rule->dialects & FR_DIALECT_DEFAULT ? "" : " dialect");
    t->failed = true;
}

/* Returns whether the row has settled the matter. */
static bool try_rule(fr_site *site, const fr_rule *rule, bool has_other_forms) {
    fr_translator *t = site->translator;
    if (!(rule->dialects & site->call.dialect)) return false;
    site->call.count = site->operands.count;
    if (!fits(site, rule) || t->failed) return t->failed;
    if (!rule->sql && !rule->prepare) {
        refuse(site, rule, has_other_forms);
        return true;
    }
    fr_rule_call *call = &site->call;
    fr_error error = {.sql_pos = -1};
    *call = (fr_rule_call){call->name, call->dialect,     call->count,
                           rule->sql,  .arena = t->arena, .err = &error};
    fr_code rc = rule->prepare ? rule->prepare(call) : FR_OK;
    call->err = NULL;
    if (rc != FR_OK && !t->failed) {
        *t->err = error;
        fr_translator_fail(t, site->whole.from->pos);
    }
    if (t->failed || !call->sql) return t->failed;
    if (*call->sql) {
        note_clash(site, rule);
        fr_expand(site, rule);
    }
    return true;
}

static void explain_misfit(const fr_site *site, const fr_named_rules *rules) {
    fr_translator *t = site->translator;
    const char *forms = NULL;
    FR_EACH (each, *rules) {
        const fr_rule *rule = each->rule;
        if (!(rule->dialects & site->call.dialect) || !rule->operands ||
            (!rule->sql && !rule->prepare))
            continue;
        const char *form = fr_arena_printf(t->arena, "(%s)", rule->operands);
        if (!forms || !strstr(forms, form))
            forms = fr_arena_printf(t->arena, "%s %s", forms ? forms : "It takes", form);
    }
    const fr_dialect_traits *owner = fr_dialect_traits_of(rules->items[0].rule->dialects);
    if (forms)
        fr_error_set(t->err, FR_E_INVALID, -1, fr_arena_printf(t->arena, "%s.", forms),
                     "%s cannot take these arguments", label(site));
    else
        fr_error_set(t->err, FR_E_NOT_FOUND, -1,
                     fr_arena_printf(t->arena,
                                     "Systems differ on it. For %s's, SET 'table.sql-dialect' = "
                                     "'%s'.",
                                     owner->system, owner->name),
                     "there is no function %s in the %s dialect", site->call.name,
                     t->dialect->name);
    fr_translator_fail(t, site->whole.from->pos);
}

static fr_dialect dialect_for(const fr_translator *t, const fr_named_rules *rules) {
    FR_EACH (each, *rules)
        if (each->rule->dialects & t->dialect->dialect) return t->dialect->dialect;
    fr_dialect lender = fr_lender_of(rules->items[0].name);
    return lender ? lender : t->dialect->dialect;
}

void fr_apply_rules(fr_site *site) {
    fr_translator *t = site->translator;
    fr_named_rules rules = fr_rules_named(site->call.name);
    if (rules.count == 0 || t->failed) return;
    const char *name = rules.items[0].name;
    if (site->form == FR_SITE_CALL && fr_lookup_object(t->context->catalog, FR_OBJECT_MACRO,
                                                       t->context->schema, &(fr_strings){&name, 1}))
        return;
    fr_dialect dialect = site->form == FR_SITE_CALL ? dialect_for(t, &rules) : t->dialect->dialect;
    site->call = (fr_rule_call){.name = name, .dialect = dialect, .arena = t->arena};
    size_t tried = 0;
    for (int own = 1; own >= 0; own--) {
        FR_EACH (each, rules) {
            if (((each->family & dialect) != 0) != own) continue;
            if (try_rule(site, each->rule, tried > 0)) return;
            tried += (each->rule->dialects & dialect) != 0;
        }
    }
    if (site->form == FR_SITE_CALL && !fr_engine_has(name)) explain_misfit(site, &rules);
}
