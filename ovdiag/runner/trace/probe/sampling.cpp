#include "sampling.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include "ring.h"

namespace {

// By default it is ignored, so it cannot end a program that resets its handlers.
constexpr int SIGNAL = SIGURG;
constexpr long SAMPLE_NS = 17'000'000;
// A timer outlives its thread, and a program may start a thread for every frame.
constexpr unsigned MOST_TIMERS = 64;

void record(int, siginfo_t *info, void *context) {
    if (info->si_code != SI_TIMER) return;
    const int old_errno = errno;
    const auto &registers = static_cast<ucontext_t *>(context)->uc_mcontext;
#ifdef __x86_64__
    const uint64_t address = registers.gregs[REG_RIP];
#else
    const uint64_t address = registers.pc;
#endif
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const uint64_t now_ns = now.tv_sec * 1'000'000'000ull + now.tv_nsec;
    const uint32_t thread = info->si_value.sival_int;
    emit(Kind::sample, 0, {now_ns, now_ns, 0, 0, thread, 0, uint32_t(address), uint32_t(address >> 32)});
    errno = old_errno;
}

bool take_signal() {
    struct sigaction action {};
    if (sigaction(SIGNAL, nullptr, &action)) return false;
    if (action.sa_handler != SIG_DFL) return action.sa_sigaction == record;
    action.sa_sigaction = record;
    action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
    return !sigaction(SIGNAL, &action, nullptr);
}

}  // namespace

void sample_this_thread() {
    static const bool is_wanted = getenv("OVDIAG_TRACE_SAMPLES");
    static std::atomic<unsigned> timers{0};
    if (!is_wanted || timers++ >= MOST_TIMERS || !take_signal()) return;
    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = SIGNAL;
    event._sigev_un._tid = event.sigev_value.sival_int = syscall(SYS_gettid);
    // This clock runs only while the thread does, so the signal wakes it from no sleep.
    timer_t timer;
    const itimerspec every{{0, SAMPLE_NS}, {0, SAMPLE_NS}};
    if (!timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer)) timer_settime(timer, 0, &every, nullptr);
}
