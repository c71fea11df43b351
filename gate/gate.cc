#include "gate/gate.h"

#include "base/async/workers.h"
#include "gate/broker_credentials.h"
#include "sandbox/access/essentials.h"

namespace toolgate::gate {

Gate::Gate(std::unique_ptr<state::LivePolicy> policy, const std::optional<state::Stores>& stores,
           Clock clock)
    : upkeep_(std::make_shared<Upkeep>(std::move(policy), stores, [this] { announce(); })),
      workspace_(files().workspace()),
      clock_(std::move(clock)) {
  secrets_.learn_from(own_environment());
  learn_credentials();
}

Gate::Gate(Gate& common, Person person, std::string page_url)
    : upkeep_(common.upkeep_),
      workspace_(common.workspace_),
      page_url_(std::move(page_url)),
      clock_(common.clock_),
      secrets_(common.secrets_),
      common_changes_(common.on_change([this] { announce(); })) {
  workspace_.options.person = std::move(person);
}

// So a chore may use the workspace and the stores.
Gate::~Gate() {
  finish_chores();
}

const std::shared_ptr<const Policy>& Gate::policy() const {
  const std::shared_ptr<const Policy>& common = files().loaded();
  if (!common_changes_) return common;
  if (common_policy_ != common) {
    common_policy_ = common;
    persons_policy_ = upkeep_->files().loaded_for(person());
  }
  return persons_policy_;
}

void Gate::reread_own() {
  ++own_changes_;
  announce();
}

Subscription Gate::on_change(std::function<void()> handler) {
  if (subscribers_.size() == subscribers_.capacity())
    std::erase_if(subscribers_, [](const auto& subscriber) { return subscriber.expired(); });
  auto subscription = std::make_shared<const std::function<void()>>(std::move(handler));
  subscribers_.emplace_back(subscription);
  return subscription;
}

void Gate::announce() {
  learn_credentials();
  for (const auto& subscriber : std::vector(subscribers_)) {
    if (const Subscription handler = subscriber.lock()) (*handler)();
  }
}

void Gate::learn_credentials() {
  const Policy& common = *files().loaded();
  if (const auto& passed = common.settings().sandbox.env; !passed.empty())
    secrets_.learn_from(sandbox::allowed_environment(own_environment(), passed),
                        home_of_server(""));
  for (const sandbox::ResolvedCredential& credential : resolve_credentials(common))
    for (const std::string& secret : credential.secrets)
      secrets_.learn(secret, credential.host.text());
}

}  // namespace toolgate::gate
