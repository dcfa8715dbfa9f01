#include "tokens.h"

#include <algorithm>
#include <string>

#include "inspect.h"

namespace {

size_t size_at(void *library, void *request, int input, size_t axis) {
    const Handle tensor = input_tensor(library, request, input);
    const auto &shape = shape_of(library, tensor);
    return axis < shape.size() ? shape[axis] : 1;
}

// Returns 0 where no input tells.
size_t text_length(void *library, const TokenInputs &inputs, void *request) {
    if (inputs.mask >= 0) return size_at(library, request, inputs.mask, 1);
    size_t length = 0;
    if (inputs.context >= 0)
        attempt([&] {
            const Handle tensor = input_tensor(library, request, inputs.context);
            const auto type = type_of(library, tensor);
            if (type_name(library, type) == "i32")
                length = *reinterpret_cast<const int32_t *>(data_of(library, tensor, type));
        });
    return length;
}

}  // namespace

std::optional<TokenInputs> token_inputs(void *library, const Handle &model) {
    TokenInputs found;
    bool has_past = false;
    const auto &ports = inputs_of(library, model);
    for (int index = 0; index < int(ports.size()); index++) {
        const std::string name = name_of(library, ports[index], "input_ids");
        if (name == "input_ids" || name == "inputs_embeds") found.tokens = index;
        if (name_of(library, ports[index], "attention_mask") == "attention_mask") found.mask = index;
        if (name == "max_context_len") found.context = index;
        if (name == "past_lens") found.sequences = index;
        has_past |= name == "beam_idx" || name == "past_lens" || name.rfind("past_key_values", 0) == 0;
    }
    return has_past && found.tokens >= 0 ? std::optional(found) : std::nullopt;
}

uint32_t read_tokens(void *library, const TokenInputs &inputs, void *request, size_t &known_tokens) {
    // Paged attention lays all the sequences' tokens along the first axis.
    const bool is_paged = inputs.sequences >= 0;
    const size_t sequences = size_at(library, request, is_paged ? inputs.sequences : inputs.tokens, 0);
    const size_t own = size_at(library, request, inputs.tokens, is_paged ? 0 : 1);
    const size_t each = is_paged && sequences ? (own + sequences - 1) / sequences : own;
    const size_t length = is_paged && sequences > 1 ? 0 : text_length(library, inputs, request);
    // A prompt that a cache has nearly answered is also one token, but it does not go on.
    const bool goes_on = known_tokens && length == known_tokens + own;
    known_tokens = length;
    const uint32_t bits = goes_on * GOES_ON | !length * NO_LENGTH;
    return each << TOKENS_SHIFT | std::min<size_t>(sequences, 255) << SEQUENCES_SHIFT | bits;
}
