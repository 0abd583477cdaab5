#include "core/model/model_file.h"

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

}  // namespace

std::string ContentVersion(std::string_view bytes) {
  return fmt::format("{:012x}", StableHash(bytes) >> 16);
}

absl::StatusOr<std::string> EncodeModel(v1::Model& model) {
  // The schema has no maps, so serialization is deterministic.
  if (model.version().empty()) model.set_version(ContentVersion(model.SerializeAsString()));
  ADRANK_RETURN_IF_ERROR(CheckModel(model));
  v1::ModelFile file;
  file.set_magic(std::string(kMagic));
  file.set_format_version(kModelFormatVersion);
  std::string bytes;
  if (model.SerializeToString(file.mutable_model())) {
    file.set_checksum(StableHash(file.model()));
    if (file.SerializeToString(&bytes)) return bytes;
  }
  return Invalid("the model is past the limit of 2 GiB");
}

absl::Status DecodeModel(std::string_view bytes, v1::Model& model) {
  if (bytes.empty()) return Invalid("the file is empty; copy or fit the model again");
  if (!MagicBytes().starts_with(bytes.substr(0, MagicBytes().size()))) {
    return Invalid(
        "not a model file; make one with `adrank fit`, or from JSON with "
        "`adrank model pack`");
  }
  v1::ModelFile file;
  const bool parsed = file.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
  if (file.format_version() > kModelFormatVersion) {
    return Invalid(
        "the model has format version {}, and this release reads up to {}; upgrade adrank",
        file.format_version(), kModelFormatVersion);
  }
  if (!parsed || file.format_version() == 0 || file.checksum() != StableHash(file.model()) ||
      !model.ParseFromString(file.model())) {
    return Invalid("the model file is truncated or corrupt; copy or fit it again");
  }
  return CheckModel(model);
}

absl::Status WriteModel(const std::filesystem::path& path, v1::Model& model) {
  ADRANK_ASSIGN_OR_RETURN(const std::string bytes, EncodeModel(model));
  return WriteFile(path, bytes);
}

absl::StatusOr<v1::Model> ReadModel(const std::filesystem::path& path) {
  ADRANK_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  v1::Model model;
  ADRANK_RETURN_IF_ERROR(At(path.string(), DecodeModel(bytes, model)));
  return model;
}

}  // namespace adrank
