#include "gate/servers/pins.h"

#include "base/digest.h"
#include "base/log.h"
#include "base/text.h"

namespace toolgate {
namespace {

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

}  // namespace

void Pins::apply(std::vector<CatalogEntry>& tools, const Settings& settings) {
  changes_.clear();
  std::vector<Pin> news;
  for (CatalogEntry& tool : tools) {
    const ServerSettings* server = settings.server(tool.server());
    if (server == nullptr || !server->pin) continue;
    load();
    const Key key{server->name, tool.identity().name()};
    const auto [place, is_new] =
        pins_.try_emplace(key, Pin{key.first, key.second, tool.definition});
    Pin& pin = place->second;
    const bool has_changed = pin.definition != tool.definition &&
                             pinned_part(pin.definition) != pinned_part(tool.definition);
    // Another gate's newer server may have moved the pin. This one's has not changed by that.
    const std::string digest = sha256({tool.definition});
    if (has_changed && held_[key] == digest) continue;
    held_[key] = has_changed ? "" : digest;
    const std::string change = has_changed ? tool.definition : "";
    const std::string sight = sha256({pin.definition, change});
    const bool is_news = std::exchange(seen_[key], sight) != sight && pin.changed != change;
    pin.changed = change;
    if (is_new || is_news) news.push_back(pin);
    if (!has_changed) continue;
    tool.pinned = pin.definition;
    changes_[key.first].push_back(pin);
  }
  save(news, IfPinned::keep);
}

void Pins::accept(std::vector<Pin> changes) {
  for (Pin& pin : changes) {
    pin.definition = std::exchange(pin.changed, {});
    pins_[{pin.server, pin.tool}] = pin;
  }
  save(changes, IfPinned::replace);
}

void Pins::load() {
  if (std::exchange(is_loaded_, true)) return;
  auto stored = workspace_.store.pins(workspace_.project.key);
  if (!stored) log_line("tools are pinned for this session only: " + stored.error().message);
  for (Pin& pin : std::move(stored).value_or(std::vector<Pin>())) {
    const Key key{pin.server, pin.tool};
    pins_[key] = std::move(pin);
  }
}

void Pins::save(const std::vector<Pin>& pins, IfPinned if_pinned) const {
  if (pins.empty()) return;
  if (const auto saved = workspace_.store.save_pins(workspace_.project.key, pins, if_pinned);
      !saved)
    log_line("tools are pinned for this session only: " + saved.error().message);
}

std::string definition_lines(const std::string& definition) {
  const std::string part = pinned_part(definition);
  std::string lines;
  add_value_lines("", Json::trusted(part), lines);
  return lines;
}

}  // namespace toolgate
