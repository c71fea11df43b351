// A step as its folder has it: a journal that is only appended to, and the contents that it keeps.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "state/undo/file_state.h"

namespace toolgate::state {

struct StepLabel {
  std::string session;
  std::string identity;
  std::string summary;
  Nanoseconds began = 0;
  bool goes_by_effects = false;  // No supervisor sees its changes.
  // Its maker changes the files by itself, and may never do so.
  bool is_announced = false;
  // For an undo: the steps that it takes back, and the paths to which it was narrowed.
  std::vector<std::uint64_t> undoes;
  std::vector<std::string> narrowed_to;
};

struct Earlier {
  enum class Content : char { unneeded = '-', copied = 'c', linked = 'l', lacking = '!' };

  FileState state;
  Content content = Content::unneeded;
  std::string file;  // That holds its content.
  Nanoseconds kept_at = 0;

  // Where this needed no content, a later change to the same path has it.
  void complete_with(const Earlier& later);
};

struct Change {
  std::string path;
  Earlier before;
  FileState after;
  std::string digest;      // Of its content afterwards, unless that would have taken long.
  std::string stands_for;  // For an undo: the stamp of what it has brought back.

  std::string_view kind() const;  // "added", "deleted" or "modified".
};

struct Step {
  std::uint64_t id = 0;
  std::string folder;
  StepLabel label;
  std::vector<Change> changes;  // By path. Until it has ended, also those that may yet come.
  std::optional<Nanoseconds> ended;
  bool was_cut_off = false;
  std::uint64_t bytes = 0;

  Nanoseconds last_change() const;
};

// Each is one whole record.
std::string label_record(const StepLabel& label);
std::string before_record(const std::string& path, const Earlier& before);
std::string after_record(const Change& change);
std::string restored_record(const std::string& path, const FileState& original);
std::string end_record(const Step& step);

inline constexpr const char* journal_name = "journal";

// A torn last record is passed over.
Step read_step(const std::string& folder, std::size_t enough_bytes = std::string::npos);

}  // namespace toolgate::state
