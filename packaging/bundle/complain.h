/* A failure before Python starts: said on standard error, in a log, and in a dialog if possible. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static _Noreturn void complain(const char *what, const char *why) {
    char text[1024], log[] = "/tmp/ovdiag-XXXXXX.log";
    snprintf(text, sizeof text, "ovdiag: %s: %s", what, why);
    fprintf(stderr, "%s\n", text);
    if (isatty(STDERR_FILENO)) exit(1);
    int file = mkstemps(log, strlen(".log"));
    if (file >= 0) dprintf(file, "%s\n", text);
    if ((getenv("DISPLAY") || getenv("WAYLAND_DISPLAY")) && fork() == 0) {
        execlp("zenity", "zenity", "--error", "--no-markup", "--text", text, (char *)NULL);
        execlp("kdialog", "kdialog", "--error", text, (char *)NULL);
        execlp("xmessage", "xmessage", "-center", text, (char *)NULL);
    }
    _exit(1);
}
