#include "state/undo/journal.h"

#include <fcntl.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "base/digest.h"
#include "base/json.h"
#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::state {
namespace {

// A record is a letter and a name, some numbers and a text. Each of the three ends in NUL, which is
// all that a path cannot hold.
std::string journal_record(char letter, std::string_view name, std::string_view numbers,
                           std::string_view text) {
  return format("{1}{2}{0}{3}{0}{4}{0}", '\0', letter, name, numbers, text);
}

std::string numbers_of(const FileState& state) {
  return format("{} {} {} {} {} {} {}", static_cast<int>(state.kind), state.mode, state.size,
                state.inode, state.names, state.written, state.changed);
}

class Numbers {
 public:
  explicit Numbers(std::string_view text) : rest_(text) {}

  template <typename Number>
  Number next() {
    Number number{};
    rest_ = {std::from_chars(rest_.begin(), rest_.end(), number).ptr, rest_.end()};
    if (!rest_.empty()) rest_.remove_prefix(1);
    return number;
  }

  FileState state(std::string_view text) {
    return {static_cast<FileState::Kind>(next<int>()),
            next<mode_t>(),
            next<std::uint64_t>(),
            next<std::uint64_t>(),
            next<std::uint64_t>(),
            next<Nanoseconds>(),
            next<Nanoseconds>(),
            std::string(text)};
  }

  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

StepLabel label_in(Numbers numbers, std::string_view text) {
  const Json fields = Json::parse(text).value_or(Json());
  StepLabel label{fields["session"].text(),    fields["identity"].text(), fields["summary"].text(),
                  numbers.next<Nanoseconds>(), numbers.next<int>() == 1,  numbers.next<int>() == 1};
  while (const auto id = numbers.next<std::uint64_t>()) label.undoes.push_back(id);
  for (const Json path : fields["narrowed_to"].elements())
    label.narrowed_to.push_back(from_base64(path.text()).value_or(""));
  return label;
}

}  // namespace

void Earlier::complete_with(const Earlier& later) {
  if (!state.is(FileState::Kind::file) || !later.state.is(FileState::Kind::file)) return;
  if (content != Content::unneeded && later.file != file) return;
  content = later.content;
  file = later.file;
}

std::string_view Change::kind() const {
  if (before.state.is(FileState::Kind::absent)) return "added";
  return after.is(FileState::Kind::absent) ? "deleted" : "modified";
}

// A descriptor can be written long after it was opened.
Nanoseconds Step::last_change() const {
  Nanoseconds last = 0;
  for (const Change& change : changes) {
    last = std::max(last, change.before.kept_at);
    if (change.after.is(FileState::Kind::file) && !was_cut_off)
      last = std::max(last, change.after.changed);
  }
  return last;
}

std::string label_record(const StepLabel& label) {
  return journal_record(
      'L', "",
      format("{} {} {} {}", label.began, label.goes_by_effects ? 1 : 0, label.is_announced ? 1 : 0,
             join(mapped(label.undoes, [](std::uint64_t id) { return std::to_string(id); }), " ")),
      JsonObject()
          .string("session", label.session)
          .string("identity", label.identity)
          .string("summary", label.summary)
          .raw("narrowed_to", json_string_array(mapped(label.narrowed_to, base64)))
          .take());
}

std::string before_record(const std::string& path, const Earlier& before) {
  return journal_record('B', path,
                        format("{} {} {} {}", numbers_of(before.state), before.kept_at,
                               static_cast<int>(before.content), before.file),
                        before.state.text);
}

std::string after_record(const Change& change) {
  return journal_record('A', change.path, format("{} {}", numbers_of(change.after), change.digest),
                        change.after.text);
}

std::string restored_record(const std::string& path, const FileState& original) {
  return journal_record('R', path, "", original.stamp());
}

std::string end_record(const Step& step) {
  return journal_record(
      'E', "", format("{} {} {}", step.ended.value_or(0), step.bytes, step.was_cut_off ? 1 : 0),
      "");
}

Step read_step(const std::string& folder, std::size_t enough_bytes) {
  Step step{.id = Numbers(base_name(folder)).next<std::uint64_t>(), .folder = folder};
  const Fd journal(open(join_path(folder, journal_name).c_str(), O_RDONLY | O_CLOEXEC));
  const std::string text = read_to_end(journal.get(), enough_bytes);
  const std::vector<std::string_view> fields = split(text, '\0');
  std::map<std::string_view, Change> changes;
  std::set<std::string_view> changed;
  for (std::size_t at = 0; at + 3 < fields.size() && !fields[at].empty(); at += 3) {
    const char letter = fields[at].front();
    const std::string_view path = fields[at].substr(1);
    Numbers numbers(fields[at + 1]);
    const std::string_view last = fields[at + 2];
    if (letter == 'L') step.label = label_in(numbers, last);
    if (letter == 'A' && changes.contains(path)) {
      changed.insert(path);
      changes[path].after = numbers.state(last);
      changes[path].digest = numbers.rest();
    }
    if (letter == 'R' && changes.contains(path)) changes[path].stands_for = last;
    if (letter == 'E') {
      step.ended = numbers.next<Nanoseconds>();
      step.bytes = numbers.next<std::uint64_t>();
      step.was_cut_off = numbers.next<int>() == 1;
    }
    if (letter != 'B') continue;
    Earlier before{.state = numbers.state(last)};
    before.kept_at = numbers.next<Nanoseconds>();
    before.content = static_cast<Earlier::Content>(numbers.next<int>());
    if (!numbers.rest().empty()) before.file = join_path(folder, numbers.rest());
    const auto [change, is_first] = changes.try_emplace(path, Change{std::string(path), before});
    if (!is_first) change->second.before.complete_with(before);
  }
  for (auto& [path, change] : changes) {
    if (!step.ended || changed.contains(path)) step.changes.push_back(std::move(change));
  }
  return step;
}

}  // namespace toolgate::state
