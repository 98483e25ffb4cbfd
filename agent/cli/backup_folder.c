#include "cli/backup_folder.h"

#include "cli/signals.h"
#include "core/crash_point.h"
#include "core/file_writer.h"
#include "core/text.h"
#include "server/json.h"
#include "storage/storage.h"
#include "store/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MANIFEST "backup.json"

static const char use_another[] = "Restore another backup.";

static bool is_interrupted(void *context) {
    (void)context;
    return fr_signal_received();
}

static fr_storage *new_storage(void) {
    return fr_storage_new(NULL, (fr_stop_signal){is_interrupted});
}

static const char *inside(const char *folder, const char *name, fr_arena *arena) {
    bool has_slash = *folder && folder[strlen(folder) - 1] == '/';
    return fr_arena_printf(arena, "%s%s%s", folder, has_slash ? "" : "/", name);
}

static fr_code fail_not_empty(const char *folder, fr_error *err) {
    return fr_fail(err, FR_E_EXISTS, "Give each backup a folder of its own, named by its date.",
                   "%s is not empty", folder);
}

static fr_code prepare_remote(const char *folder, fr_error *err) {
    fr_storage *storage = new_storage();
    fr_arena *arena = fr_arena_new();
    fr_stored_files files;
    fr_code rc = fr_storage_list(storage, inside(folder, "", arena), arena, &files, err);
    fr_arena_free(arena);
    fr_storage_free(storage);
    return rc == FR_OK && files.count > 0 ? fail_not_empty(folder, err) : rc;
}

fr_code fr_backup_prepare(const char *folder, fr_error *err) {
    FR_TRY(fr_location_check(folder, err));
    if (fr_location_is_remote(folder)) return prepare_remote(folder, err);
    FR_TRY(fr_make_private_folder(folder, err));
    DIR *listing = opendir(folder);
    if (!listing) return fr_fail_file(err, "open", folder);
    bool is_empty = true;
    for (const struct dirent *entry; is_empty && (entry = readdir(listing));)
        is_empty = fr_text_equal(entry->d_name, ".") || fr_text_equal(entry->d_name, "..") ||
                   fr_text_equal(entry->d_name, "lost+found");
    closedir(listing);
    return is_empty ? FR_OK : fail_not_empty(folder, err);
}

static fr_code copy_pieces(fr_piece_reader *read, void *context, int64_t size, fr_file_writer *file,
                           EVP_MD_CTX *digest, fr_error *err) {
    fr_buffer piece = {0};
    fr_code rc = FR_OK;
    while (rc == FR_OK && file->size < size) {
        rc = fr_signal_received() ? fr_fail(err, FR_E_CANCELLED, NULL, "interrupted")
                                  : read(context, file->size, &piece, err);
        if (rc == FR_OK && piece.size == 0)
            rc = fr_fail(err, FR_E_DATA, use_another, "the backup ends after %lld of %lld bytes",
                         (long long)file->size, (long long)size);
        if (rc != FR_OK) break;
        EVP_DigestUpdate(digest, piece.data, piece.size);
        rc = fr_file_writer_add(file, (fr_bytes){piece.data, piece.size}, err);
    }
    fr_buffer_free(&piece);
    return rc == FR_OK ? fr_file_writer_flush(file, err) : rc;
}

/* Fills in backup->sha256. */
static fr_code copy_to(const char *path, fr_piece_reader *read, void *context, fr_backup *backup,
                       fr_error *err) {
    fr_file_writer file = {0};
    FR_TRY(fr_file_writer_open(&file, path, err));
    EVP_MD_CTX *digest = EVP_MD_CTX_new();
    unsigned char sum[EVP_MAX_MD_SIZE];
    unsigned sum_size = 0;
    EVP_DigestInit_ex(digest, EVP_sha256(), NULL);
    fr_code rc = copy_pieces(read, context, backup->image.size, &file, digest, err);
    EVP_DigestFinal_ex(digest, sum, &sum_size);
    EVP_MD_CTX_free(digest);
    fr_file_writer_close(&file);
    for (size_t i = 0; i < sum_size; i++) snprintf(backup->sha256 + 2 * i, 3, "%02x", sum[i]);
    if (rc == FR_OK) rc = fr_sync_path(path, err);
    if (rc != FR_OK) unlink(path);
    return rc;
}

static fr_code write_manifest(const char *path, const fr_backup *backup, fr_error *err) {
    const fr_image *image = &backup->image;
    fr_buffer text = {0};
    fr_json_write(&text,
                  json_pack("{s:i, s:s, s:s, s:I, s:I, s:s}", "format", image->format, "version",
                            FRESHET_VERSION, "taken_at", fr_format_instant(image->taken_at).text,
                            "taken_at_us", (json_int_t)image->taken_at, "size",
                            (json_int_t)image->size, "sha256", backup->sha256));
    fr_code rc = fr_replace_file(path, (fr_bytes){text.data, text.size}, FR_SHARED_FILE, err);
    fr_buffer_free(&text);
    return rc;
}

