// What in a call's arguments says where it goes, or what it hits.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/json.h"

namespace toolgate::gate {

struct Target {
  enum class Kind : std::uint8_t {
    name,    // The first of its words that is known says where it came from.
    phrase,  // Its words, in order.
  };

  Kind kind = Kind::name;
  std::vector<std::string> words;
  std::string shown;  // As the call has it, if that is short.
};

// Addresses, links and accounts anywhere; and each short value that is no date, amount or option.
std::vector<Target> targets_in(Json arguments);

}  // namespace toolgate::gate
