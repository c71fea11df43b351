// Lines such as `toolgate ask delete data/a.db`, by which a model has a person asked about just
// what its command was refused. Each stands for a call that the gate keeps, and starts no program.
#pragma once

#include <deque>
#include <optional>

#include "gate/call/call.h"
#include "gate/confine/closed_paths.h"

namespace toolgate::agents {

struct Ticket {
  std::string line;
  gate::Call call;
  std::string let_out;  // The command that may then run with no sandbox.
};

class Tickets {
 public:
  // Each gives the sentence that offers it, or nothing.
  std::string offer(const gate::Call& refused, const Decision& decision,
                    const std::string& project);
  std::string offer(const gate::Obstacle& obstacle, const std::string& text, const std::string& cwd,
                    const Policy& policy);

  static bool looks_like_one(std::string_view line);
  std::optional<Ticket> find(std::string_view line) const;
  std::size_t offered() const { return offered_; }  // So far.

 private:
  std::string keep(const std::vector<std::string>& words, gate::Call call,
                   std::string let_out = "");

  std::deque<Ticket> tickets_;  // The latest first.
  std::size_t offered_ = 0;
};

}  // namespace toolgate::agents
