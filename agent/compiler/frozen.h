/* IMMUTABLE WHERE: the condition under which a dynamic table's rows stop changing. */
#ifndef FR_COMPILER_FROZEN_H
#define FR_COMPILER_FROZEN_H

#include "binder/binder.h"
#include "compiler/step.h"

/* Binds `text` over the plan's columns, which `root` yields, and sets plan->frozen. */
FR_NODISCARD fr_code fr_bind_frozen(fr_plan *plan, const fr_bind_context *context, const char *text,
                                    fr_rel *root, fr_error *err);

#endif
