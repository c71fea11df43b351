// While git holds a repository's index lock, its changes to files that ask are kept as drafts. So
// one prompt can show all of them with their new text, before git lets go of the lock.
#pragma once

#include <functional>
#include <map>

#include "sandbox/supervisor/change_judge.h"
#include "sandbox/supervisor/change_keeper.h"
#include "sandbox/supervisor/places.h"

namespace toolgate::sandbox {

// What outlasts one checkout, since a rebase makes many.
struct CheckoutMemory {
  Cleared accepted;  // The texts that each file had, or was allowed to have.
  // How git's index describes a draft, and how it should describe the file that was made of it.
  std::map<std::string, std::string> stamps;
  pid_t stamped_by = 0;
};

class Checkout {
 public:
  // All of these must outlive it.
  Checkout(pid_t holder, PlaceFinder& places, ChangeJudge& judge, CheckoutMemory& memory);

  pid_t holder() const { return holder_; }
  bool is_empty() const { return drafts_.empty() && folders_.empty(); }
  bool is_full() const;
  bool has(const std::string& path) const {
    return drafts_.contains(path) || folders_.contains(path);
  }
  bool has_below(const std::string& folder) const;
  bool has_removed(const std::string& path) const;

  // git takes each of these for done.
  void put_off_removal(const std::string& path) { drafts_[path] = {}; }
  void put_off_folder(const std::string& path) { folders_.insert(path); }
  Tried<Fd> draft(const std::string& path, mode_t mode);
  void forget(const std::string& path) { drafts_.erase(path); }

  // Ends the drafts, and gives what has to be answered first.
  Objections close();
  bool is_closed() const { return is_closed_; }
  struct Settled {
    bool is_whole = true;  // Nothing was refused.
    int error = 0;         // Of a change that failed.
  };
  // Makes the changes that were cleared or need not be. The others' files stay as they were.
  Settled settle(const Cleared& cleared, const std::function<void(const std::string&, Fate)>& keep);
  // git has noted the times of the drafts, and would take the files for modified.
  void correct_index(Place& lock) const;

 private:
  struct Draft {
    Fd file;  // With none, the path is removed.
    mode_t mode = 0;
    std::optional<std::string> text;
    std::vector<std::string> keys;  // Of its objections.
  };

  Objections objections_to(const std::string& path, const Draft& draft);
  bool is_copy_of_policy(const std::string& path, const Draft& draft);
  int apply(const std::string& path, const Draft& draft);

  pid_t holder_;
  PlaceFinder& places_;
  ChangeJudge& judge_;
  CheckoutMemory& memory_;
  std::map<std::string, Draft> drafts_;
  std::set<std::string, std::greater<>> folders_;  // The deepest first.
  bool is_closed_ = false;
};

}  // namespace toolgate::sandbox
