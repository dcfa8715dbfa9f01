// Lets Ctrl+C's signal reach a program that a script has put in the background.
#include <signal.h>

namespace {

bool is_ignored(int number) {
    struct sigaction action;
    return !sigaction(number, nullptr, &action) && action.sa_handler == SIG_IGN;
}

// A shell starts `app &` with these two ignored. Python then installs no handler, so no signal
// would let it close its files. A program that shields a child on purpose ignores only the first.
__attribute__((constructor)) void heed_interrupt() {
    if (is_ignored(SIGINT) && is_ignored(SIGQUIT)) signal(SIGINT, SIG_DFL);
}

}  // namespace
