// Stores in memory, a clock that only a test moves, and a person who answers when told to.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "base/async/event_loop.h"
#include "gate/call/channel.h"
#include "state/memory/memory_files.h"
#include "state/stores.h"

namespace toolgate::gate {

class FakeClock {
 public:
  Clock clock() {
    return {[this] { return now_; }, std::bind_front(&FakeClock::sleep, this)};
  }

  void advance(Duration time) {
    now_ += time;
    moved_.notify();
  }

 private:
  Task<> sleep(Duration time) {
    for (const auto end = now_ + time; now_ < end;) co_await moved_.changed();
  }

  std::chrono::steady_clock::time_point now_;
  Condition moved_;
};

class FakePerson final : public Channel {
 public:
  Task<std::optional<std::string>> ask(const Question& question) override {
    questions.push_back(question.text);
    while (answers_.empty()) co_await answered_.changed();
    std::string choice = std::move(answers_.front());
    answers_.pop_front();
    co_return choice;
  }

  void answer(std::string choice) {
    answers_.push_back(std::move(choice));
    answered_.notify();
  }

  std::vector<std::string> questions;

 private:
  std::deque<std::string> answers_;
  Condition answered_;
};

class FakeStores final : public state::TrustStore,
                         public state::GrantStore,
                         public state::PinStore,
                         public state::LoginStore {
 public:
  using Text = const std::string&;

  state::Stores all() {
    return {*this,
            *this,
            *this,
            *this,
            memories_,
            [this](const state::TrailOwner&) { return std::make_unique<MemoryTrail>(*this); },
            [](const state::BoardOwner&) { return std::make_unique<NoBoard>(); }};
  }

  Result<std::vector<state::StoredGrant>> grants(const state::GrantOwner&) const override {
    const std::scoped_lock wait(lock);
    if (is_unreadable) return fail("it is locked");
    return stored_grants;
  }
  Result<> add_grants(const state::GrantOwner&, const std::vector<Grant>& added) const override {
    if (is_read_only) return fail("it is read-only");
    for (const Grant& grant : added) stored_grants.push_back({.grant = grant});
    return {};
  }
  Result<std::vector<state::StoredGrant>> all_grants(Text) const override { return stored_grants; }
  Result<> revoke_grants(Text, const std::vector<std::string>&) const override { return {}; }
  Result<state::TrustedCopies> trusted_copies(Text, Text) const override { return {}; }
  Result<> trust(Text, Text, Text, const std::optional<std::string>&) const override { return {}; }
  Result<std::vector<state::Pin>> pins(Text) const override {
    if (is_unreadable) return fail("it is locked");
    return {};
  }
  Result<> save_pins(Text, const std::vector<state::Pin>&, state::IfPinned) const override {
    return {};
  }
  using Login = const state::LoginName&;
  Result<std::string> login(Login) const override { return ""; }
  Result<> save_login(Login, const std::optional<std::string>&) const override { return {}; }
  Result<std::shared_ptr<void>> try_lock_login(Login) const override { return nullptr; }

  mutable std::mutex lock;  // While a test holds it, grants cannot be read.
  mutable std::vector<state::StoredGrant> stored_grants;
  std::atomic<bool> is_unreadable = false;
  bool is_read_only = false;
  bool is_trail_full = false;
  std::vector<std::string> records;

 private:
  state::MemoryFiles memories_{"/nonexistent"};  // No policy of these tests looks back.

  class MemoryTrail final : public state::Trail {
   public:
    explicit MemoryTrail(FakeStores& stores) : stores_(stores) {}

    Result<Slot> begin_call(std::int64_t number) override { return Slot{number}; }
    Result<> add(std::string_view record) override {
      if (!stores_.is_trail_full) stores_.records.emplace_back(record);
      return {};
    }
    Future<Result<>> written() override {
      const Future<Result<>> outcome;
      outcome.resolve(stores_.is_trail_full ? Result<>(fail("the disk is full")) : Result<>());
      return outcome;
    }
    Result<> write_now() override { return {}; }

   private:
    FakeStores& stores_;
  };

  class NoBoard final : public state::PromptBoard {
    Result<std::unique_ptr<state::Posting>> post(state::BoardRequest) override {
      return fail("there is none");
    }
    bool is_attended() const override { return false; }
    void withdraw_needless() override {}
  };
};

}  // namespace toolgate::gate
