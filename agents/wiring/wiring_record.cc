#include "agents/wiring/wiring_record.h"

#include "base/digest.h"
#include "base/named.h"
#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::agents {
namespace {

constexpr std::int64_t wiring_record_version = 1;
constexpr Names<SettingsEdit::Kind, 3> recorded_edit_names{{"set", "remove", "insert"}};

// A file's text need not be valid UTF-8.
std::string quoted_bytes(std::string_view bytes) {
  return json_quote(base64(bytes));
}

std::string change_json(const WiringChange& change) {
  const auto edit_json = [](const SettingsEdit& edit) {
    return JsonObject()
        .string("kind", recorded_edit_names[edit.kind])
        .raw("key", json_string_array(edit.key))
        .raw("values", json_array(edit.values))
        .boolean("first", edit.index == 0)
        .take();
  };
  return JsonObject()
      .string("summary", change.summary)
      .string("client", change.client)
      .string("project", change.project)
      .raw("content", change.content ? quoted_bytes(*change.content) : "null")
      .raw("edits", json_array(mapped(change.edits, edit_json)))
      .boolean("indivisible", change.is_indivisible)
      .raw("replaced", json_array(mapped(change.replaced, quoted_bytes)))
      .take();
}

std::string trust_json(const GivenTrust& trust) {
  return JsonObject()
      .string("project", trust.project)
      .string("root", trust.root)
      .string("name", trust.name)
      .raw("text", quoted_bytes(trust.text))
      .raw("earlier", trust.earlier ? quoted_bytes(*trust.earlier) : "null")
      .take();
}

// Anything that is missing or of the wrong type marks the record as damaged.
struct WiringRecordReader {
  bool is_damaged = false;

  template <typename T>
  T need(std::optional<T> value) {
    is_damaged = is_damaged || !value;
    return std::move(value).value_or(T());
  }

  std::string text(Json value) { return need(value.string()); }
  std::string bytes(Json value) { return need(from_base64(text(value))); }

  std::optional<std::string> optional_bytes(Json value) {
    return value.type() == Json::Type::null ? std::nullopt : std::optional(bytes(value));
  }

  SettingsEdit edit(Json json) {
    SettingsEdit edit{.kind = need(recorded_edit_names.find(text(json["kind"]))),
                      .key = json_strings(json["key"]),
                      .index = need(json["first"].boolean()) ? 0 : SettingsEdit::at_end};
    for (const Json value : json["values"].elements()) edit.values.emplace_back(value.raw());
    if (edit.key.empty() || edit.values.empty() != (edit.kind == SettingsEdit::Kind::remove))
      is_damaged = true;
    return edit;
  }

  WiringChange change(const std::string& path, Json json) {
    WiringChange change{.file = path,
                        .summary = text(json["summary"]),
                        .client = text(json["client"]),
                        .project = text(json["project"]),
                        .content = optional_bytes(json["content"]),
                        .is_indivisible = need(json["indivisible"].boolean())};
    for (const Json one : json["edits"].elements()) change.edits.push_back(edit(one));
    for (const Json one : json["replaced"].elements()) change.replaced.push_back(bytes(one));
    if (change.replaced.size() != (change.content ? 1 : change.edits.size())) is_damaged = true;
    return change;
  }

  WiredFile file(const std::string& path, Json json) {
    WiredFile file{.was_missing = need(json["was_missing"].boolean()),
                   .original = bytes(json["original"]),
                   .digest = text(json["digest"])};
    for (const Json key : json["made_tables"].elements()) {
      if (KeyPath parts = json_strings(key); !parts.empty())
        file.made_tables.push_back(std::move(parts));
    }
    for (const Json one : json["changes"].elements()) file.changes.push_back(change(path, one));
    return file;
  }

  WiringRecord record(Json json) {
    WiringRecord record;
    for (const auto& [path, one] : json["files"].members()) record.files[path] = file(path, one);
    for (const Json folder : json["made_folders"].elements())
      record.made_folders.insert(text(folder));
    for (const Json one : json["trust"].elements()) {
      record.trust.push_back({text(one["project"]), text(one["root"]), text(one["name"]),
                              bytes(one["text"]), optional_bytes(one["earlier"])});
    }
    for (const auto& [folder, names] : json["clients"].members()) {
      for (const Json name : names.elements()) record.clients[folder].insert(text(name));
    }
    return record;
  }
};

}  // namespace

Result<WiringRecord> WiringRecord::load(const std::string& path) {
  const auto text = read_file(path, 4 * max_agent_settings_bytes);
  TOOLGATE_CHECK(text);
  if (!*text) return WiringRecord();
  const Json json = Json::parse(**text).value_or(Json());
  WiringRecordReader reader;
  const std::int64_t version = reader.need(json["version"].integer());
  if (version > wiring_record_version)
    return fail("{} was written by a newer toolgate; use that one", path);
  WiringRecord record = reader.record(json);
  if (reader.is_damaged)
    return fail("{} is damaged; remove it, and take back by hand what init did", path);
  return record;
}

Result<> WiringRecord::save(const std::string& path) const {
  if (files.empty() && trust.empty() && clients.empty()) return remove_tree(path);
  JsonObject all_files;
  for (const auto& [name, file] : files) {
    all_files.raw(name,
                  JsonObject()
                      .boolean("was_missing", file.was_missing)
                      .raw("original", quoted_bytes(file.original))
                      .string("digest", file.digest)
                      .raw("made_tables", json_array(mapped(file.made_tables, json_string_array)))
                      .raw("changes", json_array(mapped(file.changes, change_json)))
                      .take());
  }
  JsonObject all_clients;
  for (const auto& [folder, names] : clients)
    all_clients.raw(folder, json_array(mapped(names, json_quote)));
  return write_file(path, JsonObject()
                              .integer("version", wiring_record_version)
                              .raw("files", all_files.take())
                              .raw("made_folders", json_array(mapped(made_folders, json_quote)))
                              .raw("trust", json_array(mapped(trust, trust_json)))
                              .raw("clients", all_clients.take())
                              .take());
}

}  // namespace toolgate::agents
