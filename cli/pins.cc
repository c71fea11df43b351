// toolgate pins: lists the pinned tools, and accepts what has changed in them.
#include "gate/toolbox/pins.h"

#include <algorithm>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/output.h"

namespace toolgate::cli {
namespace {

std::string identity_of(const state::Pin& pin) {
  return Identity(Source::mcp, pin.server, pin.tool).text();
}

void print_change(const state::Pin& pin) {
  print(visible(identity_of(pin)));
  print_diff(gate::definition_lines(pin.definition), gate::definition_lines(pin.changed));
}

}  // namespace

Result<int> pins_command(const CommonOptions& common) {
  const auto workspace = load_workspace(common.workspace);
  TOOLGATE_CHECK(workspace);
  const auto chosen = choose_stores(common, *workspace);
  TOOLGATE_CHECK(chosen);
  const auto pins = chosen->stores.pins.pins(workspace->project.key);
  TOOLGATE_CHECK(pins);

  std::vector<std::string> objects;
  std::vector<std::vector<std::string>> rows{{"IDENTITY", "STATE"}};
  for (const state::Pin& pin : *pins) {
    const bool is_new = pin.definition == state::nothing_pinned;
    if (is_new && pin.changed.empty()) continue;
    rows.push_back({identity_of(pin), is_new ? "new" : pin.changed.empty() ? "pinned" : "changed"});
    JsonObject object;
    object.string("identity", identity_of(pin)).boolean("changed", !pin.changed.empty());
    object.raw("pinned", canonical_json(Json::trusted(pin.definition)));
    if (!pin.changed.empty()) object.raw("current", canonical_json(Json::trusted(pin.changed)));
    objects.push_back(object.take());
  }
  if (common.json) {
    print(JsonObject().raw("pins", json_array(objects)).take());
  } else if (objects.empty()) {
    warn("no tool is pinned in this project yet");
  } else {
    print_table(rows);
    for (const state::Pin& pin : *pins) {
      if (pin.changed.empty()) continue;
      print("");
      print_change(pin);
    }
  }
  return 0;
}

Result<int> accept_pins_command(const CommonOptions& common,
                                const std::vector<std::string>& names) {
  const auto workspace = load_workspace(common.workspace);
  TOOLGATE_CHECK(workspace);
  const auto chosen = choose_stores(common, *workspace);
  TOOLGATE_CHECK(chosen);
  auto pins = chosen->stores.pins.pins(workspace->project.key);
  TOOLGATE_CHECK(pins);
  const auto is_named = [](const state::Pin& pin, const std::string& name) {
    return pin.server == name || identity_of(pin) == name;
  };
  for (const std::string& name : names) {
    if (std::ranges::none_of(*pins, [&](const state::Pin& pin) { return is_named(pin, name); }))
      return fail("no pinned server or tool is called {}; see `toolgate pins`", visible(name));
  }

  std::erase_if(*pins, [&](const state::Pin& pin) {
    return pin.changed.empty() ||
           (!names.empty() && std::ranges::none_of(names, [&](const std::string& name) {
             return is_named(pin, name);
           }));
  });
  for (state::Pin& pin : *pins) {
    if (!common.json) print_change(pin);
    pin.definition = std::exchange(pin.changed, {});
  }
  TOOLGATE_CHECK(
      chosen->stores.pins.save_pins(workspace->project.key, *pins, state::IfPinned::replace));
  print(common.json ? JsonObject().integer("accepted", std::ssize(*pins)).take()
                    : format("{} accepted", pins->size()));
  return 0;
}

}  // namespace toolgate::cli
