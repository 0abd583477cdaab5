#include "cli/report/admin_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/report/text_table.h"

namespace adrank {
namespace {

Cell OrDash(const std::string& text) { return text.empty() ? "-" : text; }
Cell YesOrNo(bool yes) { return yes ? "yes" : "no"; }

// What is wrong with one replica, a line each.
std::string Faults(const std::string& address, const v1::GetStatusResponse& status) {
  std::string text;
  const auto add = [&](bool applies, const std::string& fault) {
    if (applies) text += fmt::format("{}: {}\n", address, Printable(fault));
  };
  add(status.rolled_back(), "a rollback keeps out the model that is in the file");
  add(status.from_archive(), "it started on an earlier model, and not on the file");
  add(!status.reload_error().empty(), status.reload_error());
  add(!status.stalled_files().empty(),
      fmt::format("it is stuck reading its {} file", fmt::join(status.stalled_files(), " and ")));
  add(!status.unknown_policy_apps().empty(),
      fmt::format("the model lacks these apps of the policy: {}",
                  fmt::join(status.unknown_policy_apps(), ", ")));
  return text;
}

}  // namespace

std::string RepliesText(const Replies<v1::GetStatusResponse>& replies) {
  TextTable table = {
      {"replica", "model", "previous", "trial", "policy", "data up to", "release", "apps", "ads"},
      7};
  std::string faults;
  for (const auto& [address, status] : replies) {
    table.rows.push_back({address, status.model_version(), OrDash(status.previous_model_version()),
                          OrDash(status.trial_model_version()), OrDash(status.policy_version()),
                          OrDash(status.newest_data_date()), status.server_version(),
                          Cell::Count(status.app_count()), Cell::Count(status.ad_count())});
    faults += Faults(address, status);
  }
  return table.ToText() + faults;
}

std::string RepliesText(const Replies<v1::ReloadModelResponse>& replies) {
  TextTable table = {{"replica", "model", "policy", "changed", "rolled back"}, 5};
  for (const auto& [address, reply] : replies) {
    table.rows.push_back({address, reply.model_version(), OrDash(reply.policy_version()),
                          YesOrNo(reply.changed()), YesOrNo(reply.rolled_back())});
  }
  return table.ToText();
}

std::string RepliesText(const Replies<v1::RollbackModelResponse>& replies) {
  TextTable table = {{"replica", "model", "rejected", "load called off"}, 4};
  for (const auto& [address, reply] : replies) {
    table.rows.push_back({address, reply.model_version(), OrDash(reply.rejected_model_version()),
                          YesOrNo(reply.cancelled_load())});
  }
  return table.ToText() +
         "A new replica will not know of this. `adrank model publish --rollback` makes it last.\n";
}

}  // namespace adrank
