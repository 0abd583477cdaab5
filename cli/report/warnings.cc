#include "cli/report/warnings.h"

namespace adrank {

std::string WarningText(const v1::Warning& warning) {
  switch (warning.code()) {
    default:
      return v1::Warning::Code_Name(warning.code());
  }
}

}  // namespace adrank
