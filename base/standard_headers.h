// The standard headers that most sources need, to be compiled once. Each source still includes
// what it uses: the linter compiles without this file.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <coroutine>
#include <deque>
#include <expected>
#include <filesystem>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>
