#include "core/crash_point.h"

#include <dlfcn.h>
#include <string.h>

static void (*hook)(const char *name);

/* A weak symbol would be simpler, but some linkers settle one as absent for good. */
__attribute__((constructor)) static void find_hook(void) {
    void *found = dlsym(RTLD_DEFAULT, "fr_at_crash_point");
    memcpy(&hook, &found, sizeof hook);
}

void fr_pass_crash_point(const char *name) {
    if (hook) hook(name);
}
