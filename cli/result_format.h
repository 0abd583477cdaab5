// The --json flag of every command that prints a result.
#pragma once

#include <string>

#include "cli/flags/command.h"
#include "cli/output.h"
#include "cli/report/warnings.h"
#include "core/base/json.h"

namespace adrank {

// Prints a command's result as text or as JSON.
//
//   flags->format.AddTo(command);
//   ...
//   flags.format.Print(result, [&] { return InvoiceText(result); });
class ResultFormat {
 public:
  void AddTo(Command command) { command.Flag("--json", json_, "Print the result as JSON"); }

  // `text` renders the result for people. `aside` is for a command whose standard output is data.
  template <typename Result, typename Text>
  void Print(const Result& result, Text text, bool aside = false) const {
    adrank::Print(json_ ? Json(result) : text(), aside);
  }

  bool json() const { return json_; }

 private:
  template <typename Result>
  static std::string Json(const Result& result) {
    if constexpr (requires { result.warnings(); }) {
      Result worded = result;
      for (v1::Warning& warning : *worded.mutable_warnings())
        warning.set_text(WarningText(warning));
      return ToJson(worded, /*zeros=*/true);
    } else {
      return ToJson(result, /*zeros=*/true);
    }
  }

  bool json_ = false;
};

}  // namespace adrank
