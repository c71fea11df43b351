#include "state/stores.h"

#include "base/async/event_loop.h"
#include "base/async/workers.h"

namespace toolgate::state {

std::vector<StoredGrant> grants_in(const std::vector<std::vector<std::string>>& rows) {
  std::vector<StoredGrant> found;
  for (const std::vector<std::string>& row : rows) {
    const auto kind = effect_kind_named(row[3]);
    if (!kind) continue;
    found.push_back({.id = row[0],
                     .created = row[1],
                     .grant = {.kind = *kind,
                               .target = row[4],
                               .includes_below = row[5] == "1",
                               .cause = row[6],
                               .server = row[7],
                               .identity = row[8],
                               .binding = row[9]},
                     .person = row[2]});
  }
  return found;
}

Task<Result<std::shared_ptr<void>>> lock_login(const LoginStore& store, LoginName name) {
  // Longer than the request that its holder may be waiting for.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(45);
  while (std::chrono::steady_clock::now() < deadline) {
    const auto trying =
        off_loop(Chore::files, [&store, name] { return store.try_lock_login(name); });
    auto lock = co_await trying;
    if (!lock || *lock) co_return lock;
    co_await sleep_for(std::chrono::milliseconds(20));
  }
  co_return fail("another toolgate has been changing this login for too long");
}

}  // namespace toolgate::state
