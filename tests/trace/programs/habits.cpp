// Stand-ins for a customer's C++ program: `habits NAME MODEL CALLS [DEVICE]`.
#include <atomic>
#include <chrono>
#include <cstring>
#include <iostream>
#include <map>
#include <openvino/openvino.hpp>
#include <thread>

namespace {

std::string model, device = "CPU";
long calls;
using Clock = std::chrono::steady_clock;

ov::InferRequest new_request(const ov::AnyMap &config = {}) {
    static ov::Core core;
    return core.compile_model(core.read_model(model), device, config).create_infer_request();
}

// Prints its own stopwatch: calls a second, and the median call in milliseconds.
void stopwatch() {
    auto request = new_request();
    std::map<long, long> calls_by_us;
    for (int warm_up = 0; warm_up < 2; warm_up++) request.infer();
    const auto begun = Clock::now();
    for (long call = 0; call < calls; call++) {
        const auto before = Clock::now();
        request.infer();
        calls_by_us[(Clock::now() - before) / std::chrono::microseconds(1)]++;
    }
    const std::chrono::duration<double> took = Clock::now() - begun;
    auto median = calls_by_us.begin();
    for (long below = 0; (below += median->second) < calls / 2;) median++;
    std::cout << calls / took.count() << " " << median->first / 1000.0 << "\n";
}

// For each line that it reads, makes its calls and prints how many it made in a second.
void bursts() {
    auto request = new_request();
    for (std::string line; std::getline(std::cin, line);) {
        const auto begun = Clock::now();
        for (long call = 0; call < calls; call++) request.infer();
        const std::chrono::duration<double> took = Clock::now() - begun;
        std::cout << calls / took.count() << std::endl;
    }
}

// Prints each call's start and end, in seconds. A call that throws is followed by "caught".
void service() {
    auto request = new_request();
    const auto now_s = [] { return std::chrono::duration<double>(Clock::now().time_since_epoch()).count(); };
    for (std::cout.precision(15);; std::this_thread::sleep_for(std::chrono::milliseconds(2))) try {
        const double begun_s = now_s();
        request.infer();
        std::cout << begun_s << " " << now_s() << std::endl;
    } catch (const ov::Exception &) {
        std::cout << "caught" << std::endl;
    }
}

void callbacks() {
    ov::Core core;
    auto compiled = core.compile_model(core.read_model(model), device);
    std::atomic<long> results{0};
    std::vector<std::thread> workers;
    for (int worker = 0; worker < 3; worker++)
        workers.emplace_back([&, worker] {
            auto request = compiled.create_infer_request();
            if (worker) request.set_callback([&](std::exception_ptr) { results++; });
            for (long call = 0; call < calls; call++) {
                request.start_async();
                request.wait();
            }
        });
    for (auto &worker : workers) worker.join();
    std::cout << results << " callbacks\n";
}

void throws() {
    auto request = new_request();
    for (long call = 0; call < calls; call++) try {
        request.infer();
    } catch (const ov::Exception &) {
        std::cout << "caught\n";
    }
}

// The fifth founding case: an application that opens and closes a detector again and again.
void reopen_detector() {
    for (long cycle = 0; cycle < calls; cycle++) {
        ov::Core core;
        auto request = core.compile_model(model, device).create_infer_request();
        for (int call = 0; call < 5; call++) request.infer();
    }
}

// The first founding case: it converts each decoded 1080p picture on the CPU, and classifies it.
void classify_video() {
    auto request = new_request();
    const std::vector<uint8_t> decoded(1920 * 1080 * 3 / 2, 128);
    std::vector<uint8_t> picture(1920 * 1080 * 3);
    for (long call = 0; call < calls; call++) {
        for (size_t at = 0; at < picture.size(); at++)
            picture[at] = decoded[at / 3] + decoded[1920 * 1080 + at / 6] / 2;
        auto input = request.get_input_tensor();
        float *values = input.data<float>();
        for (size_t at = 0; at < input.get_size(); at++) values[at] = picture[at * 41] / 255.f;
        request.infer();
    }
}

// It asks for throughput, and then runs one frame at a time.
void detect_frames() {
    auto request = new_request({ov::hint::performance_mode(ov::hint::PerformanceMode::THROUGHPUT)});
    for (long call = 0; call < calls; call++) request.infer();
}

void prepare_slowly() {
    auto request = new_request();
    std::vector<double> picture(3 * 3840 * 2160, 1);
    for (long call = 0; call < calls; call++) {
        for (auto &value : picture) value = value / 255 + call;
        request.get_input_tensor().data<float>()[0] = picture[call % picture.size()];
        request.infer();
    }
}

}  // namespace

int main(int count, char **words) {
    model = words[2], calls = std::stol(words[3]);
    if (count > 4) device = words[4];
    const std::map<std::string, void (*)()> programs{
        {"stopwatch", stopwatch},       {"callbacks", callbacks},
        {"throws", throws},             {"reopen_detector", reopen_detector},
        {"detect_frames", detect_frames}, {"prepare_slowly", prepare_slowly},
        {"classify_video", classify_video}, {"bursts", bursts},
        {"service", service},
    };
    programs.at(words[1])();
}
