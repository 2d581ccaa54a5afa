#include "queries/alerts/growth.h"

#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <random>

namespace headroom {
namespace {

using testing::IsEmpty;

// Memory is a share of the limit, at a share of the duration. It stops at the limit.
std::vector<Episode> EpisodesOfCourse(int64_t duration_ms, int64_t interval_ms,
                                      const std::function<double(double)>& memory_at) {
  GrowthWatch watch;
  for (int64_t at_ms = interval_ms; at_ms <= duration_ms; at_ms += interval_ms) {
    const double memory = memory_at(static_cast<double>(at_ms) / static_cast<double>(duration_ms));
    if (memory >= 1) break;
    watch.Add({at_ms - interval_ms, at_ms}, memory, memory, 1,
              Info(AlertKind::kMemoryLimitSoon).defaults);
  }
  return watch.episodes;
}

class Growth : public testing::TestWithParam<int> {
 protected:
  double Between(double least, double most) {
    return std::uniform_real_distribution(least, most)(random);
  }
  int64_t DurationBetween(int64_t least_ms, int64_t most_ms) {
    return std::llround(std::exp(Between(std::log(least_ms), std::log(most_ms))));
  }
  static int64_t IntervalFor(int64_t duration_ms) {
    return std::clamp(duration_ms / 1000, kSecondMs, kMinuteMs);
  }

  std::mt19937 random{static_cast<uint32_t>(GetParam())};
};
INSTANTIATE_TEST_SUITE_P(Seeds, Growth, testing::Range(0, 3));

TEST_P(Growth, ALeakAtAnyPaceIsOneAlertWithTimeToSpareAndTheRightTimeLeft) {
  for (int round = 0; round < 30; ++round) {
    const int64_t life_ms = DurationBetween(kMinuteMs, 3 * kDayMs);
    const double first = Between(0.05, 0.6);
    SCOPED_TRACE(testing::Message() << life_ms << " ms from " << first);
    const std::vector<Episode> episodes = EpisodesOfCourse(
        life_ms, IntervalFor(life_ms),
        [&](double share) { return std::lerp(first, 1, share) + Between(-0.001, 0.001); });
    ASSERT_EQ(episodes.size(), 1);
    const int64_t notice_ms = life_ms - episodes[0].from_ms;
    EXPECT_GE(notice_ms, std::min(life_ms / 11, 5 * kHourMs));
    EXPECT_LE(std::abs(episodes[0].first.time_left_ms.value_or(0) - notice_ms),
              notice_ms * 15 / 100);
    EXPECT_GE(episodes[0].until_ms, life_ms);
  }
}

TEST_P(Growth, ALeakBeneathASawtoothIsAnnounced) {
  for (int round = 0; round < 10; ++round) {
    const int64_t life_ms = DurationBetween(2 * kHourMs, kDayMs);
    const double teeth = Between(40, 100);
    const auto episodes = EpisodesOfCourse(life_ms, 10 * kSecondMs, [&](double share) {
      return std::lerp(0.2, 0.8, share) + (0.2 * std::fmod(share * teeth, 1));
    });
    ASSERT_EQ(episodes.size(), 1) << life_ms << " ms with teeth: " << teeth;
    EXPECT_LE(episodes[0].from_ms, life_ms * 9 / 10);
  }
}

TEST_P(Growth, AWarmUpThatLevelsOffRaisesNothing) {
  for (int round = 0; round < 30; ++round) {
    const int64_t duration_ms = DurationBetween(kMinuteMs, kDayMs);
    const double level = Between(0.5, 0.93);
    EXPECT_THAT(EpisodesOfCourse(duration_ms, IntervalFor(duration_ms),
                                 [&](double share) { return level * (1 - std::exp(-8 * share)); }),
                IsEmpty())
        << duration_ms << " ms up to " << level;
    // One that is straight to its end looks like a leak, and is let off only in start-up.
    const int64_t ramp_ms = DurationBetween(5 * kMinuteMs, 25 * kMinuteMs);
    EXPECT_THAT(EpisodesOfCourse(
                    2 * ramp_ms, 5 * kSecondMs,
                    [&](double share) { return std::min(level, 0.89) * std::min(1.0, 2 * share); }),
                IsEmpty())
        << ramp_ms << " ms up to " << level;
  }
}

TEST_P(Growth, ASawtoothRaisesNothing) {
  for (int round = 0; round < 20; ++round) {
    const int64_t period_ms = DurationBetween(3 * kMinuteMs, 25 * kMinuteMs);
    std::vector<double> peaks(21);
    for (double& peak : peaks) peak = Between(0.86, 0.895);
    const double trough = Between(0.4, 0.7);
    EXPECT_THAT(EpisodesOfCourse(20 * period_ms, 5 * kSecondMs,
                                 [&](double share) {
                                   return std::lerp(trough,
                                                    peaks.at(static_cast<size_t>(share * 20)),
                                                    std::fmod(share * 20, 1));
                                 }),
                IsEmpty())
        << period_ms << " ms from " << trough;
  }
}

TEST_P(Growth, NoiseNearTheLimitRaisesNothing) {
  EXPECT_THAT(EpisodesOfCourse(kDayMs, 5 * kSecondMs,
                               [&](double /*share*/) { return Between(0.93, 0.95); }),
              IsEmpty());
}

}  // namespace
}  // namespace headroom
