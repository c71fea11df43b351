// Judges each change that a program asks for, and makes it on the program's behalf. opening.cc has
// the acts on a file's content, and naming.cc those on names.
#pragma once

#include <map>

#include "sandbox/supervisor/change_keeper.h"
#include "sandbox/supervisor/checkout.h"
#include "sandbox/supervisor/funnel.h"
#include "sandbox/supervisor/made_files.h"
#include "sandbox/supervisor/outcome.h"
#include "sandbox/supervisor/stand_in_files.h"

namespace toolgate::sandbox {

class FileActs {
 public:
  using Tell = std::function<void(std::string)>;

  // On the supervisor's thread. All of these must outlive it, and there may be no keeper.
  FileActs(const Plan& plan, Paused& paused, PlaceFinder& places, ChangeJudge& judge,
           ChangeKeeper* keeper, Tell tell);

  // `cleared` are the objections to it that have been answered.
  Outcome perform(const Act& act, const Cleared& cleared);
  // Only the kernel can start a program, and Landlock has no rule for a new one beside a closed
  // path.
  void tell_if_too_new_to_run(const Operand& program);
  Funnels& funnels() { return funnels_; }
  StandInFiles& stand_ins() { return stand_ins_; }

 private:
  // A file whose text was judged, and which is replaced by a copy of that text.
  struct Judged {
    Place place;
    std::string text;
  };

  Outcome open(const Act& act);
  Outcome open_for_reading(const Act& act);
  Outcome open_named(const Act& act, Place place, Zone zone);
  Objections objections_to_opening(const Act& act, const Place& place);
  Outcome open_in_place(const Act& act, Place place, Zone zone);
  std::optional<Outcome> open_as_draft(const Act& act, const Place& place, const Objections& found);
  Outcome open_masked(const Act& act, const Place& mask);
  Outcome change_content(const Act& act);

  Outcome make(const Act& act);
  Outcome bind(const Act& act);
  bool is_of_hidden_worktree(const Place& place);
  bool can_leave_last(const Place& place, const Objections& found);
  void remove_last_of(const Place& folder);
  Outcome remove(const Act& act);
  Outcome remove_judged(const Act& act, const Place& place, Zone zone, bool is_masked);
  Outcome link(const Act& act);
  Outcome rename(const Act& act);
  int reach_behind_masks(Place& from, Place& to) const;
  Outcome rename_judged(const Act& act, Place& from, Place& to);
  std::optional<Outcome> keep_for_move(const Act& act, const Place& from, const Place& to,
                                       Zone zone);
  Outcome move(const Act& act, Place& from, Place& to, std::vector<Judged>& texts, bool stays_made);
  int judge_move(const Place& from, const Place& to, Objections& found, std::vector<Judged>& texts);
  int judge_moved_contents(const Place& from, const std::string& to, Objections& found,
                           std::vector<Judged>& texts);
  void judge_arrival(const Place& from, const Place& to, Objections& found,
                     std::vector<Judged>& texts);

  bool is_made(const Place& place) const;
  Entry entry_at(const Place& place) const;
  Entry entry_at(const Place& place, FileKind kind) const;
  // Nothing if the act may be done. `failure` is the error that it would end in anyway.
  std::optional<Outcome> stop_for(Objections found, Zone zone, int failure = 0) const;
  // The last word before a change. With an `arrival`, the path moves there with all that it holds.
  std::optional<Outcome> keep(const Place& place, Zone zone, Fate fate,
                              const Place* arrival = nullptr);
  // For a change that was agreed to already, and can no longer wait.
  void keep_anyway(const std::string& path, Fate fate);
  Outcome stop_at_fence(Objections found) const;
  bool is_judged(const Place& place, Zone zone) const;
  bool is_mask(const Place& place) const;
  bool would_miss_home(const Operand& named, const Place& place, Zone zone);
  bool would_lose_secrets(const Place& mask) const;
  bool would_lose_secrets(const std::string& path, const std::string& text) const;
  mode_t mode_for_new(std::uint64_t wanted);

  Checkout* own_checkout();
  std::optional<Outcome> conclude(Checkout& checkout);
  // Before another act on a path that has a draft, and before the lock goes.
  std::optional<Outcome> conclude_for(Place& place);

  const Plan& plan_;
  Paused& paused_;
  PlaceFinder& places_;
  ChangeJudge& judge_;
  ChangeKeeper* keeper_;
  Tell tell_;
  const Cleared* cleared_ = nullptr;
  bool has_own_umask_;
  mode_t umask_ = ~mode_t{0};
  MadeFiles made_;
  Funnels funnels_;
  StandInFiles stand_ins_{plan_, places_};
  CheckoutMemory checkout_memory_;
  std::map<std::string, Checkout> checkouts_;        // By the path of the lock.
  std::map<std::string, std::string> leaving_last_;  // A file's name, by its folder.
};

// The error of a system call that has just returned this, or 0.
inline int error_of(long result) {
  return result < 0 ? errno : 0;
}

}  // namespace toolgate::sandbox
