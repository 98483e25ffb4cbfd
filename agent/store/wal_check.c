#include "store/wal_check.h"

#include "core/file_writer.h"
#include "store/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* After its header, the log is entries: a size and a checksum of 8 bytes each, and that many bytes.
 * Each commit ends with the same entry, and this is its checksum and content. */
#define COMMIT_MARK "\xe7\xfe\x7d\x72\x2f\xed\x3d\x5e\x64\x00\x64\xff\xff"
enum { ENTRY_HEAD = 16, DATABASE_ID_NUMBERS = 16, MORE_DIGITS = 0x80 };

typedef struct reader {
    const unsigned char *bytes;
    size_t size, at;
} reader;

#define TAKE(log, literal) take(log, literal, sizeof(literal) - 1)
static bool take(reader *log, const char *expected, size_t size) {
    if (log->size - log->at < size || memcmp(log->bytes + log->at, expected, size) != 0)
        return false;
    log->at += size;
    return true;
}

static void skip_numbers(reader *log, int count) {
    while (count > 0 && log->at < log->size) count -= log->bytes[log->at++] < MORE_DIGITS;
}

/* Numbered fields: the log's version, the database's id, and the checkpoint that the log follows.
 */
static bool take_header(reader *log) {
    if (!TAKE(log, "\x64\x00\x62\x65\x00\x02\x66\x00\x10")) return false;
    skip_numbers(log, DATABASE_ID_NUMBERS);
    if (TAKE(log, "\x67\x00")) skip_numbers(log, 1);
    return TAKE(log, "\xff\xff");
}

static bool take_entry(reader *log) {
    uint64_t size = 0;
    if (log->size - log->at < ENTRY_HEAD) return false;
    memcpy(&size, log->bytes + log->at, sizeof size);
    if (size == 0 || size > log->size - log->at - ENTRY_HEAD) return false;
    log->at += ENTRY_HEAD + size;
    return true;
}

static fr_code check_bytes(reader *log, const char *path, fr_error *err) {
    if (take_header(log))
        while (take_entry(log)) continue;
    if (!memmem(log->bytes + log->at, log->size - log->at, COMMIT_MARK, sizeof COMMIT_MARK - 1))
        return FR_OK;
    return fr_fail(err, FR_E_FATAL, FR_DAMAGE_HINT,
                   "%s is damaged: it cannot be read past byte %zu, and has commits after that",
                   path, log->at);
}

fr_code fr_wal_check(const char *path, fr_error *err) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return errno == ENOENT ? FR_OK : fr_fail_file(err, "open", path);
    struct stat status = {0};
    fr_code rc = fstat(file, &status) == 0 ? FR_OK : fr_fail_file(err, "read", path);
    if (status.st_size > 0) {
        size_t size = (size_t)status.st_size;
        void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
        rc = bytes == MAP_FAILED ? fr_fail_file(err, "read", path)
                                 : check_bytes(&(reader){bytes, size}, path, err);
        if (bytes != MAP_FAILED) munmap(bytes, size);
    }
    close(file);
    return rc;
}
