// Whole files, folders and absolute paths as text.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace toolgate::inline base {

// Empty if there is no such file. A folder, a FIFO or a file past `limit` bytes is an error.
Result<std::optional<std::string>> read_file(const std::string& path, std::size_t limit);

// The same, for a file that may as well be empty as missing or unreadable.
std::string text_or_empty(const std::string& path, std::size_t limit);

// Replaces the file in one step, private to the user. A symlink at `path` is not followed.
Result<> write_file(const std::string& path, std::string_view text);

// Removes a file or a whole tree, whatever the modes in it. It follows no symlink.
Result<> remove_tree(const std::string& path);

// Makes the folder and its missing parents, for the user alone.
Result<> make_private_folders(const std::string& path);

bool path_exists(const std::string& path);
bool is_folder(const std::string& path);

// With every symlink followed. Empty if the path does not exist.
std::optional<std::string> real_path(const std::string& path);

// "/" is its own parent.
std::string parent_path(std::string_view path);
std::string_view base_name(std::string_view path);

// `path` itself if it is absolute, and `folder` if it is empty.
std::string join_path(std::string_view folder, std::string_view path);

// Whether `path` is `folder` or lies below it. Nothing is within an empty `folder`.
bool is_within(std::string_view path, std::string_view folder);

// "." for the folder itself, and `path` unchanged if it is not within `folder`.
std::string relative_path(std::string_view path, std::string_view folder);

}  // namespace toolgate::inline base
