// What tells one call of a tool from another, in a line for a list or a title.
#pragma once

#include <string>

#include "base/json.h"

namespace toolgate::gate {

struct CallSubject {
  std::string text;  // Safe to show. It may be cut, so it never stands in for the prompt.
  bool is_command = false;
};

// The command line, or else the files and hosts, or else the arguments. Takes them as a prompt or a
// record has them.
CallSubject subject_of_call(Json arguments, Json effects, const std::string& project);

}  // namespace toolgate::gate
