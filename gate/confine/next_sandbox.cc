#include "gate/confine/next_sandbox.h"

#include "base/async/workers.h"

namespace toolgate::gate {
namespace {

// The last command's reply goes first, and a gate that was started for one call has ended by then.
constexpr std::chrono::milliseconds pause_before_spare{25};
constexpr std::chrono::minutes life_of_spare{5};
constexpr std::chrono::milliseconds patience_with_spare{20};

}  // namespace

void NextSandbox::prepare(Guess guess) {
  drop();
  keeping_.start(keep_one(std::move(guess)));
}

// The new plan also takes the walk over what the last command has changed.
Task<> NextSandbox::keep_one(Guess guess) {
  co_await sleep_for(pause_before_spare);
  guess.surveyor->take_events();
  const auto planning = guess.surveyor->replan(guess.rules, guess.request);
  const Result<Planned> planned = co_await planning;
  if (!planned) co_return;
  const sandbox::Plan& plan = planned->plan;
  const sandbox::Launch like{.plan = &plan,
                             .network = guess.network,
                             .processes = plan.shares_processes ? guess.processes : -1};
  spare_ = sandbox::Spare::start(like).value_or(nullptr);
  // After a fork, each page is copied when it is first written. So those that planning writes are
  // copied now, and not while a command waits.
  const auto warming = guess.surveyor->replan(guess.rules, std::move(guess.request));
  std::ignore = co_await warming;
  co_await sleep_for(life_of_spare);
  end_spare();
}

Task<> NextSandbox::settle() {
  if (!spare_) co_return keeping_.cancel_all();
  if (!spare_->is_built()) co_await within(patience_with_spare, wait_for(spare_->built()));
}

std::unique_ptr<sandbox::Spare> NextSandbox::take(const sandbox::Launch& launch) {
  std::unique_ptr<sandbox::Spare> taken;
  if (spare_ && spare_->fits(launch)) taken = std::move(spare_);
  drop();
  return taken;
}

void NextSandbox::drop() {
  keeping_.cancel_all();
  end_spare();
}

void NextSandbox::end_spare() {
  if (spare_) start_chore(Chore::reaping, std::exchange(spare_, nullptr)->abandon());
}

}  // namespace toolgate::gate
