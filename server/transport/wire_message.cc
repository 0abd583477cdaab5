#include "server/transport/wire_message.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <cstring>

namespace adrank {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

// Parsing this much takes from 1 to 300 microseconds.
constexpr size_t kPieceBytes = 16 << 10;
// At most 6 MiB as objects.
constexpr size_t kHarmlessBytes = 64 << 10;

// A tag is a field's number times 8, plus one of these.
enum WireType : uint8_t { kVarint, kFixed64, kDelimited, kGroupStart, kGroupEnd, kFixed32 };
constexpr uint32_t kWireTypes = 8;
constexpr uint32_t kItemTag = 1 * kWireTypes + kDelimited;

absl::Status Malformed() {
  return Invalid("the request is not valid Protobuf, or has a string that is not UTF-8");
}

struct Field {
  uint32_t tag = 0;
  std::string_view whole;    // With its tag.
  std::string_view content;  // Of a delimited field.
  size_t grouped = 0;        // The fields inside a group, which proto3 keeps as unknown ones.
};

// Goes through the top-level fields of a message.
class FieldReader {
 public:
  explicit FieldReader(std::string_view bytes)
      : bytes_(bytes),
        input_(reinterpret_cast<const uint8_t*>(bytes.data()), static_cast<int>(bytes.size())) {}

  // Calls `visit(field)`, which returns whether to go on, and gives way after each piece.
  template <typename Visit>
  absl::Status ForEach(GiveWay give_way, Visit visit) {
    for (size_t piece_end = kPieceBytes; position() < bytes_.size();) {
      const size_t start = position();
      Field field;
      int depth = 0;
      if (!Skip(field, depth)) return Malformed();
      for (Field inner; depth > 0; ++field.grouped) {
        if (!Skip(inner, depth)) return Malformed();
      }
      field.whole = bytes_.substr(start, position() - start);
      if (!visit(field)) break;
      if (position() >= piece_end) {
        ADRANK_RETURN_IF_ERROR(give_way());
        piece_end = position() + kPieceBytes;
      }
    }
    return absl::OkStatus();
  }

 private:
  size_t position() const { return input_.CurrentPosition(); }

  // A tag or a length, which Protobuf's parser allows five bytes.
  bool ReadShortVarint(uint64_t& value) {
    const size_t start = position();
    return input_.ReadVarint64(&value) && position() - start <= 5;
  }

  bool Skip(Field& field, int& group_depth) {
    uint64_t value = 0;
    if (!ReadShortVarint(value)) return false;
    field.tag = static_cast<uint32_t>(value);
    switch (field.tag % kWireTypes) {
      case kVarint:
        return input_.ReadVarint64(&value);
      case kFixed64:
        return input_.Skip(sizeof(uint64_t));
      case kFixed32:
        return input_.Skip(sizeof(uint32_t));
      case kDelimited:
        if (!ReadShortVarint(value) || value > bytes_.size() - position()) return false;
        field.content = bytes_.substr(position(), value);
        return input_.Skip(static_cast<int>(value));
      case kGroupStart:
        return ++group_depth > 0;
      case kGroupEnd:
        return --group_depth >= 0;
      default:
        return false;
    }
  }

  std::string_view bytes_;
  CodedInputStream input_;
};

// Returns more than kMaxEntries once a limit is passed. No type of ours contains itself, so the
// recursion is shallow.
absl::StatusOr<size_t> CountEntries(std::string_view bytes,
                                    const google::protobuf::Descriptor& type, size_t limit,
                                    GiveWay give_way) {
  // The fields inside a pair of a map are dropped once it is parsed, so few of them do no harm.
  constexpr size_t kHarmlessPairBytes = 1 << 10;
  absl::Status nested_status;
  size_t entries = 0;
  uint32_t last_tag = 0;
  const google::protobuf::Descriptor* nested_type = nullptr;
  size_t skipped_bytes = 0;
  ADRANK_RETURN_IF_ERROR(FieldReader(bytes).ForEach(give_way, [&](const Field& field) {
    if (std::exchange(last_tag, field.tag) != field.tag) {
      const FieldDescriptor* known =
          type.FindFieldByNumber(static_cast<int>(field.tag / kWireTypes));
      nested_type = known != nullptr ? known->message_type() : nullptr;
      skipped_bytes = nested_type != nullptr && known->is_map() ? kHarmlessPairBytes : 0;
    }
    entries += 1 + field.grouped;
    if (nested_type != nullptr && field.content.size() > skipped_bytes) {
      const absl::StatusOr<size_t> nested =
          CountEntries(field.content, *nested_type, kMaxNestedEntries, give_way);
      nested_status = nested.status();
      entries += nested.value_or(0);
    }
    return nested_status.ok() && entries <= limit;
  }));
  ADRANK_RETURN_IF_ERROR(nested_status);
  return entries <= limit ? entries : kMaxEntries + 1;
}

absl::Status Merge(std::string_view bytes, google::protobuf::Message& message) {
  if (bytes.empty()) return absl::OkStatus();
  CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()),
                         static_cast<int>(bytes.size()));
  const bool ok = message.MergeFromCodedStream(&input) && input.ConsumedEntireMessage();
  return ok ? absl::OkStatus() : Malformed();
}

