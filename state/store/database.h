// A thin owner of one SQLite connection.
#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

struct sqlite3;

namespace toolgate::state {

// Names the file and the way out.
std::unexpected<Error> damaged_database(const std::string& path, std::string_view sign);

class Database {
 public:
  using Row = std::vector<std::string>;

  static Result<Database> open(const std::string& path);

  // One statement. Each `?` takes the next of `values`.
  Result<std::vector<Row>> query(std::string_view sql,
                                 std::initializer_list<std::string_view> values = {});
  Result<> execute(const std::string& script);

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
  };

  std::unexpected<Error> last_error() const;

  std::string path_;
  std::unique_ptr<sqlite3, Close> connection_;
};

}  // namespace toolgate::state
