// The gate of each person who has called, or opened the page.
#pragma once

#include <map>

#include "gate/gate.h"

namespace toolgate::team {

// None is ever dropped, since work on other threads may use it. Each takes a few kilobytes.
class PeoplesGates {
 public:
  // `page_url` is empty if nobody has a name.
  PeoplesGates(gate::Gate& common, std::string page_url)
      : common_(common), page_url_(std::move(page_url)) {}

  gate::Gate& common() { return common_; }
  const std::string& page_url() const { return page_url_; }

  gate::Gate& of(const Person& person) {
    if (person.name.empty()) return common_;
    return gates_[person.name].try_emplace(person.groups, common_, person, page_url_).first->second;
  }

  // With no name, for everybody: a login may be one that all share.
  void reread_store_for(std::string_view name) {
    if (name.empty()) common_.reread_store();
    const auto found = gates_.find(name);
    if (found == gates_.end()) return;
    for (auto& [groups, gate] : found->second) gate.reread_own();
  }

 private:
  gate::Gate& common_;
  std::string page_url_;
  std::map<std::string, std::map<std::vector<std::string>, gate::Gate>, std::less<>> gates_;
};

}  // namespace toolgate::team
