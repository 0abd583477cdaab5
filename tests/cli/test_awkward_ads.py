"""An ad's features mean the same in the ad table of `fit` and in a request's `new_ads`."""

import csv
import random

import pytest
from programs import adrank
from serving import api, auction

FORMATS = [
    ["video", " video", "video\t"],
    ["3", "3.0"],
    ["true", "TRUE", "True"],
    ["", "NA", "NULL", "--", "unknown", "NaN"],
    ['55", wide'],
    ["007"],
]
SPAM = [
    ["0.35", "35%", "3.5e-1", "0,35"],
    ["1800.5", "1,800.5", " 1 800,5"],
    ["-2", "−2"],
    ["", "NA"],
]


def test_awkward_ads_get_the_same_rate_both_ways(serve, tmp_path):
    rng = random.Random(1)
    ads = {}
    with (tmp_path / "ads.csv").open("w") as table, (tmp_path / "feedback.csv").open("w") as log:
        writer = csv.writer(table)
        writer.writerow(["ad_id", "format", "spam"])
        log.write("ad_id,impressions,hides\n")
        for i in range(400):
            kind, level = rng.randrange(len(FORMATS)), rng.randrange(len(SPAM))
            ad = {"format": rng.choice(FORMATS[kind]), "spam": rng.choice(SPAM[level])}
            writer.writerow([f"a{i}", *ad.values()])
            # An ad without impressions has no effect of its own: its rate is that of its features.
            if i < 300:
                log.write(f"a{i},100000,{20 * (kind + 1) * (level + 1) + rng.randrange(9)}\n")
            # A new ad with no value at all is an unknown one, and gets the model's default rate.
            elif "" not in FORMATS[kind] or "" not in SPAM[level]:
                ads[f"a{i}"] = ad
    fit = ["--feedback", "feedback.csv", "--ads", "ads.csv", "--ad-features", "format,spam:q3"]
    adrank("fit", *fit, "--out", "model.bin", cwd=tmp_path)
    server = serve(tmp_path / "model.bin")

    def rate(ad_id, *new_ads):
        request = auction(ad_ids=[ad_id], bids_micros=[9], click_probabilities=[1], new_ads=new_ads)
        return server.ads.Rank(request).winners[0].hide_rate

    known = {ad_id: rate(ad_id) for ad_id in ads}
    assert len({round(value, 7) for value in known.values()}) > 12
    for ad_id, features in ads.items():
        assert rate("new", api.NewAd(features=features)) == pytest.approx(known[ad_id], rel=1e-4), (
            features
        )
