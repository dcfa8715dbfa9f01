// Tells a language model's prompts from its single tokens, by the sizes of a call's inputs.
#pragma once

#include <cstdint>
#include <optional>

#include "library.h"

// The places of the inputs that tell. One that the model lacks is -1.
struct TokenInputs {
    int tokens = -1, mask = -1, context = -1, sequences = -1;
};

// A call's amount holds two bits, its sequences, and the tokens of each. generation.py reads it.
// The bits say that it goes on with the last call's text, and that no input tells its length.
enum TokenBits : uint32_t { GOES_ON = 1, NO_LENGTH = 2, SEQUENCES_SHIFT = 2, TOKENS_SHIFT = 10 };

// Returns nothing unless the model takes tokens and keeps what came before them.
std::optional<TokenInputs> token_inputs(void *library, const Handle &model);

// `known_tokens` is the length of the request's text before this call, and then after it.
uint32_t read_tokens(void *library, const TokenInputs &inputs, void *request, size_t &known_tokens);
