// The server's log. A thread of its own writes it to standard error, so that a full pipe or a hung
// disk holds up nobody: lines wait in a small buffer, and past that are dropped and counted.
#pragma once

#include <cstdint>

namespace adrank {

// Sends spdlog's default logger there. Call it once.
void StartLog();

// Waits for the lines in the buffer, for at most a second. Call it before the process exits.
void FlushLog();

// The lines that did not fit the buffer, or that standard error refused.
int64_t DroppedLogLines();

}  // namespace adrank
