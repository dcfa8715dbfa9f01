// Copies of the program's models, for a diagnosis afterwards.
#pragma once

#include <string>

#include "inspect.h"

// Saves the model if copies are wanted and no process has saved this one yet. `known` describes
// where it came from and how it was compiled. Returns the line that names the copy, or nothing.
std::string copy_once(void *library, const Loading &loading, const Handle &compiled, const std::string &known);
