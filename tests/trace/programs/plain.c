// A stand-in for a customer's C program: `plain MODEL CALLS`.
#include <openvino/c/openvino.h>
#include <stdlib.h>

int main(int count, char **words) {
    ov_core_t *core;
    ov_compiled_model_t *compiled;
    ov_infer_request_t *request;
    if (count < 3 || ov_core_create(&core)) return 1;
    if (ov_core_compile_model_from_file(core, words[1], "CPU", 0, &compiled)) return 2;
    if (ov_compiled_model_create_infer_request(compiled, &request)) return 3;
    for (int call = atoi(words[2]); call > 0; call--)
        if (ov_infer_request_infer(request)) return 4;
    ov_infer_request_free(request);
    ov_compiled_model_free(compiled);
    ov_core_free(core);
    return 0;
}
