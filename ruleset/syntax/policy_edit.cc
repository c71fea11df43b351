#include "ruleset/syntax/policy_edit.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "ruleset/policy.h"
#include "ruleset/syntax/toml_edit.h"

namespace toolgate::inline ruleset {
namespace {

Value& value_made_at(Value& root, const KeyPath& path) {
  Value* value = &root;
  for (const std::string& key : path) {
    auto child = std::ranges::lower_bound(value->children, key, {}, &Value::key);
    if (child == value->children.end() || child->key != key)
      child = value->children.insert(child, Value{.type = Value::Type::table, .key = key});
    value = &*child;
  }
  return *value;
}

bool have_same_values(const Value& a, const Value& b) {
  return a.type == b.type && a.key == b.key && a.text == b.text && a.integer == b.integer &&
         a.real == b.real && a.boolean == b.boolean &&
         std::ranges::equal(a.children, b.children, have_same_values);
}

Value string_at(const KeyPath& path, std::string_view text) {
  return {.type = Value::Type::string, .key = path.back(), .text = std::string(text)};
}

std::vector<Value>& list_made_at(Value& root, const KeyPath& path) {
  Value& list = value_made_at(root, path);
  if (list.type == Value::Type::string)
    list.children.push_back(string_at(path, std::exchange(list.text, {})));
  list.type = Value::Type::list;
  return list.children;
}

// Each change is made to the text and to the values, and the two must then agree.
struct PolicyDraft {
  const std::string& name;
  std::string text;
  Value root = parse_document(text).value_or(Value());

  bool has(const KeyPath& path, const std::string& pattern) const {
    const Value* list = value_at(root, path);
    if (list == nullptr) return false;
    if (list->type == Value::Type::string) return list->text == pattern;
    return std::ranges::count(list->children, pattern, &Value::text) > 0;
  }

  Result<> remove(const KeyPath& path, const std::string& pattern, Remarks* carried) {
    while (has(path, pattern)) {
      std::vector<Value>& list = list_made_at(root, path);
      const auto found = std::ranges::find(list, pattern, &Value::text);
      const auto index = static_cast<std::size_t>(found - list.begin());
      text = without_toml_string(text, path, index, carried, format(" {}:", toml_string(pattern)));
      list.erase(found);
      TOOLGATE_CHECK(check(path));
    }
    return {};
  }

  Result<> add(const KeyPath& path, const std::vector<RemarkedString>& added, Indent indent) {
    for (const RemarkedString& one : added)
      list_made_at(root, path).push_back(string_at(path, one.text));
    text = with_toml_strings(text, path, added, indent);
    return check(path);
  }

  Result<> check(const KeyPath& path) const {
    if (const auto read = parse_document(text); read && have_same_values(*read, root)) return {};
    return fail("{}: {} cannot be changed as the file is laid out; edit it by hand", name,
                dotted_key(path));
  }

  Result<std::string> finish() const {
    if (const auto parsed = parse_policy(name, text); !parsed)
      return fail("the change would break the policy: {}", parsed.error().message);
    return text;
  }
};

KeyPath key_in_section(const PolicySection& section, std::string_view key) {
  KeyPath path;
  if (!section.agent.empty()) path = {"agents", section.agent};
  path.emplace_back(section_of(section.kind));
  path.emplace_back(key);
  return path;
}

}  // namespace

const Value* value_at(const Value& root, const KeyPath& path) {
  const Value* value = &root;
  for (const std::string& key : path) {
    const auto child = std::ranges::find(value->children, key, &Value::key);
    if (child == value->children.end()) return nullptr;
    value = &*child;
  }
  return value;
}

Result<std::string> with_pattern(const std::string& name, std::string text,
                                 const PolicySection& section, const std::string& pattern,
                                 std::optional<Verdict> verdict) {
  TOOLGATE_CHECK(parse_policy(name, text));
  PolicyDraft draft{name, std::move(text)};
  const auto key_of = [&](Verdict list) { return key_in_section(section, name_of(list)); };
  Remarks remarks;
  Remarks* carried = verdict && !draft.has(key_of(*verdict), pattern) ? &remarks : nullptr;
  for (const Verdict list : {Verdict::allow, Verdict::ask, Verdict::deny}) {
    if (list != verdict) TOOLGATE_CHECK(draft.remove(key_of(list), pattern, carried));
  }
  if (verdict) {
    // In its own list, an exception would cancel it.
    TOOLGATE_CHECK(draft.remove(key_of(*verdict), "!" + pattern, nullptr));
    if (carried)
      TOOLGATE_CHECK(draft.add(key_of(*verdict), {{pattern, remarks}}, Indent::as_neighbours));
  }
  return draft.finish();
}

Result<std::string> with_default(const std::string& name, std::string text,
                                 const PolicySection& section, Verdict verdict) {
  TOOLGATE_CHECK(parse_policy(name, text));
  PolicyDraft draft{name, std::move(text)};
  const KeyPath path = key_in_section(section, "default");
  value_made_at(draft.root, path) = string_at(path, name_of(verdict));
  draft.text = with_toml_value(draft.text, path, toml_string(name_of(verdict)));
  TOOLGATE_CHECK(draft.check(path));
  return draft.finish();
}

Result<std::string> with_longer_lists(const std::string& name, std::string text,
                                      const std::vector<ListAddition>& additions) {
  TOOLGATE_CHECK(parse_policy(name, text));
  PolicyDraft draft{name, std::move(text)};
  const auto remarked = [](const NewElement& element) {
    return RemarkedString{element.pattern, {.beside = "  # " + visible(element.comment)}};
  };
  for (const auto& [path, elements] : additions)
    TOOLGATE_CHECK(draft.add(path, mapped(elements, remarked), Indent::two_spaces));
  return std::move(draft.text);
}

}  // namespace toolgate::inline ruleset
