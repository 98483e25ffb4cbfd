/* Verifying dynamic tables, and telling the user what was found. */
#ifndef FR_CLI_VERDICT_H
#define FR_CLI_VERDICT_H

#include "cli/link.h"

/* No `tables` means all. Fails with FR_E_DATA if any differs from its query. */
FR_NODISCARD fr_code fr_verify_and_print(fr_link *link, const fr_strings *tables, fr_arena *arena,
                                         fr_error *err);

#endif
