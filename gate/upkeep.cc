#include "gate/upkeep.h"

#include "base/async/workers.h"
#include "base/os/files.h"

namespace toolgate::gate {

Upkeep::Upkeep(std::unique_ptr<state::LivePolicy> policy,
               const std::optional<state::Stores>& stores, std::function<void()> on_change)
    : files_(std::move(policy)),
      stores_(stores ? *stores : workspace().store.all()),
      announce_(std::move(on_change)) {}

void Upkeep::follow() {
  if (watcher_) return;
  watcher_ = std::make_unique<FileWatcher>();
  watcher_->watch(files_->watched_paths());
  const std::shared_ptr<const Policy> before = policy();
  adopt(read_store());
  if (policy() != before) announce_();
  following_.start(follow_files());
  following_.start(follow_packages());
}

Task<> Upkeep::catch_up() {
  take_changes();
  for (const std::uint64_t wanted = commits_seen_; commits_read_ < wanted;)
    co_await store_was_read_.changed();
}

void Upkeep::take_changes() {
  const std::vector<FolderEvent> changes =
      watcher_ ? watcher_->take_changes() : std::vector<FolderEvent>();
  if (changes.empty()) return;
  const state::Store& store = workspace().store;
  const std::string marker = store.commit_marker();
  bool touches_files = false;
  for (const FolderEvent& change : changes) {
    // While the marker is there, a reader would only wait for the writer.
    if (change.path == marker && change.was_deleted) ++commits_seen_;
    touches_files = touches_files || change.path != marker;
  }
  if (touches_files) {
    // The state folder may be new, or events were lost, and then a commit went unseen.
    watcher_->watch(files_->watched_paths());
    if (store.stamp() != store_stamp_ && !path_exists(marker) && store_problem_.empty())
      ++commits_seen_;
  }
  if (commits_read_ < commits_seen_) {
    if (rereading_.empty()) rereading_.start(reread_store());
  } else if (touches_files) {
    files_->reload(files_->copies());
    announce_();
  }
}

void Upkeep::look_for_worktrees() {
  if (!watcher_ || !files_->has_other_worktrees()) return;
  const std::shared_ptr<const Policy> before = policy();
  files_->reload(files_->copies());
  if (policy() != before) announce_();
}

std::vector<std::string> Upkeep::notices() const {
  std::vector<std::string> all = files_->notices();
  if (!store_problem_.empty())
    all.push_back(store_problem_ + "\nWhat was last read from it stays in force until then.");
  return all;
}

void Upkeep::stop_waiting() {
  has_stopped_waiting_ = true;
  waiting_stopped_.notify();
}

Task<> Upkeep::until_waiting_stops() {
  if (!has_stopped_waiting_) co_await waiting_stopped_.changed();
}

void Upkeep::reread() {
  ++commits_seen_;
  if (rereading_.empty()) rereading_.start(reread_store());
}

Result<Upkeep::Stored> Upkeep::read_store() const {
  std::string stamp = workspace().store.stamp();
  auto trusted = state::trusted_copies(workspace(), stores_.trust);
  TOOLGATE_CHECK(trusted);
  auto pins = stores_.pins.pins(workspace().project.key);
  TOOLGATE_CHECK(pins);
  return Stored{std::move(*trusted), std::move(*pins), std::move(stamp)};
}

// If the store cannot be read, the files are still followed, under the copies that were last read.
void Upkeep::adopt(Result<Stored> stored) {
  store_problem_ = stored ? "" : stored.error().message;
  if (stored) {
    pins_ = std::move(stored->pins);
    store_stamp_ = std::move(stored->stamp);
  } else {
    if (store_version_ == 0) pins_ = std::unexpected(stored.error());
    if (retrying_.empty()) retrying_.start(retry_store());
  }
  ++store_version_;
  watcher_->watch(files_->watched_paths());
  files_->reload(stored ? std::move(stored->trusted) : state::TrustedCopies(files_->copies()));
}

// The files wait for it, since an editor trusts a text just before it saves that.
Task<> Upkeep::reread_store() {
  while (commits_read_ < commits_seen_) {
    const std::uint64_t commits = commits_seen_;
    const auto reading = off_loop(Chore::store, [this] { return read_store(); });
    adopt(co_await reading);
    commits_read_ = commits;
    announce_();
    store_was_read_.notify();
  }
}

// No call waits for this.
Task<> Upkeep::retry_store() {
  while (!store_problem_.empty()) {
    co_await sleep_for(std::chrono::seconds(1));
    const auto reading = off_loop(Chore::store, [this] { return read_store(); });
    Result<Stored> stored = co_await reading;
    if (!stored) continue;
    adopt(std::move(stored));
    announce_();
  }
}

Task<> Upkeep::follow_files() {
  while (true) {
    co_await watcher_->activity();
    take_changes();
  }
}

// A package's file is watched from when it is first found, and may have changed by then.
Task<> Upkeep::follow_packages() {
  while (true) {
    co_await files_->package_found();
    const std::shared_ptr<const Policy> before = policy();
    watcher_->watch(files_->watched_paths());
    files_->reload(files_->copies());
    if (policy() != before) announce_();
  }
}

}  // namespace toolgate::gate
