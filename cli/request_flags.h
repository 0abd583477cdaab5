// Options that set the fields of a request, so that a new field needs no code here.
#pragma once

#include <google/protobuf/message.h>

#include <string>

#include "adrank/v1/ad_service.pb.h"
#include "cli/flags/command.h"

namespace adrank {

// Adds an option for each field of `message` that is not a list: --slot-count for slot_count, and
// NAME=VALUE pairs for a map. `message` outlives the command.
void AddFieldOptions(Command command, google::protobuf::Message& message);

// What AddCandidates reads, for the help.
std::string CandidateSyntax();

// Appends candidates, each written as ID,BID_MICROS,P_CLICK and then any KEY=VALUE.
absl::Status AddCandidates(const std::vector<std::string>& texts, bool numeric_ids,
                           v1::RankRequest& request);

}  // namespace adrank
