// Hooks on ov::CompiledModel and ov::InferRequest. An exception passes straight through them.
#include <exception>
#include <functional>

#include "route.h"

namespace ov {

struct EXPORTED CompiledModel {
    ~CompiledModel();
    Returned create_infer_request();
};

struct EXPORTED InferRequest {
    ~InferRequest();
    void infer();
    void start_async();
    void set_callback(std::function<void(std::exception_ptr)> callback);
};

static void destroy(Route route, void *object) {
    call_real<void>(route, object);
    if (route.recorder) route.recorder->notice_releases();
}

CompiledModel::~CompiledModel() { destroy(ROUTE, this); }
InferRequest::~InferRequest() { destroy(ROUTE, this); }

Returned CompiledModel::create_infer_request() {
    const Route route = ROUTE;
    const Recorder *recorder = route.recorder;
    const Begun begun = recorder ? recorder->begin(Kind::request) : Begun{};
    Returned request = call_real<Returned>(route, this);
    if (recorder) recorder->made_request(route.library, begun, this, &request);
    return request;
}

void InferRequest::infer() {
    const Route route = ROUTE;
    if (route.recorder) route.recorder->begin_call(route.library, this, false);
    call_real<void>(route, this);
    if (route.recorder) route.recorder->end_call(this);
}

void InferRequest::start_async() {
    const Route route = ROUTE;
    if (route.recorder) route.recorder->begin_call(route.library, this, true);
    call_real<void>(route, this);
}

void InferRequest::set_callback(std::function<void(std::exception_ptr)> callback) {
    const Route route = ROUTE;
    if (route.recorder) route.recorder->wrap_callback(this, &callback);
    call_real<void>(route, this, &callback);
}

}  // namespace ov
