// The replies of the admin port, for people: a table with a row for each replica.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "adrank/v1/admin_service.pb.h"

namespace adrank {

// Each with the address that it came from.
template <typename Response>
using Replies = std::vector<std::pair<std::string, Response>>;

std::string RepliesText(const Replies<v1::GetStatusResponse>& replies);
std::string RepliesText(const Replies<v1::ReloadModelResponse>& replies);
std::string RepliesText(const Replies<v1::RollbackModelResponse>& replies);

}  // namespace adrank
