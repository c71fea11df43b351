// A copy of an agent's login file in its private home, for as long as a run lasts. Renewing a token
// spends the old one, so new tokens go both ways. Nothing else comes out: opencode's file can name
// a configuration to fetch and run.
#pragma once

#include <memory>
#include <string>

#include "base/async/task.h"
#include "base/json.h"
#include "gate/confine/private_home.h"

namespace toolgate::agents {

inline constexpr std::size_t max_login_bytes = std::size_t{1} << 20U;

class LentLogin {
 public:
  // `original` is resolved. With none, an earlier run's copy is only removed.
  static Result<std::unique_ptr<LentLogin>> lend(std::string original,
                                                 const std::string& private_home,
                                                 std::string_view name);
  LentLogin(std::string original, gate::HomeEntry copy, Fd lock);
  LentLogin(const LentLogin&) = delete;
  LentLogin& operator=(const LentLogin&) = delete;
  ~LentLogin();

 private:
  void copy_in(std::string text);
  void exchange();
  Task<> follow();

  std::string original_;
  gate::HomeEntry copy_;
  Fd lock_;  // Shared by the runs that use the copy.
  std::string outside_;
  std::string inside_;
  TaskSet tasks_;
};

}  // namespace toolgate::agents
