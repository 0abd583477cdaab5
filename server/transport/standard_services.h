// The answers of gRPC's health and reflection services on the data port.
#pragma once

#include <string_view>

#include "grpc/health/v1/health.pb.h"
#include "grpc/reflection/messages.pb.h"

namespace adrank {

inline constexpr std::string_view kAdServiceName = "adrank.v1.AdService";

// Health knows AdService, and "" for the whole server.
inline bool IsKnownToHealth(std::string_view service) {
  return service.empty() || service == kAdServiceName;
}

// Describes AdService and Health, with the files that they import, and nothing else in the program.
reflection::Response Reflect(const reflection::Request& request);

}  // namespace adrank
