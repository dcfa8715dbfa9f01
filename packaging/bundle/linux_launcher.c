/* Starts the Python beside it. File managers run a binary on a double-click, but not a script. */
#include <errno.h>
#include <libgen.h>
#include <limits.h>

#include "complain.h"

int main(int argc, char **argv) {
    static char self[PATH_MAX], python[PATH_MAX + 32];
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        complain("cannot find its own folder (is /proc mounted?)", strerror(errno));
    /* What a menu entry must run. The single file has already put its own path here. */
    setenv("OVDIAG_LAUNCHER", self, 0);
    snprintf(python, sizeof python, "%s/python/bin/python", dirname(self));

    /* Isolated from the box's PYTHONPATH and packages, and writing nothing into the bundle. */
    char *start[] = {python, "-I", "-B", "-X", "utf8", "-m", "ovdiag"};
    size_t count = sizeof start / sizeof *start;
    char **words = calloc(count + argc, sizeof *words);
    memcpy(words, start, sizeof start);
    memcpy(words + count, argv + 1, (argc - 1) * sizeof *words);
    execv(python, words);
    complain("cannot start python/bin/python, which must lie beside it on a disk that allows programs",
             strerror(errno));
}
