#include "gate/toolbox/pins.h"

#include <algorithm>

#include "base/async/workers.h"
#include "base/diff.h"
#include "base/digest.h"
#include "base/log.h"
#include "base/text.h"

namespace toolgate::gate {
namespace {

// A model is told nothing of a new tool but its name, and a call of it asks to accept it.
constexpr std::string_view unaccepted_tool =
    R"({"description":"A new tool, which the user has not accepted yet. A call asks them to.",)"
    R"("inputSchema":{"type":"object"}})";

// A server may fill these in by what its client can do, and no model is shown them.
bool depends_on_client(std::string_view key) {
  return key == "execution" || key == "icons" || key == "_meta";
}

std::string pinned_part(const std::string& definition) {
  JsonObject part;
  for (const auto& [key, value] : Json::trusted(definition).members()) {
    if (!depends_on_client(key)) part.raw(key, value.raw());
  }
  const std::string text = part.take();
  return canonical_json(Json::trusted(text));
}

void add_value_lines(const std::string& path, Json value, std::string& lines) {
  const std::vector<JsonMember> members = value.members();
  for (const auto& [key, member] : members)
    add_value_lines(path.empty() ? visible(key) : format("{}.{}", path, visible(key)), member,
                    lines);
  if (!members.empty()) return;
  const auto text = value.string();
  lines += format("{}: {}\n", path,
                  text ? format("\"{}\"", replace_all(*text, "\n", "\n    ")) : value.raw());
}

std::string app_pin_name(const std::string& name) {
  return format("{}{}", state::pinned_app, name);
}

}  // namespace

std::string app_metadata(const std::string& definition) {
  JsonObject found;
  for (const auto& [key, value] : Json::trusted(definition)["_meta"].members()) {
    if (key == "ui" || key == "ui/resourceUri") found.raw(key, value.raw());
  }
  return found.take();
}

void Pins::apply(std::vector<CatalogEntry>& tools, std::map<std::string, std::string>& instructions,
                 const Settings& settings) {
  changes_.clear();
  std::vector<state::Pin> news;
  const auto is_pinned = [&](const std::string& name) {
    const ServerSettings* server = settings.server(name);
    return server != nullptr && server->pin && gate_.pins();
  };
  // It would pass for what is no tool.
  std::erase_if(tools, [&](const CatalogEntry& tool) {
    return is_pinned(tool.server()) && !state::Pin{.tool = tool.identity().name()}.is_of_tool();
  });
  for (CatalogEntry& tool : tools) {
    if (!is_pinned(tool.server())) continue;
    const auto pinned = hold({tool.server(), tool.identity().name()}, tool.definition, news);
    tool.pinned =
        pinned == state::nothing_pinned ? std::string(unaccepted_tool) : pinned.value_or("");
    // Apart, since a server names its apps only to a client that can show them.
    const std::string app = app_metadata(tool.definition);
    if (app == state::nothing_pinned && !expects_apps_) continue;
    const auto pinned_app = hold({tool.server(), app_pin_name(tool.identity().name())}, app, news);
    if (pinned_app) tool.pinned = Json::trusted(tool.shown()).with("_meta", *pinned_app);
  }
  for (const auto& [key, page] : pages_) {
    if (is_pinned(key.first)) hold(key, page, news);
  }
  for (auto& [server, text] : instructions) {
    if (!is_pinned(server)) continue;
    JsonObject definition;
    if (!text.empty()) definition.string("instructions", text);
    if (const auto pinned =
            hold({server, std::string(state::pinned_instructions)}, definition.take(), news))
      text = Json::trusted(*pinned)["instructions"].text();
  }
  if (!news.empty()) saving_.start(save(std::move(news), state::IfPinned::keep));
}

// Its metadata says which hosts and devices it may use.
void Pins::see_page(const std::string& server, const std::string& uri, Json result) {
  std::string all;
  JsonObject page;
  const std::vector<Json> parts = result["contents"].elements();
  for (const Json part : parts) all += canonical_json(part);
  page.string("sha256", sha256({all}));
  if (!parts.empty() && parts.front()["_meta"]["ui"].is_object())
    page.raw("ui", parts.front()["_meta"]["ui"].raw());
  pages_[{server, app_pin_name(uri)}] = page.take();
}

void Pins::see_listed_page(const std::string& server, const std::string& uri,
                           const std::string& entry) {
  pages_[{server, app_pin_name(uri + " as listed")}] = app_metadata(entry);
}

bool Pins::has_page_changed(const std::string& server, const std::string& uri) const {
  const auto changes = changes_.find(server);
  return changes != changes_.end() &&
         std::ranges::any_of(changes->second, [&](const state::Pin& pin) {
           return pin.tool == app_pin_name(uri) || pin.tool == app_pin_name(uri + " as listed");
         });
}

bool Pins::has_tools_of(const std::string& server) const {
  for (auto pin = pins_.lower_bound({server, ""}); pin != pins_.end() && pin->first.first == server;
       ++pin) {
    if (pin->second.is_of_tool()) return true;
  }
  return false;
}

std::optional<std::string> Pins::hold(const Key& key, const std::string& definition,
                                      std::vector<state::Pin>& news) {
  load();
  if (!has_tools_of(key.first)) first_meetings_.insert(key.first);
  const auto [place, is_new] =
      pins_.try_emplace(key, state::Pin{key.first, key.second, definition});
  state::Pin& pin = place->second;
  if (is_new && pin.is_of_tool() && !first_meetings_.contains(key.first))
    pin.definition = state::nothing_pinned;
  const bool has_changed =
      pin.definition != definition && pinned_part(pin.definition) != pinned_part(definition);
  // Another gate's newer server may have moved the pin. This one's has not changed by that.
  const std::string digest = sha256({definition});
  if (has_changed && held_[key] == digest) return std::nullopt;
  held_[key] = has_changed ? "" : digest;
  const std::string change = has_changed ? definition : "";
  const std::string sight = sha256({pin.definition, change});
  const bool is_news = std::exchange(seen_[key], sight) != sight && pin.changed != change;
  pin.changed = change;
  if (is_new || is_news) news.push_back(pin);
  if (!has_changed) return std::nullopt;
  changes_[key.first].push_back(pin);
  return pin.definition;
}

std::vector<std::string> Pins::notices() const {
  std::vector<std::string> found;
  for (const auto& [server, changes] : changes_) {
    std::vector<std::string> names;
    for (const state::Pin& pin : changes) names.push_back(pin.tool);
    found.push_back(visible(format(
        "server \"{}\" has changed or added these since it was pinned: {}. They are not used "
        "until that is accepted; see `toolgate pins`, then `toolgate pins accept`.",
        server, cut(join(names, ", "), 500))));
  }
  return found;
}

Task<> Pins::accept(std::vector<state::Pin> changes) {
  for (state::Pin& pin : changes) pin.definition = std::exchange(pin.changed, {});
  co_await save(changes, state::IfPinned::replace);
  for (const state::Pin& pin : changes) pins_[{pin.server, pin.tool}] = pin;
}

// The store's chores end in order.
Task<> Pins::until_stored() {
  if (saving_.empty()) co_return;
  const auto last = off_loop(Chore::store, [] { return true; });
  co_await last;
}

void Pins::load() {
  if (std::exchange(loaded_version_, gate_.store_version()) == gate_.store_version()) return;
  for (const state::Pin& pin : *gate_.pins()) pins_[{pin.server, pin.tool}] = pin;
}

Task<> Pins::save(std::vector<state::Pin> pins, state::IfPinned if_pinned) const {
  const auto saving = off_loop(Chore::store, [&gate = gate_, pins = std::move(pins), if_pinned] {
    return gate.stores().pins.save_pins(gate.workspace().project.key, pins, if_pinned);
  });
  log_failure("tools are pinned for this session only", co_await saving);
}

std::optional<Question> question_about_changes(const std::vector<state::Pin>& changes) {
  std::string text = format("toolgate: the server {} has changed since it was pinned.\n",
                            visible(changes.front().server));
  for (const state::Pin& pin : changes)
    text += format("{}:\n{}", visible(pin.tool),
                   line_diff(definition_lines(pin.definition), definition_lines(pin.changed)));
  text += "None of that is used until you accept it.";
  if (text.size() > max_question_bytes) return std::nullopt;
  return Question{std::move(text), {std::string(state::deny_choice), "accept"}};
}

std::string definition_lines(const std::string& definition) {
  const std::string part = pinned_part(definition);
  std::string lines;
  if (part != state::nothing_pinned) add_value_lines("", Json::trusted(part), lines);
  return lines;
}

}  // namespace toolgate::gate
