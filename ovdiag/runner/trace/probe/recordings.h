// A sample of the tensors that the program sends, and what a compiled model answers to it.
// records/recording.py knows the names of the files.
#pragma once

#include <memory>
#include <string>

#include "library.h"

class Recording;

// Returns null unless ovdiag wants inputs, and no other process records this model.
std::shared_ptr<Recording> recording_for(const std::string &key);
// Takes each call. Returns whether it spent time on this one.
bool record_call(Recording &recording, void *library, const Handle &model, void *request);
// Runs the model on its recorded inputs, if ovdiag wants its answers and has none yet.
void answer_recorded(void *library, const Handle &model, const std::string &key);
