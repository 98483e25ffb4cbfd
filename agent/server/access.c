#include "server/access.h"

#include "core/text.h"
#include "server/address.h"

#include <string.h>
#include <strings.h>

/* Takes as long wherever the first difference is. */
static bool secret_matches(const char *secret, const char *given) {
    if (!secret || !given) return false;
    size_t size = strlen(secret);
    size_t given_size = strlen(given);
    volatile unsigned difference = size != given_size;
    for (size_t i = 0; i < given_size; i++)
        difference |= (unsigned char)(given[i] ^ secret[size ? i % size : 0]);
    return difference == 0;
}

static const char *bearer_token(const char *authorization) {
    static const char scheme[] = "Bearer ";
    if (!authorization || strncasecmp(authorization, scheme, strlen(scheme)) != 0) return NULL;
    authorization += strlen(scheme);
    return authorization + strspn(authorization, " ");
}

static bool host_is_listed(const fr_access_policy *policy, const char *host) {
    FR_EACH (allowed, policy->allowed_hosts)
        if (fr_name_equal(*allowed, host)) return true;
    return false;
}

/* A page whose own name has been pointed at 127.0.0.1 still sends that name as Host. */
static bool host_is_ours(const fr_access_policy *policy, const char *header) {
    fr_address address;
    return fr_address_split(header, &address) &&
           (fr_host_is_loopback(address.host) || host_is_listed(policy, address.host));
}

static bool origin_is_ours(const fr_access_policy *policy, const fr_access_headers *headers) {
    const char *authority = strstr(headers->origin, "://");
    if (!authority) return false;
    authority += strlen("://");
    if (headers->host && fr_name_equal(authority, headers->host)) return true;
    fr_address address;
    return fr_address_split(authority, &address) && host_is_listed(policy, address.host);
}

static bool is_from_another_site(const fr_access_policy *policy, const fr_access_headers *headers) {
    if (headers->origin) return !origin_is_ours(policy, headers);
    return headers->fetch_site && !fr_text_equal(headers->fetch_site, "same-origin") &&
           !fr_text_equal(headers->fetch_site, "none");
}

fr_access fr_access_check(const fr_access_policy *policy, const fr_access_headers *headers,
                          fr_error *err) {
    if (is_from_another_site(policy, headers)) {
        fr_error_set(err, FR_E_DENIED, -1,
                     "Call freshet from a program or a server, not from another site's page.",
                     "requests from %.200s are refused",
                     headers->origin ? headers->origin : "another site");
        return FR_ACCESS_FORBIDDEN;
    }
    const char *given = bearer_token(headers->authorization);
    if (secret_matches(policy->owner_token, given)) return FR_ACCESS_OWNER;
    if (secret_matches(policy->token, given)) return FR_ACCESS_ADMIN;
    if (secret_matches(policy->read_token, given)) return FR_ACCESS_READ;
    if (secret_matches(policy->ingest_token, given)) return FR_ACCESS_INGEST;
    if (given && fr_text_starts(given, FR_OWNER_TOKEN_PREFIX)) {
        fr_error_set(err, FR_E_DENIED, -1, "Check --data and --url.",
                     "this token belongs to another agent, or to an earlier run of this one");
        return FR_ACCESS_UNAUTHENTICATED;
    }
    if (policy->token) {
        fr_error_set(err, FR_E_DENIED, -1,
                     "Send the agent's token as \"Authorization: Bearer TOKEN\"; "
                     "freshet's commands take it as --token.",
                     "%s", given ? "the token is wrong" : "this agent needs a token");
        return FR_ACCESS_UNAUTHENTICATED;
    }
    if (headers->host && !host_is_ours(policy, headers->host)) {
        fr_error_set(err, FR_E_DENIED, -1,
                     "Use 127.0.0.1 or localhost, or start the agent with --allow-host NAME.",
                     "this agent does not answer to the host name %.200s", headers->host);
        return FR_ACCESS_FORBIDDEN;
    }
    return FR_ACCESS_ADMIN;
}

static bool are_alike(const char *one, const char *other) {
    return one && fr_text_equal(one, other);
}

fr_code fr_access_policy_check(const fr_access_policy *policy, fr_error *err) {
    if (!policy->token && (policy->read_token || policy->ingest_token))
        return fr_fail(err, FR_E_INVALID, "Pass --token SECRET too, or set FRESHET_TOKEN.",
                       "%s limits nobody while a caller with no token may do everything",
                       policy->read_token ? "--read-token" : "--ingest-token");
    if (are_alike(policy->token, policy->read_token) ||
        are_alike(policy->token, policy->ingest_token) ||
        are_alike(policy->read_token, policy->ingest_token))
        return fr_fail(err, FR_E_INVALID, "Make each with `openssl rand -hex 24`.",
                       "--token, --read-token and --ingest-token must all differ");
    return FR_OK;
}

fr_code fr_access_require(fr_access access, unsigned open_to, const char *what, fr_error *err) {
    if (access >= FR_ACCESS_ADMIN || (open_to & 1U << access)) return FR_OK;
    return fr_fail(err, FR_E_DENIED, "Send the agent's --token instead.", "the %s token cannot %s",
                   access == FR_ACCESS_READ ? "read-only" : "ingest-only", what);
}

fr_trust fr_access_trust(fr_access access) {
    if (access == FR_ACCESS_OWNER) return FR_TRUST_OWNER;
    return access == FR_ACCESS_ADMIN ? FR_TRUST_NETWORK : FR_TRUST_READER;
}
