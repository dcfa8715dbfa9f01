"""How much the window and its engine grow over 10 million inferences and 200 toggle changes."""

import argparse
import itertools

import psutil

from tests.benchmarks.driver import current_run, main_window, wait, wait_until

OWN = psutil.Process()


def holdings():
    return {
        "processes": len(OWN.children(recursive=True)),
        "threads": OWN.num_threads(),
        "descriptors": OWN.num_fds(),
    }


def mib(process):
    return process.memory_info().rss / 2**20


def calls(monitor):
    return current_run(monitor).summary.iterations if monitor.phase and current_run(monitor) else 0


def stop(monitor):
    monitor.stop()
    wait_until(lambda: monitor.phase is None)
    wait(3)


def over_inferences(monitor, wanted):
    monitor.start()
    # The first drawing and the first autosave load code that stays.
    wait_until(lambda: calls(monitor) and current_run(monitor).summary.seconds > 6)
    processes, first = {"window": OWN, "engine": OWN.children()[0]}, calls(monitor)
    before = {name: mib(process) for name, process in processes.items()}
    wait_until(lambda: calls(monitor) >= first + wanted, every_s=1, timeout_s=7200)
    grown = ", ".join(f"{name} {mib(processes[name]) - at:+.1f} MiB" for name, at in before.items())
    print(f"{calls(monitor) - first:,} inferences: {grown}", flush=True)
    stop(monitor)


def over_toggles(window, wanted):
    sidebar, monitor = window.sidebar, window.monitor
    toggles = itertools.cycle((sidebar.zero_copy, sidebar.mode, sidebar.cache))

    def flip(times):
        monitor.start()
        for toggle in itertools.islice(toggles, times):
            next(b for b in toggle.choices.buttons.values() if not b.isChecked()).click()
            wait_until(lambda: calls(monitor))
        engine_mib = mib(OWN.children()[0])
        stop(monitor)
        return engine_mib

    # A whole cycle of settings, so that the engines at both ends have the same ones.
    engine_mib = flip(6)
    before_mib, before = mib(OWN), holdings()
    flips = wanted + -wanted % 6
    engine_mib = flip(flips) - engine_mib
    left = ", ".join(f"{count - before[name]:+d} {name}" for name, count in holdings().items())
    grown = f"window {mib(OWN) - before_mib:+.1f} MiB, engine {engine_mib:+.1f} MiB"
    print(f"{flips} toggles: {grown}; {left}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inferences", type=int, default=10_000_000)
    parser.add_argument("--toggles", type=int, default=200)
    given = parser.parse_args()
    with main_window("builtin:tiny") as window:
        over_inferences(window.monitor, given.inferences)
        over_toggles(window, given.toggles)
