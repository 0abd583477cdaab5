// Each adds one subcommand of `adrank`, and is in the file of that name.
#pragma once

#include "cli/flags/command.h"

namespace adrank {

void AddFit(Command program);
void AddModel(Command program);
void AddCall(Command program);
void AddInvoice(Command program);
void AddLabel(Command program);
void AddReplay(Command program);
void AddAbTest(Command program);
void AddSimulate(Command program);
void AddSql(Command program);

// Adds the subcommands of `adrank call` that go to the admin port.
void AddAdminCalls(Command call);

}  // namespace adrank
