#include "server/transport/standard_services.h"

#include <absl/status/status.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>

#include <algorithm>
#include <array>
#include <vector>

#include "adrank/v1/ad_service.pb.h"

namespace adrank {
namespace {

using google::protobuf::DescriptorPool;
using google::protobuf::FileDescriptor;
using Files = std::vector<const FileDescriptor*>;

// Each has one service.
Files ServiceFiles() {
  return {v1::RankRequest::descriptor()->file(),
          grpc::health::v1::HealthCheckRequest::descriptor()->file()};
}

bool Contains(const Files& files, const FileDescriptor* file) {
  return std::ranges::find(files, file) != files.end();
}

Files WithImports(Files files) {
  for (size_t i = 0; i < files.size(); ++i) {
    for (int j = 0; j < files[i]->dependency_count(); ++j) {
      if (!Contains(files, files[i]->dependency(j))) files.push_back(files[i]->dependency(j));
    }
  }
  return files;
}

// A pool of our own: the program's would show more, and remember each wrong name that it is asked.
const DescriptorPool& ServedPool() {
  static const DescriptorPool* const pool = [] {
    auto* built = new DescriptorPool();
    const auto add = [&](const auto& self, const FileDescriptor* file) -> void {
      for (int i = 0; i < file->dependency_count(); ++i) self(self, file->dependency(i));
      google::protobuf::FileDescriptorProto description;
      file->CopyTo(&description);
      built->BuildFile(description);
    };
    for (const FileDescriptor* file : ServiceFiles()) add(add, file);
    return built;
  }();
  return *pool;
}

void Describe(const FileDescriptor* file, reflection::Response& response) {
  if (file == nullptr) return;
  for (const FileDescriptor* each : WithImports({file})) {
    google::protobuf::FileDescriptorProto description;
    each->CopyTo(&description);
    response.mutable_files()->add_descriptors(description.SerializeAsString());
  }
}

}  // namespace

reflection::Response Reflect(const reflection::Request& request) {
  const DescriptorPool& pool = ServedPool();
  reflection::Response response;
  response.set_host(request.host());
  *response.mutable_request() = request;
  switch (request.question_case()) {
    case reflection::Request::kFileByFilename:
      Describe(pool.FindFileByName(request.file_by_filename()), response);
      break;
    case reflection::Request::kFileContainingSymbol:
      Describe(pool.FindFileContainingSymbol(request.file_containing_symbol()), response);
      break;
    case reflection::Request::kAllExtensionNumbersOfType:
      if (pool.FindMessageTypeByName(request.all_extension_numbers_of_type()) != nullptr) {
        response.mutable_extensions()->set_type(request.all_extension_numbers_of_type());
      }
      break;
    case reflection::Request::kListServices:
      for (const FileDescriptor* file : ServiceFiles()) {
        response.mutable_services()->add_services()->set_name(file->service(0)->full_name());
      }
      break;
    default:
      break;
  }
  if (response.answer_case() == reflection::Response::ANSWER_NOT_SET) {
    response.mutable_error()->set_code(static_cast<int>(absl::StatusCode::kNotFound));
    response.mutable_error()->set_message("this port has no such file, symbol or extension");
  }
  return response;
}

}  // namespace adrank
