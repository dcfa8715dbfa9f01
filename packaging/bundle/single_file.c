/* Unpacks the .tar.zst appended to it into a temporary folder, runs that, and removes it. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <zstd.h>

#include "complain.h"

#define NEEDED_BYTES (450ULL << 20)

static char folder[PATH_MAX];
static volatile pid_t app;
static volatile sig_atomic_t interrupted;

static void pass_on(int number) {
    if (app > 0) kill(app, number);
    else interrupted = number;
}

static int make_folder(void) {
    /* /var/tmp before /tmp, which is often in RAM that the model needs. */
    const char *places[] = {getenv("TMPDIR"), "/var/tmp", "/tmp", getenv("HOME")};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        struct statvfs disk;
        if (!places[i] || statvfs(places[i], &disk) || (disk.f_flag & ST_NOEXEC)) continue;
        if ((uint64_t)disk.f_bavail * disk.f_frsize < NEEDED_BYTES) continue;
        snprintf(folder, sizeof folder, "%s/ovdiag-app-XXXXXX", places[i]);
        if (mkdtemp(folder)) return 1;
    }
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    remove(path);
    return 0;
}

static void remove_folder(void) { nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS); }

static int wait_for(pid_t child) {
    int status = 0;
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR) return 1;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static int decompress(FILE *self, FILE *sink) {
    static char packed[1 << 17], plain[1 << 20];
    uint64_t offset;
    if (fseek(self, -(long)sizeof offset, SEEK_END) || fread(&offset, sizeof offset, 1, self) != 1 ||
        fseek(self, offset, SEEK_SET))
        return 0;
    ZSTD_DStream *stream = ZSTD_createDStream();
    ZSTD_inBuffer in = {packed, 0, 0};
    size_t unfinished = 1;
    while (unfinished && !interrupted) {
        if (in.pos == in.size) in = (ZSTD_inBuffer){packed, fread(packed, 1, sizeof packed, self), 0};
        ZSTD_outBuffer out = {plain, sizeof plain, 0};
        unfinished = ZSTD_decompressStream(stream, &out, &in);
        if (ZSTD_isError(unfinished) || fwrite(plain, 1, out.pos, sink) != out.pos) break;
        if (!in.size && !out.pos) break;
    }
    ZSTD_freeDStream(stream);
    return !unfinished;
}

static int unpack(void) {
    int ends[2];
    FILE *self = fopen("/proc/self/exe", "rbe");
    if (!self || pipe2(ends, O_CLOEXEC)) return 0;
    pid_t tar = fork();
    if (tar == 0) {
        dup2(ends[0], STDIN_FILENO);
        unsetenv("TAR_OPTIONS");
        char *words[] = {"tar", "--no-same-owner", "-xmf", "-", "-C", folder, NULL};
        // A traced service may have a PATH of its own, or none.
        execv("/bin/tar", words);
        execvp("tar", words);
        _exit(127);
    }
    close(ends[0]);
    FILE *sink = fdopen(ends[1], "wb");
    int whole = decompress(self, sink);
    fclose(sink);
    return wait_for(tar) == 0 && whole;
}

int main(int argc, char **argv) {
    (void)argc;
    static char self[PATH_MAX], launcher[PATH_MAX + 16];
    if (readlink("/proc/self/exe", self, sizeof self - 1) > 0) setenv("OVDIAG_LAUNCHER", self, 1);
    if (!make_folder())
        complain("cannot unpack", "no temporary folder has 450 MiB free and allows programs. "
                                  "Set TMPDIR, or use the tar.gz.");
    signal(SIGPIPE, SIG_IGN);
    const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        if (signal(signals[i], pass_on) == SIG_IGN) signal(signals[i], SIG_IGN);

    if (!unpack() || interrupted) {
        remove_folder();
        if (interrupted) return 130;
        complain("cannot unpack", "the file is damaged or cut short, the disk is full, or the "
                                  "package tar is missing. Copy it again, or use the tar.gz.");
    }
    snprintf(launcher, sizeof launcher, "%s/ovdiag", folder);
    if ((app = fork()) == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        execv(launcher, argv);
        complain("cannot start what it unpacked", strerror(errno));
    }
    int status = wait_for(app);
    remove_folder();
    return status;
}
