#include "gate/gate.h"

#include "base/async/workers.h"
#include "base/os/files.h"
#include "gate/broker_credentials.h"

namespace toolgate::gate {

Gate::Gate(std::unique_ptr<state::LivePolicy> policy, const std::optional<state::Stores>& stores,
           Clock clock)
    : files_(std::move(policy)),
      stores_(stores ? *stores : workspace().store.all()),
      clock_(std::move(clock)) {
  secrets_.learn_from(own_environment());
  learn_credentials();
}

// So a chore may use the workspace and the stores.
Gate::~Gate() {
  finish_chores();
}

void Gate::follow() {
  if (watcher_) return;
  watcher_ = std::make_unique<FileWatcher>();
  watcher_->watch({workspace().store.commit_marker()});
  stored_ = read_store();
  store_version_ = ++wanted_store_version_;
  const std::shared_ptr<const Policy> before = policy();
  reload();
  if (policy() != before) announce();
  following_.start(follow_files());
  following_.start(follow_packages());
}

Task<> Gate::catch_up() {
  take_changes();
  for (const std::uint64_t wanted = wanted_store_version_; store_version_ < wanted;)
    co_await store_was_read_.changed();
}

void Gate::take_changes() {
  const std::vector<FolderEvent> changes =
      watcher_ ? watcher_->take_changes() : std::vector<FolderEvent>();
  if (changes.empty()) return;
  const std::string marker = workspace().store.commit_marker();
  bool touches_files = false;
  for (const FolderEvent& change : changes) {
    // While the marker is there, a reader would only wait for the writer.
    const bool is_commit =
        change.path == marker
            ? change.was_deleted
            : change.path.empty() || is_within(marker, change.path) || !stored_.trusted;
    if (is_commit) ++wanted_store_version_;
    touches_files = touches_files || change.path != marker;
  }
  if (store_version_ < wanted_store_version_) {
    if (rereading_.empty()) rereading_.start(reread_store());
  } else if (touches_files) {
    reload();
    announce();
  }
}

Subscription Gate::on_change(std::function<void()> handler) {
  if (subscribers_.size() == subscribers_.capacity())
    std::erase_if(subscribers_, [](const auto& subscriber) { return subscriber.expired(); });
  auto subscription = std::make_shared<const std::function<void()>>(std::move(handler));
  subscribers_.emplace_back(subscription);
  return subscription;
}

Gate::Stored Gate::read_store() const {
  return {trusted_copies(workspace(), stores_.trust), stores_.pins.pins(workspace().project.key)};
}

// The files wait for it, since an editor trusts a text just before it saves that.
Task<> Gate::reread_store() {
  while (store_version_ < wanted_store_version_) {
    const std::uint64_t version = wanted_store_version_;
    // The state folder may be new, and a commit during the read must be seen.
    watcher_->watch(files_->watched_paths());
    const auto reading = off_loop(Chore::store, [this] { return read_store(); });
    stored_ = co_await reading;
    store_version_ = version;
    reload();
    announce();
    store_was_read_.notify();
  }
}

void Gate::reload() {
  watcher_->watch(files_->watched_paths());
  files_->reload(stored_.trusted);
}

void Gate::announce() {
  learn_credentials();
  for (const auto& subscriber : std::vector(subscribers_)) {
    if (const Subscription handler = subscriber.lock()) (*handler)();
  }
}

void Gate::learn_credentials() {
  for (const sandbox::ResolvedCredential& credential : resolve_credentials(*policy()))
    for (const std::string& secret : credential.secrets) secrets_.learn(secret);
}

Task<> Gate::follow_files() {
  while (true) {
    co_await watcher_->activity();
    take_changes();
  }
}

// A package's file is watched from when it is first found, and may have changed by then.
Task<> Gate::follow_packages() {
  while (true) {
    co_await files_->package_found();
    const std::shared_ptr<const Policy> before = policy();
    reload();
    if (policy() != before) announce();
  }
}

}  // namespace toolgate::gate