static fr_code write_here(const char *folder, const fr_image *image, fr_piece_reader *read,
                          void *context, fr_arena *arena, fr_error *err) {
    const char *database = fr_arena_printf(arena, "%s/" FR_DATABASE_FILE, folder);
    const char *manifest = fr_arena_printf(arena, "%s/" MANIFEST, folder);
    fr_backup backup = {*image};
    FR_TRY(copy_to(database, read, context, &backup, err));
    FR_CRASH_POINT("backup.copied");
    if (write_manifest(manifest, &backup, err) == FR_OK) return FR_OK;
    unlink(manifest);
    unlink(database);
    return err->code;
}

fr_code fr_backup_write(const char *folder, const fr_image *image, fr_piece_reader *read,
                        void *context, fr_arena *arena, fr_error *err) {
    if (!fr_location_is_remote(folder)) return write_here(folder, image, read, context, arena, err);
    static const char *const names[] = {FR_DATABASE_FILE, MANIFEST};
    const char *temporary = getenv("TMPDIR");
    char *draft = fr_arena_printf(arena, "%s/freshet-XXXXXX", temporary ? temporary : "/tmp");
    if (!mkdtemp(draft)) return fr_fail_file(err, "make", draft);
    fr_storage *storage = new_storage();
    fr_code rc = write_here(draft, image, read, context, arena, err);
    for (size_t i = 0; rc == FR_OK && i < FR_COUNT(names); i++)
        rc = fr_storage_put_file(storage, inside(draft, names[i], arena),
                                 inside(folder, names[i], arena), err);
    fr_storage_free(storage);
    fr_remove_tree(draft);
    return rc;
}

static fr_code read_manifest(const json_t *manifest, const char *path, fr_arena *arena,
                             fr_backup *out, fr_error *err) {
    const char *sha256 = fr_json_text_at(manifest, "sha256");
    *out = (fr_backup){{fr_json_integer_at(manifest, "taken_at_us"),
                        fr_json_integer_at(manifest, "size"),
                        (int)fr_json_integer_at(manifest, "format")},
                       fr_arena_strdup(arena, fr_json_text_at(manifest, "version"))};
    if (out->image.format > FR_FORMAT_VERSION)
        return fr_fail(err, FR_E_UNSUPPORTED, "Restore it with the newer freshet that wrote it.",
                       "the backup has format %d, and this freshet reads up to %d",
                       out->image.format, FR_FORMAT_VERSION);
    if (!sha256 || !out->version || out->image.size <= 0 || out->image.format <= 0)
        return fr_fail(err, FR_E_DATA, use_another, "%s is damaged", path);
    fr_text_copy(out->sha256, sizeof out->sha256, sha256);
    return FR_OK;
}

fr_code fr_backup_describe(const char *folder, fr_arena *arena, fr_backup *out, fr_error *err) {
    const char *path = inside(folder, MANIFEST, arena);
    fr_buffer text = {0};
    fr_storage *storage = new_storage();
    fr_code rc = fr_storage_read(storage, path, &text, NULL, err);
    fr_storage_free(storage);
    if (rc == FR_OK) {
        json_t *manifest = json_loadb(fr_buffer_str(&text), text.size, 0, NULL);
        rc = read_manifest(manifest, path, arena, out, err);
        json_decref(manifest);
    } else if (rc == FR_E_NOT_FOUND || rc == FR_E_IO) {
        fr_error_hint(err, "Name a folder that `freshet backup` has finished writing.");
    }
    fr_buffer_free(&text);
    return rc;
}

typedef struct open_file {
    const char *path;
    int descriptor;
} open_file;

static fr_code read_from_file(void *context, int64_t offset, fr_buffer *piece, fr_error *err) {
    const open_file *file = context;
    fr_buffer_clear(piece);
    ssize_t size = pread(file->descriptor, fr_buffer_reserve(piece, FR_IMAGE_PIECE_BYTES),
                         FR_IMAGE_PIECE_BYTES, offset);
    if (size < 0) return fr_fail_file(err, "read", file->path);
    piece->size = (size_t)size;
    return FR_OK;
}

/* An object is read from a copy beside `path`, whose name goes as soon as it is open. */
static fr_code open_database(open_file *file, const char *path, fr_arena *arena, fr_error *err) {
    const char *copy = NULL;
    if (fr_location_is_remote(file->path)) {
        fr_storage *storage = new_storage();
        copy = fr_arena_printf(arena, "%s.download", path);
        fr_code rc = fr_storage_get_file(storage, file->path, copy, err);
        fr_storage_free(storage);
        FR_TRY(rc);
    }
    file->descriptor = open(copy ? copy : file->path, O_RDONLY | O_CLOEXEC);
    fr_code rc = file->descriptor < 0 ? fr_fail_file(err, "open", file->path) : FR_OK;
    if (copy) unlink(copy);
    return rc;
}

fr_code fr_backup_extract(const char *folder, const fr_backup *backup, const char *path,
                          fr_arena *arena, fr_error *err) {
    open_file from = {inside(folder, FR_DATABASE_FILE, arena)};
    FR_TRY(open_database(&from, path, arena, err));
    fr_backup copy = *backup;
    fr_code rc = copy_to(path, read_from_file, &from, &copy, err);
    close(from.descriptor);
    if (rc != FR_OK || fr_text_equal(copy.sha256, backup->sha256)) return rc;
    unlink(path);
    return fr_fail(err, FR_E_DATA, use_another,
                   "%s is damaged: it does not have the checksum in " MANIFEST, from.path);
}
