// One line of JSON Lines as named text fields, so that the rest of the reader treats it like CSV.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace adrank {

// One per thread. The fields are valid until the next call.
class JsonRecord {
 public:
  struct Field {
    std::string_view key;
    std::string_view value;  // Empty for null, and JSON for a list or an object.
    bool is_list_or_object = false;
    bool is_nested = false;
  };

  // With `nested`, the members of an object are fields too, under keys such as "campaign.name".
  explicit JsonRecord(bool nested);
  ~JsonRecord();

  // Returns false if `line` is not one JSON object. It may have the bare NaN and Infinity that
  // Python writes, which become those words.
  bool Parse(std::string_view line);

  const std::vector<Field>& fields() const { return fields_; }

 private:
  struct Parser;

  bool nested_;
  std::unique_ptr<Parser> parser_;
  std::vector<Field> fields_;
  std::deque<std::string> printed_;
};

bool IsUtf8(std::string_view text);

}  // namespace adrank
