// Short texts that change whenever a file does.
#pragma once

#include <string>

namespace toolgate::inline base {

// "missing" if there is no such file. A symlink is not followed.
std::string file_stamp(const std::string& path);

// Empty if the folder changed so recently that the next change might get the same time.
std::string settled_folder_stamp(const std::string& folder);

bool changed_after(const std::string& path, const std::string& marker_path);

}  // namespace toolgate::inline base
