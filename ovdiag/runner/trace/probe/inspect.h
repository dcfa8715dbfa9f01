// Asks the program's own OpenVINO about its objects, without OpenVINO's headers.
// Each answer is lines of "key<tab>value". What cannot be read is left out.
#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "library.h"
#include "route.h"

using Callback = std::function<void(std::exception_ptr)>;

std::string line(const std::string &key, std::string value);
std::string describe_loading(void *library, const Loading &loading, const Handle &model);
std::string describe_property(void *library, const Handle &model, const std::string &name);
// A port may have several names. It returns `preferred` if that is among them.
std::string name_of(void *library, const Port &port, const std::string &preferred = "");
// Returns such as "f32". It takes an ov::element::Type.
std::string type_name(void *library, const void *type);
std::string describe_model(void *library, const Handle &model);
// The device that it runs on now. Under AUTO, that has the settings.
std::string describe_device(void *library, const Handle &model);
// Returns the rank and then the sizes of each input. It is cheap enough for every call.
std::vector<size_t> fed_sizes(void *library, const Handle &model, void *request);
std::string describe_sizes(const std::vector<size_t> &sizes);
std::string describe_tensors(void *library, const Handle &model, void *request);
// The size of all outputs of a finished call, and the shape of the largest.
std::string describe_outputs(void *library, const Handle &model, const void *request);
// Returns the calling frames, the nearest first.
std::string describe_stack();
bool save_model(void *library, const void *model, const std::string &path);
void set_callback(void *library, void *request, Callback callback);