// Copies `text` over `copy` eight bytes at a time, since a call of memcpy would take longer than
// the copying. Returns whether it is all ASCII.
bool CopyIfAscii(std::string_view text, std::string& copy) {
  constexpr uint64_t kHighBits = 0x8080'8080'8080'8080;
  if (copy.size() != text.size()) copy.resize(text.size());
  char* const to = copy.data();
  uint64_t seen = 0;
  if (uint64_t word = 0; text.size() >= sizeof(word)) {
    // The last word may overlap the one before it.
    for (size_t next = 0; next < text.size(); next += sizeof(word)) {
      const size_t at = std::min(next, text.size() - sizeof(word));
      std::memcpy(&word, &text[at], sizeof(word));
      std::memcpy(to + at, &word, sizeof(word));
      seen |= word;
    }
  } else {
    for (size_t at = 0; at < text.size(); ++at) seen |= static_cast<uint8_t>(to[at] = text[at]);
  }
  return (seen & kHighBits) == 0;
}

// Makes room for `size` more bytes, and points to them.
uint8_t* Extend(std::string& out, size_t size) {
  out.resize(out.size() + size);
  return reinterpret_cast<uint8_t*>(out.data() + out.size() - size);
}

}  // namespace

absl::StatusOr<bool> IsWithinEntryLimits(std::string_view bytes,
                                         const google::protobuf::Descriptor& type,
                                         GiveWay give_way) {
  if (bytes.size() <= kHarmlessBytes) return true;
  ADRANK_ASSIGN_OR_RETURN(const size_t entries, CountEntries(bytes, type, kMaxEntries, give_way));
  return entries <= kMaxEntries;
}

absl::Status MergeInPieces(std::string_view bytes, google::protobuf::Message& message,
                           GiveWay give_way) {
  if (bytes.size() <= kHarmlessBytes) return Merge(bytes, message);
  const char* merged = bytes.data();
  const char* scanned = merged;
  const auto merge = [&] {
    const std::string_view piece(std::exchange(merged, scanned), scanned);
    return Merge(piece, message);
  };
  const auto merge_and_give_way = [&] {
    ADRANK_RETURN_IF_ERROR(merge());
    return give_way();
  };
  ADRANK_RETURN_IF_ERROR(FieldReader(bytes).ForEach(merge_and_give_way, [&](const Field& field) {
    scanned += field.whole.size();
    return true;
  }));
  return merge();
}

Remainder ReadPlainStrings(std::string_view bytes, uint32_t number, int most,
                           google::protobuf::RepeatedPtrField<std::string>& strings) {
  // Clients write fields in the order of their numbers, so the strings follow at most this many.
  // Malformed bytes stay in the remainder, and are found there.
  size_t start = 0;
  FieldReader(bytes)
      .ForEach(kNeverGiveWay,
               [&, left = number - 1](const Field& field) mutable {
                 if (field.tag / kWireTypes >= number) return false;
                 start += field.whole.size();
                 return --left > 0;
               })
      .IgnoreError();
  std::string_view after = bytes.substr(start);
  const auto tag = static_cast<char>(number * kWireTypes + kDelimited);
  int count = 0;
  for (; count < most && after.size() >= 2 && after[0] == tag; ++count) {
    // A length of 128 or more has a second byte.
    const size_t size = static_cast<uint8_t>(after[1]);
    if (size >= 128 || 2 + size > after.size() ||
        !CopyIfAscii({&after[0] + 2, size},
                     count < strings.size() ? strings[count] : *strings.Add())) {
      break;
    }
    after.remove_prefix(2 + size);
  }
  while (strings.size() > count) strings.RemoveLast();
  return count > 0 ? Remainder{bytes.substr(0, start), after} : Remainder{{}, bytes};
}

void ReleaseInPieces(google::protobuf::Message& message, GiveWay give_way) {
  // At the limit on nested entries, freeing this many takes 200 microseconds.
  constexpr int kMessagesPerPiece = 8;
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor* field = type.field(i);
    if (!field->is_repeated() || field->is_map() || field->message_type() == nullptr) continue;
    for (int left = reflection.FieldSize(message, field); left > 0; --left) {
      delete reflection.ReleaseLast(&message, field);
      // The memory has to go even if the caller has.
      if (left % kMessagesPerPiece == 0) give_way().IgnoreError();
    }
  }
}

absl::Status ItemList::Split(std::string_view bytes, size_t most, GiveWay give_way) {
  items.clear();
  count = 0;
  other_fields.clear();
  return FieldReader(bytes).ForEach(give_way, [&](const Field& field) {
    if (field.tag != kItemTag) {
      other_fields.append(field.whole);
    } else if (++count <= most) {
      items.push_back(field.content);
    }
    return true;
  });
}

void AppendMessage(const google::protobuf::MessageLite& message, std::string& out) {
  std::ignore = message.SerializeWithCachedSizesToArray(Extend(out, message.ByteSizeLong()));
}

void AppendItem(const google::protobuf::MessageLite& message, std::string& out) {
  const auto size = static_cast<uint32_t>(message.ByteSizeLong());
  uint8_t* next = Extend(out, 1 + CodedOutputStream::VarintSize32(size) + size);
  *next++ = kItemTag;
  std::ignore =
      message.SerializeWithCachedSizesToArray(CodedOutputStream::WriteVarint32ToArray(size, next));
}

}  // namespace adrank
