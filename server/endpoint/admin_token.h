// The file that holds the admin port's token, as the server and its clients read it.
#pragma once

#include <algorithm>
#include <string>

#include "core/base/file.h"
#include "core/base/text.h"

namespace adrank {

inline absl::StatusOr<std::string> ReadAdminToken(const std::string& path) {
  constexpr size_t kMinLength = 16;
  ADRANK_ASSIGN_OR_RETURN(const std::string content, ReadFile(path));
  const std::string_view token = Trim(content);
  if (token.size() < kMinLength ||
      !std::ranges::all_of(token, [](char c) { return c >= ' ' && c <= '~'; })) {
    return Invalid(
        "{} must hold one line of at least {} ASCII characters; make one with `openssl rand -hex "
        "32`",
        path, kMinLength);
  }
  return std::string(token);
}

}  // namespace adrank
