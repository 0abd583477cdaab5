#include "core/model/model_file.h"

#include <google/protobuf/io/coded_stream.h>

#include <array>
#include <fstream>

#include "core/base/file.h"
#include "core/base/hash.h"
#include "core/base/text.h"
#include "core/model/model_check.h"

namespace adrank {
namespace {

constexpr std::string_view kMagic = "adrank model";

// The first field of every model file, as Protobuf writes it.
std::string MagicBytes() {
  v1::ModelFile file;
  file.set_magic(std::string(kMagic));
  return file.SerializeAsString();
}

// The fields that open a file of format 2 or later. Their length does not depend on the sizes.
std::string Head(uint64_t served_size, uint64_t ad_columns_size) {
  v1::ModelFile file;
  file.set_format_version(kModelFormatVersion);
  file.set_served_size(served_size);
  file.set_ad_columns_size(ad_columns_size);
  return MagicBytes() + file.SerializeAsString();
}

size_t HeadSize() { return Head(1, 0).size(); }

// The head of the file that starts with `bytes`. That of format 1 has no sizes.
v1::ModelFile HeadOf(std::string_view bytes) {
  v1::ModelFile head;
  if (!head.ParseFromString(std::string(bytes.substr(0, HeadSize())))) head.Clear();
  return head;
}

// The tag and the length that stand before `size` bytes of ad_columns.
std::string ColumnsPrefix(uint64_t size) {
  constexpr uint8_t kLengthDelimited = 2;
  constexpr size_t kLongestVarint = 10;
  std::array<uint8_t, 1 + kLongestVarint> bytes = {v1::ModelFile::kAdColumnsFieldNumber << 3 |
                                                   kLengthDelimited};
  return {bytes.data(),
          google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(size, &bytes[1])};
}

// Takes the history and the columns off the end of a file of format 2, and returns the columns.
// They can be a hundred megabytes, so they are used where they lie.
std::optional<std::string_view> CutOffColumns(std::string_view& bytes) {
  const v1::ModelFile head = HeadOf(bytes);
  if (head.served_size() > bytes.size() || head.ad_columns_size() > head.served_size())
    return std::nullopt;
  const std::string_view before = bytes.substr(0, head.served_size() - head.ad_columns_size());
  const std::string prefix = ColumnsPrefix(head.ad_columns_size());
  if (!before.ends_with(prefix)) return std::nullopt;
  const std::string_view columns = bytes.substr(before.size(), head.ad_columns_size());
  bytes = before.substr(0, before.size() - prefix.size());
  return columns;
}

bool Parse(std::string_view bytes, v1::ModelFile& file) {
  return file.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

}  // namespace

std::string ContentVersion(std::string_view bytes) {
  return fmt::format("{:012x}", StableHash(bytes) >> 16);
}

absl::StatusOr<std::string> EncodeModel(v1::Model& model, const ModelHistory& history) {
  // The schema has no maps, so serialization is deterministic.
  if (model.version().empty()) model.set_version(ContentVersion(model.SerializeAsString()));
  ADRANK_RETURN_IF_ERROR(CheckModel(model));
  // Messages that are written end to end read as one, so the file is made in pieces.
  v1::ModelFile served;
  v1::ModelFile rest;
  rest.set_ad_columns(AdColumns::Encode(model));
  served.set_ad_count(model.ads_size());
  served.set_ad_columns_checksum(StableHash(rest.ad_columns(), served.ad_count()));
  rest.set_click_history(history.clicks);
  rest.set_hide_history(history.hides);
  if (!history.clicks.empty()) served.set_click_history_checksum(StableHash(history.clicks));
  if (!history.hides.empty()) served.set_hide_history_checksum(StableHash(history.hides));
  google::protobuf::RepeatedPtrField<v1::Ad> ads;
  ads.Swap(model.mutable_ads());
  const bool serialized = model.SerializeToString(served.mutable_model());
  ads.Swap(model.mutable_ads());
  if (serialized) {
    served.set_checksum(StableHash(served.model()));
    const size_t columns_size = rest.ad_columns().size();
    std::string bytes =
        Head(HeadSize() + served.ByteSizeLong() + ColumnsPrefix(columns_size).size() + columns_size,
             columns_size);
    if (served.AppendToString(&bytes) && rest.AppendToString(&bytes) && bytes.size() <= INT32_MAX)
      return bytes;
  }
  return Invalid("the model is past the limit of 2 GiB");
}

absl::StatusOr<AdColumns> DecodeServedModel(std::string_view bytes, v1::Model& model) {
  if (bytes.empty()) return Invalid("the file is empty; copy or fit the model again");
  if (!MagicBytes().starts_with(bytes.substr(0, MagicBytes().size()))) {
    return Invalid(
        "not a model file; make one with `adrank fit`, or from JSON with "
        "`adrank model pack`");
  }
  const std::optional<std::string_view> columns = CutOffColumns(bytes);
  v1::ModelFile file;
  const bool parsed = Parse(bytes, file);
  if (file.format_version() > kModelFormatVersion) {
    return Invalid(
        "the model has format version {}, and this release reads up to {}; upgrade adrank",
        file.format_version(), kModelFormatVersion);
  }
  const bool whole = columns ? file.ad_columns_checksum() == StableHash(*columns, file.ad_count())
                             : file.format_version() == 1;
  if (!parsed || !whole || file.format_version() == 0 ||
      file.checksum() != StableHash(file.model()) || !model.ParseFromString(file.model())) {
    return Invalid("the model file is truncated or corrupt; copy or fit it again");
  }
  ADRANK_RETURN_IF_ERROR(CheckModel(model));
  return AdColumns::Check(columns.value_or(""), file.ad_count(),
                          model.feature_model().context().ad_kinds_size());
}

absl::Status DecodeModel(std::string_view bytes, v1::Model& model) {
  ADRANK_ASSIGN_OR_RETURN(const AdColumns ads, DecodeServedModel(bytes, model));
  if (ads.size() == 0) return absl::OkStatus();
  ads.AppendTo(model);
  return CheckModel(model);
}

absl::StatusOr<ModelHistory> DecodeHistory(std::string_view bytes) {
  const auto matches = [](const std::string& history, bool expected, uint64_t checksum) {
    return expected ? StableHash(history) == checksum : history.empty();
  };
  v1::ModelFile file;
  if (!Parse(bytes, file) ||
      !matches(file.click_history(), file.has_click_history_checksum(),
               file.click_history_checksum()) ||
      !matches(file.hide_history(), file.has_hide_history_checksum(),
               file.hide_history_checksum())) {
    return Invalid("the history in the model file is truncated or corrupt; copy the file again");
  }
  return ModelHistory{std::move(*file.mutable_click_history()),
                      std::move(*file.mutable_hide_history())};
}

std::string_view ServedPart(std::string_view bytes) {
  const size_t size = HeadOf(bytes).served_size();
  return size == 0 ? bytes : bytes.substr(0, size);
}

size_t AdColumnsSize(std::string_view bytes) {
  return std::min<size_t>(HeadOf(bytes).ad_columns_size(), ServedPart(bytes).size());
}

size_t ReadServedSize(const std::filesystem::path& path) {
  std::error_code not_regular;
  const size_t file_size = std::filesystem::file_size(path, not_regular);
  if (not_regular) return 0;
  std::string head(HeadSize(), '\0');
  std::ifstream(path, std::ios::binary).read(head.data(), std::ssize(head));
  const size_t size = HeadOf(head).served_size();
  return size == 0 ? file_size : std::min(size, file_size);
}

absl::StatusOr<std::string> ReadServedBytes(const std::filesystem::path& path) {
  if (const size_t size = ReadServedSize(path); size > 0 && size <= INT32_MAX) {
    std::string bytes(size, '\0');
    std::ifstream file(path, std::ios::binary);
    // The head is looked at again, because another file may have been moved in meanwhile.
    if (file.read(bytes.data(), std::ssize(bytes)) && HeadOf(bytes).served_size() == size)
      return bytes;
  }
  // The file is of format 1, or is a pipe, or has a fault that ReadFile will name.
  return ReadFile(path);
}

absl::Status WriteModel(const std::filesystem::path& path, v1::Model& model) {
  ADRANK_ASSIGN_OR_RETURN(const std::string bytes, EncodeModel(model));
  return WriteFile(path, bytes);
}

absl::StatusOr<v1::Model> ReadModel(const std::filesystem::path& path, ModelHistory* history) {
  ADRANK_ASSIGN_OR_RETURN(const std::string bytes,
                          history != nullptr ? ReadFile(path) : ReadServedBytes(path));
  v1::Model model;
  ADRANK_RETURN_IF_ERROR(At(path.string(), DecodeModel(bytes, model)));
  if (history == nullptr) return model;
  absl::StatusOr<ModelHistory> found = DecodeHistory(bytes);
  ADRANK_RETURN_IF_ERROR(At(path.string(), found.status()));
  *history = *std::move(found);
  return model;
}

}  // namespace adrank
