// The references that a push asks to change, read from the start of what git sends.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace toolgate::sandbox {

struct RefUpdate {
  std::string before;  // Each is an object's id, or empty where there is none.
  std::string after;
  std::string name;
};

class PushReader {
 public:
  // Takes the next bytes, until `is_done`. What git and its servers might read differently is an
  // error.
  Result<> feed(std::string_view bytes);

  bool is_done() const { return is_done_; }
  const std::vector<RefUpdate>& updates() const { return updates_; }

 private:
  Result<> take_line(std::string_view line);

  std::string unread_;
  std::size_t total_ = 0;
  bool is_done_ = false;
  std::vector<RefUpdate> updates_;
};

}  // namespace toolgate::sandbox
