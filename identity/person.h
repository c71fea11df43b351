// Who calls through a team's gateway, as its OpenID provider says.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace toolgate::inline identity {

inline constexpr std::string_view user_prefix = "user:";
inline constexpr std::string_view group_prefix = "group:";

// Each is "user:NAME" or "group:NAME".
using People = std::vector<std::string>;

struct Person {
  std::string name;  // Empty where the gate does not know who calls.
  std::vector<std::string> groups;

  bool is_in(std::string_view group) const { return std::ranges::count(groups, group) > 0; }

  bool is_among(const People& people) const {
    return std::ranges::any_of(people, [this](std::string_view one) {
      return one.starts_with(group_prefix) ? is_in(one.substr(group_prefix.size()))
                                           : one.substr(user_prefix.size()) == name;
    });
  }

  bool operator==(const Person&) const = default;
};

// Who may answer a prompt in place of its caller: one list for each rule that names any.
using Approvers = std::vector<People>;

inline bool may_answer(const Person& person, std::string_view caller, const Approvers& approvers) {
  if (approvers.empty()) return person.name == caller;
  return person.name != caller && std::ranges::all_of(approvers, [&](const People& people) {
           return person.is_among(people);
         });
}

// "group:oncall or user:ada".
std::string describe_approvers(const Approvers& approvers);

}  // namespace toolgate::inline identity
