// Runs a function when its scope ends, also when that scope is a coroutine being cancelled.
#pragma once

#include <utility>

namespace toolgate::inline base {

template <typename Function>
class ScopeExit {
 public:
  explicit ScopeExit(Function function) : function_(std::move(function)) {}
  ScopeExit(const ScopeExit&) = delete;
  ScopeExit& operator=(const ScopeExit&) = delete;
  ~ScopeExit() { function_(); }

 private:
  Function function_;
};

}  // namespace toolgate::inline base
