#include "models/logs/click_columns.h"

#include <array>

#include "core/model/billing_token.h"
#include "core/model/limits.h"

namespace adrank {
namespace {

enum Need : uint8_t { kUnread, kOptional, kRequired };

// `needs` are those of fit, invoice and label.
int Declare(ClickColumns& columns, const char* name, std::array<Need, 3> needs) {
  const Need need = needs[static_cast<size_t>(columns.use)];
  if (need == kUnread) return kAbsent;
  return need == kRequired ? columns.schema.Require(name) : columns.schema.Add(name);
}

}  // namespace

ClickColumns::ClickColumns(Use use)
    : use(use),
      schema{.what = use == Use::kLabel ? "log" : "click log"},
      app(Declare(*this, "app_id", {kRequired, kRequired, kRequired})),
      ad(Declare(*this, "ad_id", {kRequired, kUnread, kOptional})),
      dwell(schema),
      cpc(Declare(*this, "cpc_micros", {kOptional, kRequired, kUnread})),
      click_id(Declare(*this, "click_id", {kOptional, kOptional, kUnread})),
      clicks(Declare(*this, "clicks", {kOptional, kOptional, kUnread})),
      clicked(Declare(*this, "clicked", {kUnread, kUnread, kOptional})),
      segment(Declare(*this, "segment", {kOptional, kOptional, kOptional})),
      date(Declare(*this, "date", {kOptional, kOptional, kOptional})),
      converted(Declare(*this, "converted", {kOptional, kUnread, kUnread})),
      token(Declare(*this, "billing_token", {kUnread, kOptional, kUnread})),
      policy(Declare(*this, "policy", {kUnread, kOptional, kUnread})) {
  schema.keeps_other_columns = use == Use::kLabel;
  if (click_id != kAbsent) schema.event_ids.push_back(click_id);
  if (token == kAbsent) return;
  // A winner's token names its click, and holds the app and the price.
  schema.event_ids.push_back(token);
  schema.waived_by = {{app, token}, {cpc, token}};
}

LoggedClick ClickColumns::Read(Row& row) const {
  LoggedClick click;
  // An invoice has no other use for the day, so a date that cannot be read does not stop it.
  if (use == Use::kFit || row.has_window()) click.date = row.Date(date);
  click.key = row.Key(click_id);
  click.billing_token = row.Text(token);
  const bool token_has_all = IsWinnerToken(click.billing_token);
  click.app_id = token_has_all ? row.OptionalId(app) : row.Id(app);
  if (ad != kAbsent) click.ad_id = row.Id(ad);
  click.dwell_ms = dwell.Read(row);
  click.segment = row.OptionalId(segment);
  click.policy = row.OptionalId(policy);
  if (row.Has(clicks)) click.clicks = row.Count(clicks);
  if (!row.Text(converted).empty()) click.converted = row.Flag(converted);
  if (!row.Text(cpc).empty() || (use == Use::kInvoice && !token_has_all)) {
    click.cpc_micros = row.Whole(cpc, kMaxMoneyMicros);
  }
  return click;
}

}  // namespace adrank
