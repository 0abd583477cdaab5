// Reads serialized requests a piece at a time and within a bound on memory, by Protobuf's rule that
// the fields of a message may be merged in any number of runs.
#pragma once

#include <google/protobuf/message.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/status.h"
#include "server/transport/handler.h"

namespace adrank {

// Two bytes on the wire can take 180 as an object, so the size of a message is no bound on its
// memory. An entry is a field at any depth, where a map has one for each pair, and a list one for
// each element unless it is packed. This leaves room for 10,000 new ads with 16 features each.
inline constexpr size_t kMaxEntries = 200'000;
// A nested message, such as a new ad, is parsed without giving way.
inline constexpr size_t kMaxNestedEntries = 1'000;

// Whether `bytes`, a message of `type`, is within those limits. A message of up to 64 KiB is not
// looked at, since it can do no harm. An error is malformed bytes, or comes from `give_way`.
absl::StatusOr<bool> IsWithinEntryLimits(std::string_view bytes,
                                         const google::protobuf::Descriptor& type,
                                         GiveWay give_way);

// Adds the fields in `bytes` to `message`.
absl::Status MergeInPieces(std::string_view bytes, google::protobuf::Message& message,
                           GiveWay give_way);

// The fields of a message on either side of some that have been read.
struct Remainder {
  std::string_view before;
  std::string_view after;
};

// Makes `strings` the first elements of the repeated field `number`, which is under 16: those that
// are short, ASCII and next to each other, and at most `most`. Merging the remainder adds any
// others. It overwrites the old strings in place, which is four times as fast as Protobuf's parser.
Remainder ReadPlainStrings(std::string_view bytes, uint32_t number, int most,
                           google::protobuf::RepeatedPtrField<std::string>& strings);

// Frees the nested messages of `message`, of which there can be too many to free at once.
void ReleaseInPieces(google::protobuf::Message& message, GiveWay give_way);

// A message whose field 1 is a list of messages, taken apart without being parsed.
struct ItemList {
  // Keeps the first `most` items, as views of `bytes`.
  absl::Status Split(std::string_view bytes, size_t most, GiveWay give_way);

  std::vector<std::string_view> items;
  size_t count = 0;  // Of all items, kept or not.
  std::string other_fields;
};

// Appends `message` to `out`, whole or as one more item of such a list.
void AppendMessage(const google::protobuf::MessageLite& message, std::string& out);
void AppendItem(const google::protobuf::MessageLite& message, std::string& out);

}  // namespace adrank
