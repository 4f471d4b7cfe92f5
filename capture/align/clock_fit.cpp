#include "capture/align/clock_fit.h"

#include <algorithm>
#include <cmath>

namespace fabscope::capture {
namespace {

constexpr double kLargestDrift = 1e-3;  // adjtime() slews at half this, and two clocks may slew apart
constexpr double kUsualDrift = 1e-4;    // of a crystal that nothing corrects
constexpr double kLongestDelay = 1;     // seconds
constexpr double kWorstFit = 0.01;      // seconds by which a packet may seem to arrive before it left

/// In seconds from a middling packet, where a double is exact enough.
struct Point {
  double time;
  double ahead;
  bool forward;
};

/// The offsets that causality allows: `most` is below `least` if there is none.
struct Band {
  double least;
  double most;

  double width() const { return most - least; }
};

Duration from_seconds(double seconds) { return Duration(std::llround(seconds * 1e9)); }

/// A packet takes time, so it seems further ahead on its way to the second file than on its way from it.
/// Only neighbours in time are compared, and only if drift would not explain their difference.
std::optional<bool> vote_on_direction(const std::vector<Point>& by_time) {
  std::size_t in_favour = 0;
  std::size_t against = 0;
  for (std::size_t index = 1; index < by_time.size(); ++index) {
    const Point& a = by_time[index - 1];
    const Point& b = by_time[index];
    if (a.forward == b.forward || std::abs(a.ahead - b.ahead) <= kUsualDrift * (b.time - a.time)) continue;
    ++((a.ahead > b.ahead) == a.forward ? in_favour : against);
  }
  if (std::max(in_favour, against) <= 3 * std::min(in_favour, against)) return std::nullopt;
  return in_favour > against;
}

/// The least of the points, after all but the rarest: a few may be different packets that look alike.
double floor_of(const std::vector<Point>& points, double drift, double sign) {
  std::vector<double> values;
  values.reserve(points.size());
  for (const Point& point : points) values.push_back(sign * (point.ahead - drift * point.time));
  const auto chosen = values.begin() + static_cast<std::ptrdiff_t>((values.size() + 480) / 512);
  std::ranges::nth_element(values, chosen);
  return sign * *chosen;
}

/// The width of the band is concave in the drift.
template <typename BandAt>
double drift_of_widest(BandAt band_at) {
  constexpr int kRounds = 48;
  double low = -kLargestDrift;
  double high = kLargestDrift;
  for (int round = 0; round < kRounds; ++round) {
    const double third = (high - low) / 3;
    if (band_at(low + third).width() < band_at(high - third).width()) {
      low += third;
    } else {
      high -= third;
    }
  }
  return (low + high) / 2;
}

}  // namespace

std::optional<ClockFit> fit_clock(std::vector<SharedPacket> packets) {
  if (packets.empty()) return std::nullopt;
  const auto ahead = [](const SharedPacket& packet) { return packet.in_second - packet.in_first; };
  const auto middle = packets.begin() + static_cast<std::ptrdiff_t>(packets.size() / 2);
  std::ranges::nth_element(packets, middle, {}, ahead);
  ClockFit fit{{ahead(*middle), 0, middle->in_second}, {}, {}};

  std::vector<Point> points;
  for (const SharedPacket& packet : packets) {
    const Point point{
        to_seconds(packet.in_second - fit.skew.at),
        to_seconds(packet.in_second - fit.skew.at) - to_seconds(packet.in_first - middle->in_first),
        packet.forward};
    if (std::abs(point.ahead) <= kLongestDelay + kLargestDrift * std::abs(point.time))
      points.push_back(point);
  }
  if (2 * points.size() <= packets.size()) return std::nullopt;
  for (Point& point : points)
    point.ahead = to_seconds(from_seconds(point.ahead));  // so that equals are equal
  std::ranges::sort(points, {}, &Point::time);

  fit.forward_leaves_first = vote_on_direction(points);
  std::vector<Point> going;
  std::vector<Point> coming;
  for (const Point& point : points) {
    (point.forward == fit.forward_leaves_first.value_or(true) ? going : coming).push_back(point);
  }
  if (going.empty() || coming.empty()) {
    fit.same_capture_point = std::chrono::abs(fit.skew.offset) < 1us;
    return fit;  // the median, which is off by the path's delay
  }

  const auto band_at = [&](double drift) {
    return Band{floor_of(coming, drift, -1), floor_of(going, drift, 1)};
  };
  constexpr double kStampResolution = 2e-6;
  Band band = band_at(0);
  if (band.width() < -kStampResolution && fit.forward_leaves_first) {
    fit.skew.drift = drift_of_widest(band_at);
    band = band_at(fit.skew.drift);
  }
  if (band.width() < -kWorstFit) return std::nullopt;
  fit.skew.offset += from_seconds((band.least + band.most) / 2);
  fit.error = from_seconds(std::abs(band.width()) / 2);
  fit.same_capture_point = fit.error < 1us;
  return fit;
}

}  // namespace fabscope::capture
