// A customer's program with its own stopwatch: `door MODEL DEVICE HINT [SECONDS]`.
#include <chrono>
#include <csignal>
#include <iostream>
#include <openvino/openvino.hpp>

volatile std::sig_atomic_t is_stopped = 0;

int main(int count, char **words) {
    std::signal(SIGTERM, [](int) { is_stopped = 1; });
    const std::string path = words[1], device = words[2], hint = words[3];
    ov::Core core;
    auto model = core.read_model(path);
    auto compiled = core.compile_model(model, device, ov::AnyMap{{"PERFORMANCE_HINT", hint}});
    auto request = compiled.create_infer_request();
    auto input = request.get_input_tensor();
    for (size_t at = 0; at < input.get_size(); at++) input.data<float>()[at] = at % 251 / 251.f;
    request.infer();
    std::cout << "first result" << std::endl;
    request.infer();
    const auto begun = std::chrono::steady_clock::now();
    std::chrono::duration<double> took{};
    long frames = 0;
    for (; !is_stopped && (count < 5 || took.count() < std::stod(words[4])); frames++) {
        input.data<float>()[0] = frames % 8;
        request.infer();
        took = std::chrono::steady_clock::now() - begun;
    }
    std::cout << frames / took.count() << "\n";
}
