#include "gate/servers/restarts.h"

#include <algorithm>

namespace toolgate::gate {
namespace {

constexpr Duration first_pause = std::chrono::milliseconds(100);
constexpr Duration short_pause = std::chrono::seconds(3);
constexpr Duration longest_pause = std::chrono::minutes(1);
// After this its earlier crashes are forgotten.
constexpr Duration steady_run = std::chrono::seconds(30);

}  // namespace

std::optional<Duration> Restarts::observe(const Upstream& server, const ServerSettings& settings,
                                          bool was_probed) {
  using enum Upstream::Fate;
  has_run_ = has_run_ || server.ready_since();
  if (server.state() == Upstream::State::ready) trouble_.clear();
  if (server.state() != Upstream::State::down || is_restart_due_) return std::nullopt;

  // Some servers exit on any first request but `initialize`.
  const bool choked = !has_run_ && server.fate() > not_started && was_probed &&
                      std::exchange(takes_discovery_, false);
  // A program that never started will not do so by being tried again.
  if (!has_run_ && !choked && (!settings.is_remote() || server.fate() == not_launched)) {
    trouble_ = format("{}\nIt starts again when its settings ({}) change, or the gate restarts.",
                      server.problem(), settings.declared_at);
    return std::nullopt;
  }

  const auto now = std::chrono::steady_clock::now();
  if (now - server.ready_since().value_or(now) > steady_run) failures_ = 0;
  const Duration pause = std::min(first_pause * (1 << std::min(failures_++, 16)), longest_pause);
  is_restart_due_ = true;
  if (!server.ready_since()) failed_at_ = now;
  is_back_soon_ = (has_run_ || choked) && server.fate() != not_started && pause < short_pause;
  if (!is_back_soon_)
    trouble_ = server.problem() + "\nThe gate keeps trying it, at least once a minute.";
  if (server.ready_since() && server.fate() == ended_unseen) {
    note_ = format("toolgate: before this call, {}\nThe gate {} it.", server.problem(),
                   settings.is_remote() ? "has reconnected to" : "restarted");
  }
  return pause;
}

bool Restarts::may_be_back() const {
  return is_restart_due_ && !is_back_soon_ &&
         std::chrono::steady_clock::now() - failed_at_ > first_pause;
}

}  // namespace toolgate::gate
