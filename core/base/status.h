// Making and passing on absl::Status, which every function here returns for bad input.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

namespace adrank {

template <typename... Args>
absl::Status Invalid(fmt::format_string<Args...> format, Args&&... args) {
  return absl::InvalidArgumentError(fmt::format(format, std::forward<Args>(args)...));
}

inline std::string MessageOf(const absl::Status& status) { return std::string(status.message()); }

// Puts "`where`: " in front of an error's message.
inline absl::Status At(std::string_view where, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), fmt::format("{}: {}", where, MessageOf(status))};
}

}  // namespace adrank

#define ADRANK_RETURN_IF_ERROR(expression)                                              \
  do {                                                                                  \
    if (absl::Status status_of_expression = (expression); !status_of_expression.ok()) { \
      return status_of_expression;                                                      \
    }                                                                                   \
  } while (false)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define ADRANK_PASTE_INNER(a, b) a##b
#define ADRANK_PASTE(a, b) ADRANK_PASTE_INNER(a, b)
#define ADRANK_ASSIGN_INNER(result, target, expression) \
  auto result = (expression);                           \
  if (!result.ok()) return result.status();             \
  target = *std::move(result)
#define ADRANK_ASSIGN_OR_RETURN(target, expression) \
  ADRANK_ASSIGN_INNER(ADRANK_PASTE(result_at_line_, __LINE__), target, expression)
// NOLINTEND(bugprone-macro-parentheses)
