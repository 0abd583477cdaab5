#include "cli/flags/command.h"

#include <unistd.h>

#include <CLI/CLI.hpp>

#include "core/base/text.h"

namespace adrank {

Option Option::Required() { return Option(option_->required()); }
Option Option::Needs(const std::string& other) { return Option(option_->needs(other)); }
Option Option::Excludes(const std::string& other) { return Option(option_->excludes(other)); }
Option Option::Commas() { return Option(option_->delimiter(',')); }
Option Option::Shown(const std::string& name) { return Option(option_->type_name(name)); }

Option Option::Among(const std::vector<std::string>& words) {
  return Option(option_->type_name("WORD")->check(CLI::IsMember(words)));
}

Option Option::Range(double low, double high) {
  // CLI11's own lets NaN through.
  return Option(option_->check([=](const std::string& text) {
    const std::optional<double> value = ParseNumber(text);
    return value >= low && value <= high
               ? ""
               : fmt::format("{} is not a number from {} to {}", Quoted(text), low, high);
  }));
}

Command Command::Subcommand(const std::string& name, const std::string& description) {
  app_->require_subcommand(1);
  CLI::App* subcommand = app_->add_subcommand(name, description);
  subcommand->require_subcommand(0, 0);
  return {subcommand, status_};
}

void Command::Group(const std::string& title) { app_->option_defaults()->group(title); }

template <typename Value>
Option Command::Add(const std::string& name, Value& value, const std::string& help) {
  CLI::Option* option = app_->add_option(name, value, help);
  return Option(value == Value() ? option : option->capture_default_str());
}

template Option Command::Add(const std::string&, std::string&, const std::string&);
template Option Command::Add(const std::string&, int&, const std::string&);
template Option Command::Add(const std::string&, int64_t&, const std::string&);
template Option Command::Add(const std::string&, uint64_t&, const std::string&);
template Option Command::Add(const std::string&, double&, const std::string&);
template Option Command::Add(const std::string&, std::vector<std::string>&, const std::string&);
template Option Command::Add(const std::string&, std::vector<int64_t>&, const std::string&);
template Option Command::Add(const std::string&, std::vector<double>&, const std::string&);

Option Command::Flag(const std::string& name, bool& value, const std::string& help) {
  return Option(app_->add_flag(name, value, help));
}

Option Command::Share(const std::string& name, std::optional<double>& share,
                      const std::string& help) {
  const auto parse = [&share](std::string_view text) {
    const bool percent = text.ends_with('%');
    share = ParseNumber(Trim(text.substr(0, text.size() - (percent ? 1 : 0)))).value_or(-1) /
            (percent ? 100 : 1);
    return share >= 0 && share < 1 ? absl::OkStatus()
                                   : Invalid("{} is not a share such as 5% or 0.05", Quoted(text));
  };
  return Custom(name, parse, help).Shown("SHARE");
}

Option Command::Custom(const std::string& name,
                       const std::function<absl::Status(const std::string&)>& parse,
                       const std::string& help) {
  return Option(app_->add_option_function<std::string>(
      name,
      [=](const std::string& text) {
        if (const absl::Status status = parse(text); !status.ok())
          throw CLI::ValidationError(name, MessageOf(status));
      },
      help));
}

void Command::Run(std::function<absl::Status()> action) {
  app_->callback([status = status_, action = std::move(action)] { *status = action(); });
}

int RunProgram(const std::string& name, const std::string& description, int argc, char** argv,
               const std::function<void(Command)>& declare) {
  absl::Status status;
  try {
    CLI::App app(description, name);
    app.set_version_flag("--version", ADRANK_VERSION);
    declare({&app, &status});
    try {
      app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      if (argc == 1) std::fputs(app.help().c_str(), stderr);
      return app.exit(error) == 0 ? 0 : 2;
    }
  } catch (const std::exception& error) {
    status = absl::InternalError(error.what());
  }
  if (status.ok() && (std::fflush(stdout) != 0 || std::ferror(stdout) != 0))
    status = Invalid("cannot write to standard output");
  if (!status.ok())
    std::fputs(fmt::format("{}{}: {}\n", isatty(STDERR_FILENO) != 0 ? "\r\x1b[K" : "", name,
                           MessageOf(status))
                   .c_str(),
               stderr);
  return status.ok() ? 0 : 1;
}

}  // namespace adrank
