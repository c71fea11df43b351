#include "sandbox/supervisor/session_sockets.h"

#include <algorithm>

#include "base/net/port_listeners.h"

namespace toolgate::sandbox {
namespace {

constexpr std::size_t most_sockets = 4096;

}  // namespace

void SessionSockets::add(const struct statx& file, const void* maker) {
  const std::scoped_lock lock(mutex_);
  if (makers_.size() == most_sockets) makers_.erase(makers_.begin());
  makers_[key_of(file)] = maker;
}

bool SessionSockets::is_of_another(const struct statx& file, const void* asker) const {
  const std::scoped_lock lock(mutex_);
  const auto found = makers_.find(key_of(file));
  return found != makers_.end() && found->second != asker;
}

bool SessionSockets::has_files() const {
  const std::scoped_lock lock(mutex_);
  return !makers_.empty();
}

void SessionSockets::add_listener(std::uint64_t inode) {
  const std::scoped_lock lock(mutex_);
  if (!listeners_.empty() && listeners_.size() % most_sockets == 0) {
    const auto living = listeners_on(0).value_or(std::vector<std::uint32_t>());
    std::erase_if(listeners_, [&](auto each) { return std::ranges::count(living, each) == 0; });
  }
  listeners_.insert(inode);
}

bool SessionSockets::has_listener(std::uint64_t inode) const {
  const std::scoped_lock lock(mutex_);
  return listeners_.contains(inode);
}

}  // namespace toolgate::sandbox
