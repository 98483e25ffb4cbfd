// Linked only into the ThreadSanitizer build, so that it holds however the program is started.

// Only others' libraries belong here. These are not instrumented, so the sanitizer cannot see the
// atomic counts and queues by which their threads hand memory over.
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the sanitizer's name
__attribute__((visibility("default"))) const char *__tsan_default_suppressions(void);

const char *__tsan_default_suppressions(void) {
    return "race:libduckdb.so\n"
           "race:librdkafka.so\n";
}
