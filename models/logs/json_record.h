// One line of JSON Lines as named text fields, so that the rest of the reader treats it like CSV.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace adrank {

// One per thread. Keys and values are valid until the next call.
class JsonRecord {
 public:
  JsonRecord();
  ~JsonRecord();

  // Returns false if `line` is not one JSON object. A null becomes empty text.
  bool Parse(std::string_view line);

  const std::vector<std::pair<std::string_view, std::string_view>>& fields() const {
    return fields_;
  }

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
  std::vector<std::pair<std::string_view, std::string_view>> fields_;
  std::deque<std::string> printed_;
};

bool IsUtf8(std::string_view text);

}  // namespace adrank
