/* Names for the places between two durable writes, where a crash leaves the first without the
 * second. tests/integration/test_crash_points.py finds every name, and fails without a case for it.
 */
#ifndef FR_CORE_CRASH_POINT_H
#define FR_CORE_CRASH_POINT_H

/* Does nothing, unless a library that the tests preload defines fr_at_crash_point. */
void fr_pass_crash_point(const char *name);
#define FR_CRASH_POINT(name) fr_pass_crash_point(name)

#endif
