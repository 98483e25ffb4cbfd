/* Names for the places between two durable writes, where a crash leaves the first without the
 * second. tests/integration/test_crash_points.py finds every name, and fails without a case for it.
 */
#ifndef FR_CORE_CRASH_POINT_H
#define FR_CORE_CRASH_POINT_H

#ifdef __ELF__
/* freshet does not define this. Only a library that the tests preload does. */
__attribute__((weak, visibility("default"))) void fr_at_crash_point(const char *name);
#define FR_CRASH_POINT(name) (fr_at_crash_point ? fr_at_crash_point(name) : (void)0)
#else
#define FR_CRASH_POINT(name) ((void)0)
#endif

#endif
