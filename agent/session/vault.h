/* Secret options. The catalog holds only a reference: the user's own `${…}`, or `${secret:ID}` for
 * a text that is kept in the data directory's secrets file. Any thread may call these. */
#ifndef FR_SESSION_VAULT_H
#define FR_SESSION_VAULT_H

#include "store/catalog.h"

#define FR_SECRETS_FILE "secrets.json"
#define FR_HIDDEN_SECRET "******"

typedef struct fr_vault fr_vault;

/* Forgets the secrets that no table needs any more. Copies `variables`. */
FR_NODISCARD fr_code fr_vault_open(fr_store *store, const fr_settings *variables, fr_vault **out,
                                   fr_error *err);
/* A copy in memory, for a trial on `store`. */
fr_vault *fr_vault_copy(fr_vault *original, fr_store *store);
void fr_vault_close(fr_vault *vault); /* accepts NULL */

typedef struct fr_secret {
    const char *text;
    /* If not NULL, `text` has references in it, and these are their values for now. */
    const fr_settings *variables;
} fr_secret;

/* Keeps a secret of `table`. *stored comes with what the catalog has for it, or NULL, and is
 * changed only if that would not do. */
FR_NODISCARD fr_code fr_vault_keep(fr_vault *vault, const fr_object *table, const fr_secret *secret,
                                   fr_arena *arena, const char **stored, fr_error *err);
FR_NODISCARD fr_code fr_vault_reveal(fr_vault *vault, const char *stored, fr_arena *arena,
                                     const char **value, fr_error *err);
/* What may be shown in place of a secret that the catalog holds as `stored`. */
const char *fr_secret_shown(const char *stored);

#endif
