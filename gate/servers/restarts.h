// Decides whether and when a server that is down starts again, and what the user is told of it.
#pragma once

#include <optional>
#include <string>

#include "gate/servers/upstream.h"
#include "ruleset/settings.h"

namespace toolgate::gate {

class Restarts {
 public:
  // After each change of the server's state. Returns the pause before its restart, once.
  // `was_probed` says that its first request was `server/discover`.
  std::optional<Duration> observe(const Upstream& server, const ServerSettings& settings,
                                  bool was_probed);
  void relaunched() { is_restart_due_ = is_back_soon_ = false; }

  bool has_failed() const { return failures_ > 0; }
  bool takes_discovery() const { return takes_discovery_; }
  // So soon that a call had better wait than fail.
  bool is_back_soon() const { return is_back_soon_; }
  // It waits out a longer pause, and was not tried just now, so a call is worth another try.
  bool may_be_back() const;
  // Why it is down for longer than that, or empty. It stays while the server is tried again.
  const std::string& trouble() const { return trouble_; }
  // About a restart that no call has told of.
  std::string take_note() { return std::exchange(note_, {}); }

 private:
  bool has_run_ = false;
  bool takes_discovery_ = true;
  bool is_restart_due_ = false;
  bool is_back_soon_ = false;
  int failures_ = 0;                                 // In a row.
  std::chrono::steady_clock::time_point failed_at_;  // When it last failed to start.
  std::string trouble_;
  std::string note_;
};

}  // namespace toolgate::gate
