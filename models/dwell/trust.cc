#include "models/dwell/trust.h"

#include <algorithm>
#include <bitset>
#include <cmath>

#include "models/dwell/ramp.h"

namespace adrank {
namespace {

using Baseline = v1::ClickHistory::Baseline;

// The lines, all as shares of an app's clicks unless they say otherwise.
constexpr Ramp kOnCoarseStep = {0.7, 0.85};  // Whole seconds put half of them on a step of 2 s.
constexpr Ramp kFalseZeros = {0.75, 0.9};
constexpr Ramp kMissingOverPeers = {0.2, 0.28};
constexpr Ramp kBlankOverPast = {0.1, 0.18};
constexpr Ramp kMisfit = {0.03, 0.07};
constexpr Ramp kPiled = {0.25, 0.4};
constexpr Ramp kStrayInstant = {0.03, 0.08};
constexpr Ramp kAllAccidents = {0.85, 0.95};  // Then the bump is more likely all of the visits.
// A fall in the flagged share that is worth a check, and the part of it that long visits vouch for.
constexpr Ramp kClaim = {0.003, 0.006};
constexpr Ramp kVouchedPart = {0.4, 0.8};
// In standard errors. It is high because thousands of apps are checked every night.
constexpr Ramp kBeyondChance = {3, 5};

// In clicks. A smaller app has no discount anyway, and is not worth naming.
constexpr Ramp kEnoughToJudge = {20, 40};

// Padding has to forge a visit this long in order to pass for an improvement.
constexpr int32_t kLongVisitMs = 30'000;

// The variance of a share of `clicks`. It does not vanish at 0 or at 1.
double Variance(double share, double clicks) {
  return (share * (1 - share) + 1 / (clicks + 1)) / (clicks + 1);
}

double LessChance(double share, double clicks) {
  return share - std::sqrt(Variance(share, clicks));
}

double Ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

// A heartbeat, and the bins in which its first few beats can fall.
struct Heartbeat {
  explicit Heartbeat(int32_t step) : step_ms(step), end_ms(step * kBeats + step / 2) {
    for (int32_t beat = step; beat < end_ms; beat += step) {
      const int32_t jitter = beat / 100;
      for (int bin = DwellBinOf(beat - jitter); bin <= DwellBinOf(beat + jitter); ++bin)
        on_beat.set(bin);
    }
  }

  // Of the clicks among those beats. The fullest bin is left out, because alone it may be a
  // time-out.
  double ShareOnBeat(const DwellTally& tally) const {
    constexpr double kClicksOfDoubt = 5;  // Keeps a few clicks from making a share near 1.
    double clicks = 0;
    double fullest = 0;
    for (int bin = 1, end = DwellBinOf(end_ms); bin < end; ++bin) {
      if (!on_beat[bin]) continue;
      clicks += tally.slots[bin];
      fullest = std::max(fullest, tally.slots[bin]);
    }
    return (clicks - fullest) / (tally.Between(kHumanFromMs, end_ms) - fullest + kClicksOfDoubt);
  }

  static constexpr int kBeats = 4;
  int32_t step_ms;
  int32_t end_ms;
  std::bitset<kMaxDwellBins> on_beat;
};

// Of equal weights the first is kept.
void KeepWeightier(Doubt& kept, const Doubt& other) {
  if (other.weight > kept.weight) kept = other;
}

// The figures of a Baseline that need no fit. Instant clicks are left out, so that adding them
// hides nothing.
Baseline Look(const DwellTally& tally, int32_t median_ms) {
  const double clicks = tally.clicks() - tally.Between(1, kHumanFromMs);
  Baseline look;
  look.set_clicks(clicks * tally.precision());
  look.set_median_ms(median_ms);
  look.set_short_share(Ratio(tally.Between(kHumanFromMs, std::max(median_ms, kHumanFromMs)),
                             tally.From(kHumanFromMs)));
  look.set_long_share(Ratio(tally.From(kLongVisitMs), clicks));
  look.set_blank_share(Ratio(tally.unmeasured() + tally.zeros(), clicks));
  return look;
}

// A fall in the flagged share since the baseline.
//
// When accidents really stop, every kind of visit becomes a larger share of all clicks. When they
// are withheld, zeroed or padded, long visits do not. With w the share of accidents and V that of
// long visits, V is proportional to 1 - w, and about w / 2 is flagged. So V vouches for a fall of
//
//   (1/2 - flagged_then) (V_now / V_then - 1).
struct Improvement {
  Improvement(const Baseline& then, const Baseline& now, double flagged, double flagged_error)
      : claimed(then.flagged() - flagged) {
    const double leverage = Ratio(std::max(0.0, 0.5 - then.flagged()), then.long_share());
    vouched = std::max(0.0, leverage * (now.long_share() - then.long_share()));
    const double long_variance =
        Variance(then.long_share(), then.clicks()) + Variance(then.long_share(), now.clicks());
    unvouched_errors = Ratio(claimed - vouched, std::hypot(leverage * std::sqrt(long_variance),
                                                           then.flagged_error(), flagged_error));
  }

  // From 0 for a small or vouched fall, to 1.
  double suspicion() const { return kClaim(claimed) * (1 - kVouchedPart(Ratio(vouched, claimed))); }

  double claimed;
  double vouched;
  double unvouched_errors;  // In standard errors.
};

// How many standard errors the blank share has risen by.
double BlankRise(const Baseline& then, const Baseline& now) {
  constexpr double kDrift = 0.002;  // An honest app's share moves by this much from day to day.
  const double share = std::max(then.blank_share(), now.blank_share());
  return (now.blank_share() - then.blank_share()) /
         std::sqrt(Variance(share, then.clicks()) + Variance(share, now.clicks()) +
                   kDrift * kDrift);
}

// The newest day is looked at by itself too, since among the earlier ones a change shows slowly.
Doubt Gaming(const Recalled& clicks, const Accidents& found, const Baseline& then) {
  const Baseline now = Look(clicks.all, then.median_ms());
  const Improvement overall(then, now, found.human_flagged, found.error);
  const Baseline day = Look(clicks.newest, then.median_ms());
  const double flagged_per_short = Ratio(then.flagged(), then.short_share());
  const Improvement newest(
      then, day, flagged_per_short * day.short_share(),
      flagged_per_short * std::sqrt(Variance(then.short_share(), day.clicks())));
  const double errors = std::max({overall.unvouched_errors, newest.unvouched_errors,
                                  BlankRise(then, now), BlankRise(then, day)});
  const double weight = overall.suspicion() * kBeyondChance(errors);
  if (now.blank_share() - then.blank_share() > overall.claimed / 2)
    return {v1::UNMEASURED_ABOVE_PAST, weight, std::max(day.blank_share(), now.blank_share()),
            then.blank_share()};
  return {v1::SHORT_DWELL_PADDED, weight, found.human_flagged, then.flagged()};
}

// After the bump has moved, the counts hold both the old one and the new, and the fit would take
// one of them for visits. That lasts until the counts look like the newest day's.
Doubt TwoBumps(const Recalled& clicks, const Accidents& found, const Baseline& then) {
  constexpr Ramp kMoved = {0.25, 0.45};    // In ln(dwell).
  constexpr Ramp kHadBump = {0.01, 0.03};  // The share that was flagged.
  constexpr Ramp kOldPart = {0.05, 0.1};
  const Baseline now = Look(clicks.all, then.median_ms());
  const Baseline day = Look(clicks.newest, then.median_ms());
  const double unlike = std::abs(now.short_share() - day.short_share()) -
                        kZ95 * std::sqrt(Variance(day.short_share(), day.clicks()));
  const double moved = std::abs(found.log_median - LogSeconds(then.median_ms()));
  return {v1::SHORT_DWELL_PADDED,
          kMoved(moved) * kHadBump(std::min(then.flagged(), found.human_flagged)) *
              kOldPart(Ratio(unlike, then.short_share())),
          found.human_flagged, then.flagged()};
}

Doubt Outage(const Recalled& clicks) {
  const Baseline past = Look(clicks.past, 0);
  const Baseline day = Look(clicks.newest, 0);
  const double chance =
      kZ95 * std::sqrt(Variance(0.5, past.clicks()) + Variance(0.5, day.clicks()));
  return {v1::UNMEASURED_ABOVE_PAST,
          kBlankOverPast(day.blank_share() - past.blank_share() - chance), day.blank_share(),
          past.blank_share()};
}

}  // namespace

MissingShare MissingShare::Of(const DwellTally& tally, const Accidents& found) {
  const double clicks = tally.clicks() - tally.Between(1, kHumanFromMs);
  return {std::min(1.0, Ratio(tally.unmeasured() + found.false_zeros, clicks)),
          clicks * tally.precision()};
}

// It is the mean of the second quarter of the apps, which unlike a median has no jumps.
double UsualMissingShare(std::vector<MissingShare> apps) {
  constexpr double kClicksForFullSay = 1000;
  std::ranges::sort(apps, {}, &MissingShare::share);
  double total = 0;
  for (MissingShare& app : apps) total += app.clicks = std::min(app.clicks, kClicksForFullSay);
  const Ramp second_quarter = {total / 4, total / 2};
  double mean = 0;
  double below = 0;
  for (const MissingShare& app : apps) {
    if (app.clicks > 0)
      mean += app.share * (second_quarter(below + app.clicks) - second_quarter(below));
    below += app.clicks;
  }
  return mean;
}

Doubt Coarseness(const DwellTally& tally) {
  // Longest first, as dwell on a step of 10 s is also on one of 5 s.
  static const std::array heartbeats = {Heartbeat(60'000), Heartbeat(30'000), Heartbeat(20'000),
                                        Heartbeat(15'000), Heartbeat(10'000), Heartbeat(5000),
                                        Heartbeat(4000),   Heartbeat(3000),   Heartbeat(2000)};
  Doubt doubt;
  for (const Heartbeat& heartbeat : heartbeats) {
    KeepWeightier(doubt, {v1::DWELL_TOO_COARSE, kOnCoarseStep(heartbeat.ShareOnBeat(tally)),
                          static_cast<double>(heartbeat.step_ms)});
  }
  return doubt;
}

Doubt FindDoubt(const Recalled& clicks, const Accidents& found, const AppHistory& history,
                double usual_missing_share, bool vouched_for) {
  Doubt doubt = Coarseness(clicks.newest);
  KeepWeightier(doubt, Coarseness(clicks.all));

  const MissingShare missing = MissingShare::Of(clicks.all, found);
  const double zeros = Ratio(found.false_zeros, clicks.all.clicks());
  KeepWeightier(doubt,
                {v1::ZEROS_FOR_MISSING, kFalseZeros(LessChance(zeros, missing.clicks)), zeros});
  if (!vouched_for) {
    const double over_peers =
        kMissingOverPeers(LessChance(missing.share, missing.clicks) - usual_missing_share);
    KeepWeightier(doubt, found.false_zeros > clicks.all.unmeasured()
                             ? Doubt{v1::ZEROS_FOR_MISSING, over_peers, zeros}
                             : Doubt{v1::UNMEASURED_ABOVE_PEERS, over_peers, missing.share,
                                     usual_missing_share});
    KeepWeightier(doubt, Outage(clicks));
    if (history.has_baseline()) {
      KeepWeightier(doubt, Gaming(clicks, found, history.baseline()));
      KeepWeightier(doubt, TwoBumps(clicks, found, history.baseline()));
    }
  }

  const double measured = found.clicks;
  KeepWeightier(doubt, {v1::POOR_FIT, kMisfit(found.misfit), found.misfit});
  for (const auto& [line, share] : {std::pair(kPiled, found.piled),
                                    {kStrayInstant, found.stray_instant},
                                    {kAllAccidents, found.accidental - found.instant}})
    KeepWeightier(doubt,
                  {v1::POOR_FIT, line(LessChance(std::clamp(share, 0.0, 1.0), measured)), share});
  doubt.weight *= kEnoughToJudge(clicks.all.clicks());
  return doubt.weight > 0 ? doubt : Doubt();
}

void UpdateBaseline(const DwellTally& tally, const Accidents& found, AppHistory& history) {
  const Baseline& then = history.baseline();
  Baseline now = Look(tally, static_cast<int32_t>(std::lround(1000 * std::exp(found.log_median))));
  now.set_flagged(found.human_flagged);
  now.set_flagged_error(found.error);
  const Improvement improvement(then, now, now.flagged(), now.flagged_error());
  // A baseline from far fewer clicks would be too vague to catch anything.
  if (now.clicks() <= 2 * then.clicks() && improvement.claimed > 0) {
    if (improvement.suspicion() > 0) return;
    if (kClaim(improvement.claimed) == 0) now.set_flagged(then.flagged());
  }
  *history.mutable_baseline() = now;
}

}  // namespace adrank
